"""The stresses on a running program. Each takes one mode on one driver, and gives its cell in the table of results."""

from __future__ import annotations

import os
import random
import signal
import subprocess
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from evidence import is_whole_or_says_so, nothing_is_missing, replays
from rig import MODES, PATIENCE, UNCHECKED_LOG, Rig, Trial, demand

ENDLESS = 1 << 62


@dataclass
class Job:
    rig: Rig
    mode: str
    driver: str
    amount: int
    chance: random.Random
    # The most that `memory` may take, or 0.
    seconds: int

    def trial(self) -> AbstractContextManager[Trial]:
        return self.rig.trial(self.mode, self.driver)

    def moment(self) -> int:
        """A number of launches. PoCL needs files of its own until its first."""
        return self.chance.choice([0, 1, self.chance.randrange(2, 40)]) or int(self.driver == "pocl")


def threads(job: Job) -> str:
    with job.trial() as trial:
        searches = trial.finish_quietly(threads=64, calls=job.amount)["stack_searches"]
        demand(searches < 2 * 64, f"{searches} searches for the stacks of 64 threads")
        demand(len(trial.tallies()) == 64, trial.tallies())
        nothing_is_missing(trial)
        replays(trial)
    return "ok"


def forks(job: Job) -> str:
    with job.trial() as trial:
        trial.finish_quietly(threads=4, forks=job.amount)
        demand(len(trial.tallies()) == 4 + job.amount, trial.tallies())
        nothing_is_missing(trial)
    return "ok"


def kills(job: Job) -> str:
    for number in range(job.amount):
        with job.trial() as trial:
            if job.mode == "ring":
                trial.environment["CLSHIM_RING"] = "256K"
            words = trial.words(threads=job.chance.choice([1, 3]), calls=ENDLESS)
            with subprocess.Popen(words, cwd=trial.folder, env=trial.environment) as program:
                # One in eight falls in the start-up.
                deadline = time.monotonic() + PATIENCE
                while number % 8 != 7 and program.poll() is None and time.monotonic() < deadline:
                    if any(tally.launches for tally in trial.tallies()[:1]):
                        break
                    time.sleep(0.001)
                time.sleep(job.chance.uniform(0, 0.008))
                program.kill()
            demand(program.returncode == -signal.SIGKILL, f"kill {number}: status {program.returncode}")
            if any(tally.calls for tally in trial.tallies()):
                nothing_is_missing(trial, killed=True)
            if any(tally.launches for tally in trial.tallies()):
                replays(trial)
    return "ok"


def gave_up(job: Job, outcomes: list[bool]) -> str:
    demand(any(outcomes) or job.mode == "idle", "the stress never reached clshim")
    return "ok"


def size(job: Job) -> str:
    outcomes = []
    for number in range(job.amount):
        with job.trial() as trial:
            limit = job.chance.randrange(1 << job.chance.randrange(8, 20)) if number else 0
            after = job.moment() if number else int(job.driver == "pocl")
            # A limit that falls while another thread is writing can raise a signal, as docs/limits.md says.
            words = trial.words(threads=1 if after else 2, calls=3000, forks=1, size=limit, after=after)
            outcomes.append(is_whole_or_says_so(trial, trial.finish(words)[1]))
    return gave_up(job, outcomes)


def disk(job: Job) -> str:
    """A small file system that only the program sees is mounted on `out`, and copied when the program has ended."""
    script = """
        mount -t tmpfs -o size="$0" small out || exit
        head -c "$1" /dev/zero > out/ballast 2> /dev/null; shift
        "$@" && rm out/ballast && cp -r out copy"""
    outcomes = []
    for number in range(job.amount):
        with job.trial() as trial:
            free = job.chance.randrange(1 << job.chance.randrange(12, 22)) if number else 0
            words = trial.words(threads=2, calls=10_000 if job.driver == "mock" else 3000, forks=1)
            _, messages = trial.finish(["unshare", "-Urm", "sh", "-c", script, "4M", str((4 << 20) - free), *words])
            (trial.folder / "copy").replace(trial.folder / "out")
            outcomes.append(is_whole_or_says_so(trial, messages))
    return gave_up(job, outcomes)


def pipe(job: Job) -> str:
    """Standard error has no reader, or loses it. Lines and findings go there; a recording has only a message."""
    for number in range(job.amount):
        with job.trial() as trial:
            trial.environment.update(
                {name: "stderr" for name in ["CLSHIM_LOG", "CLSHIM_CHECK"] if name in MODES[job.mode]}
            )
            words = trial.words(calls=3000, forks=1, size=0, after=job.moment())
            reading, writing = os.pipe()
            wanted = job.chance.randrange(1, 200) if number else 0
            with subprocess.Popen(["head", "-c", str(wanted)], stdin=reading, stdout=subprocess.PIPE) as reader:
                os.close(reading)
                if not wanted:
                    reader.wait()
                try:
                    trial.finish(words, stderr=writing)
                finally:
                    os.close(writing)
                read = reader.communicate()[0]
            demand(bool(read) == (wanted > 0 and job.mode != "idle"), f"the reader got {read!r}")
    return "ok"


def descriptors(job: Job) -> str:
    """The program takes all that are left, and every other time clshim's too. Before the first call, no driver can
    be loaded, with or without clshim."""
    with job.trial() as trial:
        result = trial.run(trial.words(spare=0, after=0), trial.environment)
        demand(result.returncode == 1 and "is -1001" in result.stderr, result)
        demand(("Too many open files" in result.stderr) == (job.mode != "idle"), result)
    outcomes = []
    for number in range(job.amount):
        with job.trial() as trial:
            after, steal = job.chance.randrange(1, 40), number % 2
            words = trial.words(calls=3000, forks=1, spare=0, after=after, steal=steal)
            messages = trial.finish(words)[1]
            demand(not (trial.folder / "own").stat().st_size, "clshim wrote into the program's file")
            outcomes.append(is_whole_or_says_so(trial, messages))
    return gave_up(job, outcomes)


def has_seen_the_end(trial: Trial) -> None:
    """As `nothing_is_missing`, for what is too long to read in full."""
    if trial.mode in ("idle", "check", "ring"):
        nothing_is_missing(trial)
    elif trial.mode == "trace":
        with (trial.folder / "out/log").open("rb") as log:
            log.seek(-100, os.SEEK_END)
            demand(b"clReleaseContext" in log.read(), "the log stops early")
    else:
        shown = trial.clshim("show", "-e", "clRetainKernel", "out/run")
        demand(shown.stdout.count("CL_INVALID_KERNEL") == 2 and not shown.stderr, shown)


def memory(job: Job) -> str:
    with job.trial() as trial:
        trial.environment.pop("CLSHIM_THREADS", None)
        figures = trial.finish_quietly(calls=job.amount, seconds=job.seconds)
        has_seen_the_end(trial)
        calls = trial.tallies()[0].calls
    early, late = figures["early"] / 1024, figures["late"] / 1024
    # A recording's mapped space is 2 MiB.
    demand(0 < late <= early + 2.5, f"{early:.1f} MiB in the first fifth, and then {late:.1f}")
    return f"{early:.1f} → {late:.1f}" + (f" in {calls:,} calls" if calls < job.amount else "")


def cost_ratio(job: Job, option: str, calls: int) -> str:
    costs: dict[int, list[int]] = {job.amount: [], 10 * job.amount: []}
    for count in [*costs] * 3:
        with job.trial() as trial:
            costs[count].append(trial.finish_quietly(calls=calls, **{option: count})["ns"])
            has_seen_the_end(trial)
    usual, tenfold = map(min, costs.values())
    return f"{tenfold / usual:.2f}"


def objects(job: Job) -> str:
    return cost_ratio(job, "live", 200_000 if job.driver == "mock" else 20_000)


def backlog(job: Job) -> str:
    return cost_ratio(job, "backlog", 20_000)


def is_ours(error: ElementTree.Element) -> bool:
    """Whether it arose in clshim, and not in a real driver, which has errors and leaks of its own."""
    modules = (Path(module.text or "").name for module in error.findall("stack[1]/frame/obj"))
    return next((name for name in modules if not name.startswith(("vgpreload", "libc.so"))), "").startswith("libOpenCL")


def memcheck(trial: Trial, words: list[str | Path]) -> list[ElementTree.Element]:
    flags = ["-q", "--leak-check=full", "--show-leak-kinds=definite", "--xml=yes", "--xml-file=%p.xml"]
    # PoCL starts a linker.
    flags.append("--child-silent-after-fork=yes")
    result = trial.run(["valgrind", *flags, *words], {**UNCHECKED_LOG, **trial.environment})
    demand(result.returncode == 0 and "clshim: " not in result.stderr, result)
    demand(any((trial.folder / "out").iterdir()) or trial.mode == "idle", "clshim wrote nothing")
    return [error for file in trial.folder.glob("*.xml") for error in ElementTree.parse(file).iter("error")]


def described(errors: Iterable[ElementTree.Element]) -> list[str]:
    return [f"{error.findtext('kind')} in {[frame.text for frame in error.iter('fn')][:12]}" for error in errors][:3]


def valgrind(job: Job) -> str:
    load: list[str | Path] = [job.rig.load, "threads=3", "calls=300", "live=8"]
    tests: list[list[str | Path]] = [[program] for program in job.rig.c_tests("driver mock")]
    for words in [*tests, load]:
        with job.trial() as trial:
            errors = described(memcheck(trial, words))
            demand(not errors, f"{words}: {errors}")
    return "ok"


def valgrind_on_pocl(job: Job) -> str:
    """Each run takes most of a minute, so it has the log, timing and the checks at once, and only the tests that the mock cannot run."""
    for program in job.rig.c_tests("driver"):
        with job.trial() as rehearsal:
            # This fills PoCL's cache.
            rehearsal.run([program], {**UNCHECKED_LOG, **rehearsal.environment})
        with job.trial() as trial:
            trial.environment.update({**MODES["trace"], **MODES["timing"], **MODES["check"]})
            # A capture keeps what lies in new memory, on purpose.
            flags = ["--undef-value-errors=no"] if job.mode == "capture" else []
            errors = described(filter(is_ours, memcheck(trial, [*flags, program])))
            demand(not errors, f"{program}: {errors}")
    return "ok"
