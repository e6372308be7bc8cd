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

from runner import MODES, TIMEOUT, UNCHECKED_LOG, Runner, Trial, require
from verify import is_complete_or_reported, last_calls_are_there, nothing_is_missing, replays

ENDLESS = 1 << 62


@dataclass
class Job:
    runner: Runner
    mode: str
    driver: str
    amount: int
    rng: random.Random
    # The most that `memory` may take, or 0.
    seconds: int

    def trial(self) -> AbstractContextManager[Trial]:
        return self.runner.trial(self.mode, self.driver)

    def launches_before_limit(self) -> int:
        """PoCL needs files of its own until its first launch."""
        return self.rng.choice([0, 1, self.rng.randrange(2, 40)]) or int(self.driver == "pocl")


def threads(job: Job) -> str:
    with job.trial() as trial:
        searches = trial.finish_quietly(threads=64, calls=job.amount)["stack_searches"]
        require(searches < 2 * 64, f"{searches} searches for the stacks of 64 threads")
        require(len(trial.tallies()) == 64, trial.tallies())
        nothing_is_missing(trial)
        replays(trial)
    return "ok"


def forks(job: Job) -> str:
    with job.trial() as trial:
        trial.finish_quietly(threads=4, forks=job.amount)
        require(len(trial.tallies()) == 4 + job.amount, trial.tallies())
        nothing_is_missing(trial)
    return "ok"


def kills(job: Job) -> str:
    for number in range(job.amount):
        with job.trial() as trial:
            if job.mode == "ring":
                trial.environment["CLSHIM_RING"] = "256K"
            words = trial.words(threads=job.rng.choice([1, 3]), calls=ENDLESS)
            with subprocess.Popen(words, cwd=trial.folder, env=trial.environment) as program:
                # One in eight falls in the start-up.
                deadline = time.monotonic() + TIMEOUT
                while number % 8 != 7 and program.poll() is None and time.monotonic() < deadline:
                    if any(tally.launches for tally in trial.tallies()[:1]):
                        break
                    time.sleep(0.001)
                time.sleep(job.rng.uniform(0, 0.008))
                program.kill()
            require(program.returncode == -signal.SIGKILL, f"kill {number}: status {program.returncode}")
            if any(tally.calls for tally in trial.tallies()):
                nothing_is_missing(trial, killed=True)
            if any(tally.launches for tally in trial.tallies()):
                replays(trial)
    return "ok"


def limit_was_reached(job: Job, outcomes: list[bool]) -> str:
    require(any(outcomes) or job.mode == "idle", "the stress never reached clshim")
    return "ok"


def size(job: Job) -> str:
    outcomes = []
    for number in range(job.amount):
        with job.trial() as trial:
            limit = job.rng.randrange(1 << job.rng.randrange(8, 20)) if number else 0
            after = job.launches_before_limit() if number else int(job.driver == "pocl")
            # A limit that falls while another thread is writing can raise a signal, as docs/limits.md says.
            words = trial.words(threads=1 if after else 2, calls=3000, forks=1, size=limit, after=after)
            outcomes.append(is_complete_or_reported(trial, trial.finish(words)[1]))
    return limit_was_reached(job, outcomes)


def disk(job: Job) -> str:
    """A small file system that only the program sees is mounted on `out`, and copied when the program has ended."""
    script = """
        mount -t tmpfs -o size="$0" small out || exit
        head -c "$1" /dev/zero > out/ballast 2> /dev/null; shift
        "$@" && rm out/ballast && cp -r out copy"""
    outcomes = []
    for number in range(job.amount):
        with job.trial() as trial:
            free = job.rng.randrange(1 << job.rng.randrange(12, 22)) if number else 0
            words = trial.words(threads=2, calls=10_000 if job.driver == "mock" else 3000, forks=1)
            _, messages = trial.finish(["unshare", "-Urm", "sh", "-c", script, "4M", str((4 << 20) - free), *words])
            (trial.folder / "copy").replace(trial.folder / "out")
            outcomes.append(is_complete_or_reported(trial, messages))
    return limit_was_reached(job, outcomes)


def pipe(job: Job) -> str:
    """Standard error has no reader, or loses it. Lines and findings go there; a recording has only a message."""
    for number in range(job.amount):
        with job.trial() as trial:
            trial.environment.update(
                {name: "stderr" for name in ["CLSHIM_LOG", "CLSHIM_CHECK"] if name in MODES[job.mode]}
            )
            words = trial.words(calls=3000, forks=1, size=0, after=job.launches_before_limit())
            reading, writing = os.pipe()
            wanted = job.rng.randrange(1, 200) if number else 0
            with subprocess.Popen(["head", "-c", str(wanted)], stdin=reading, stdout=subprocess.PIPE) as reader:
                os.close(reading)
                if not wanted:
                    reader.wait()
                try:
                    trial.finish(words, stderr=writing)
                finally:
                    os.close(writing)
                read = reader.communicate()[0]
            require(bool(read) == (wanted > 0 and job.mode != "idle"), f"the reader got {read!r}")
    return "ok"


def descriptors(job: Job) -> str:
    """The program takes all that are left, and every other time clshim's too. Before the first call, no driver can
    be loaded, with or without clshim."""
    with job.trial() as trial:
        result = trial.run(trial.words(spare=0, after=0), trial.environment)
        require(result.returncode == 1 and "is -1001" in result.stderr, result)
        require(("Too many open files" in result.stderr) == (job.mode != "idle"), result)
    outcomes = []
    for number in range(job.amount):
        with job.trial() as trial:
            after, steal = job.rng.randrange(1, 40), number % 2
            words = trial.words(calls=3000, forks=1, spare=0, after=after, steal=steal)
            messages = trial.finish(words)[1]
            require(not (trial.folder / "own").stat().st_size, "clshim wrote into the program's file")
            outcomes.append(is_complete_or_reported(trial, messages))
    return limit_was_reached(job, outcomes)


def memory(job: Job) -> str:
    with job.trial() as trial:
        trial.environment.pop("CLSHIM_THREADS", None)
        figures = trial.finish_quietly(calls=job.amount, seconds=job.seconds)
        last_calls_are_there(trial)
        calls = trial.tallies()[0].calls
    early, late = figures["early"] / 1024, figures["late"] / 1024
    # A recording's mapped space is 2 MiB.
    require(0 < late <= early + 2.5, f"{early:.1f} MiB in the first fifth, and then {late:.1f}")
    return f"{early:.1f} → {late:.1f}" + (f" in {calls:,} calls" if calls < job.amount else "")


def objects(job: Job) -> str:
    with job.trial() as trial:
        trial.finish_quietly(calls=20_000, live=job.amount)
        nothing_is_missing(trial)
    return "ok"


def backlog(job: Job) -> str:
    with job.trial() as trial:
        trial.finish_quietly(calls=20_000, backlog=job.amount)
        nothing_is_missing(trial)
    return "ok"


def is_ours(error: ElementTree.Element) -> bool:
    """Whether it arose in clshim, and not in a real driver, which has errors and leaks of its own."""
    modules = (Path(module.text or "").name for module in error.findall("stack[1]/frame/obj"))
    return next((name for name in modules if not name.startswith(("vgpreload", "libc.so"))), "").startswith("libOpenCL")


def memcheck(trial: Trial, words: list[str | Path]) -> list[ElementTree.Element]:
    flags = ["-q", "--leak-check=full", "--show-leak-kinds=definite", "--xml=yes", "--xml-file=%p.xml"]
    # PoCL starts a linker.
    flags.append("--child-silent-after-fork=yes")
    result = trial.run(["valgrind", *flags, *words], {**UNCHECKED_LOG, **trial.environment})
    require(result.returncode == 0 and "clshim: " not in result.stderr, result)
    require(any((trial.folder / "out").iterdir()) or trial.mode == "idle", "clshim wrote nothing")
    return [error for file in trial.folder.glob("*.xml") for error in ElementTree.parse(file).iter("error")]


def described(errors: Iterable[ElementTree.Element]) -> list[str]:
    return [f"{error.findtext('kind')} in {[frame.text for frame in error.iter('fn')][:12]}" for error in errors][:3]


def valgrind(job: Job) -> str:
    load: list[str | Path] = [job.runner.load, "threads=3", "calls=300", "live=8"]
    tests: list[list[str | Path]] = [[program] for program in job.runner.c_tests("driver mock")]
    for words in [*tests, load]:
        with job.trial() as trial:
            errors = described(memcheck(trial, words))
            require(not errors, f"{words}: {errors}")
    return "ok"


def valgrind_on_pocl(job: Job) -> str:
    """Each run takes most of a minute, so it has the log, timing and the checks at once, and only the tests that the mock cannot run."""
    for program in job.runner.c_tests("driver"):
        with job.trial() as rehearsal:
            # This fills PoCL's cache.
            rehearsal.run([program], {**UNCHECKED_LOG, **rehearsal.environment})
        with job.trial() as trial:
            trial.environment.update({**MODES["trace"], **MODES["timing"], **MODES["check"]})
            # A capture keeps what lies in new memory, on purpose.
            flags = ["--undef-value-errors=no"] if job.mode == "capture" else []
            errors = described(filter(is_ours, memcheck(trial, [*flags, program])))
            require(not errors, f"{program}: {errors}")
    return "ok"
