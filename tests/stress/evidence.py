"""Holds what clshim wrote against what load.c says that it did."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict

from rig import Trial, demand

CALL = re.compile(r"^\[\d+:(\d+)\] cl[A-Z].*(?<!\(did not return\))$", re.MULTILINE)
LAUNCH = re.compile(r"^\[\d+:(\d+)\] clEnqueueNDRangeKernel.* offset=\[(\d+)\].* = CL_SUCCESS$", re.MULTILINE)


def log_of(trial: Trial) -> tuple[str, str]:
    """The calls as text, and what the reader had to say."""
    if trial.mode == "trace":
        return (trial.folder / "out/log").read_text(), ""
    shown = trial.clshim("show", "--threads", "out/run")
    demand(shown.returncode == 0, shown.stderr)
    return shown.stdout, shown.stderr


def launches_in(log: str) -> dict[int, list[int]]:
    """By thread. Demands that there is no gap."""
    launches = defaultdict(list)
    for thread, number in LAUNCH.findall(log):
        launches[int(thread)].append(int(number))
    for thread, numbers in launches.items():
        demand(numbers == list(range(numbers[0], numbers[-1] + 1)), f"thread {thread} has launches {numbers}")
    return launches


def nothing_is_missing(trial: Trial, killed: bool = False) -> None:
    """A thread that is killed may have one call more than it could count."""
    tallies, slack = trial.tallies(), int(killed)
    if trial.mode == "idle":
        demand(not list((trial.folder / "out").iterdir()), "something was written")
        return
    if trial.mode == "check":
        faults = sum(tally.faults for tally in tallies)
        findings = [json.loads(line) for line in (trial.folder / "out/findings").read_text().splitlines()]
        demand(faults <= len(findings) <= faults + slack, f"{faults} faults, but {findings}")
        demand(all("clRetainKernel" in str(finding) for finding in findings), findings)
        return

    log, remarks = log_of(trial)
    demand("missing" not in remarks and "stopped" not in remarks, remarks)
    calls, launches = Counter(map(int, CALL.findall(log))), launches_in(log)
    if trial.mode == "ring" and "dropped" in remarks:
        demand(launches, "the ring has no launch")
        demand(all(launches[it.thread][-1] >= it.launches for it in tallies if it.thread in launches), tallies)
        return
    for tally in tallies:
        demand(tally.calls <= calls[tally.thread] <= tally.calls + slack, f"{calls[tally.thread]} calls of {tally}")
        demand(tally.launches <= len(launches[tally.thread]) <= tally.launches + slack, f"launches of {tally}")
    if trial.mode == "timing" and not killed:
        queued, timed = log.count("] clEnqueue"), log.count("] device: ")
        demand(queued == timed, f"{timed} of {queued} commands have times")


def replays(trial: Trial) -> None:
    if trial.mode == "capture":
        # A forked child uses objects that only its parent's capture has made.
        replayed = trial.clshim("replay", "out/run", "--process", str(trial.tallies()[0].thread))
        demand(replayed.returncode == 0, replayed)


def is_whole_or_says_so(trial: Trial, messages: list[str]) -> bool:
    """Returns whether clshim gave up. It must then have said so once for each file, and have left nothing broken."""
    if not messages:
        nothing_is_missing(trial)
        return False
    # Of two processes.
    files = 4 if trial.mode == "capture" else 2
    demand(trial.mode != "idle" and len(messages) <= files, messages)
    for lines in [trial.folder / "out/log", trial.folder / "out/findings"]:
        text = lines.read_text() if lines.exists() else ""
        demand(text.endswith("\n") or not text, f"{lines.name} ends in half a line: {text[-200:]}")
        launches_in(text)
    if any(trial.folder.glob("out/run/*.clrec")):
        log, remarks = log_of(trial)
        launches_in(log)
        if any("the recording in" in message for message in messages):
            demand("stopped early" in remarks, f"{messages}, but the reader says {remarks!r}")
        if trial.mode == "capture":
            replayed = trial.clshim("replay", "out/run", "--process", str(trial.tallies()[0].thread))
            demand(replayed.returncode in (0, 2), replayed)
    return True
