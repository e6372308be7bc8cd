"""Compares what clshim wrote with what load.c says that it did."""

from __future__ import annotations

import json
import os
import re
from collections import Counter, defaultdict

from runner import Trial, require

CALL = re.compile(r"^\[\d+:(\d+)\] (?:launch \d+: )?cl[A-Z].*(?<!\(did not return\))$", re.MULTILINE)
LAUNCH = re.compile(
    r"^\[\d+:(\d+)\] (?:launch \d+: )?clEnqueueNDRangeKernel.* offset=\[(\d+)\].* = CL_SUCCESS$", re.MULTILINE
)


def log_of(trial: Trial) -> tuple[str, str]:
    """The calls as text, and what the reader had to say."""
    if trial.mode == "trace":
        return (trial.folder / "out/log").read_text(), ""
    shown = trial.clshim("show", "--threads", "out/run")
    require(shown.returncode == 0, shown.stderr)
    return shown.stdout, shown.stderr


def launches_in(log: str) -> dict[int, list[int]]:
    """By thread. Requires that there is no gap."""
    launches = defaultdict(list)
    for thread, number in LAUNCH.findall(log):
        launches[int(thread)].append(int(number))
    for thread, numbers in launches.items():
        require(numbers == list(range(numbers[0], numbers[-1] + 1)), f"thread {thread} has launches {numbers}")
    return launches


def nothing_is_missing(trial: Trial, killed: bool = False) -> None:
    """A thread that is killed may have one call more than it could count."""
    tallies, slack = trial.tallies(), int(killed)
    if trial.mode == "idle":
        require(not list((trial.folder / "out").iterdir()), "something was written")
        return
    if trial.mode == "check":
        faults = sum(tally.faults for tally in tallies)
        findings = [json.loads(line) for line in (trial.folder / "out/findings").read_text().splitlines()]
        require(faults <= len(findings) <= faults + slack, f"{faults} faults, but {findings}")
        require(all("clRetainKernel" in str(finding) for finding in findings), findings)
        return

    log, warnings = log_of(trial)
    require("missing" not in warnings and "stopped" not in warnings, warnings)
    calls, launches = Counter(map(int, CALL.findall(log))), launches_in(log)
    if trial.mode == "ring" and "dropped" in warnings:
        require(launches, "the ring has no launch")
        require(all(launches[it.thread][-1] >= it.launches for it in tallies if it.thread in launches), tallies)
        return
    for tally in tallies:
        require(tally.calls <= calls[tally.thread] <= tally.calls + slack, f"{calls[tally.thread]} calls of {tally}")
        require(tally.launches <= len(launches[tally.thread]) <= tally.launches + slack, f"launches of {tally}")
    if trial.mode == "timing" and not killed:
        queued, timed = log.count("] clEnqueue"), log.count("] device: ")
        require(queued == timed, f"{timed} of {queued} commands have times")


def replays(trial: Trial) -> None:
    if trial.mode == "capture":
        # A forked child uses objects that only its parent's capture has made.
        replayed = trial.clshim("replay", "out/run", "--process", str(trial.tallies()[0].thread))
        require(replayed.returncode == 0, replayed)


def is_complete_or_reported(trial: Trial, messages: list[str]) -> bool:
    """Returns whether clshim gave up. It must then have said so once for each file, and have left nothing broken."""
    if not messages:
        nothing_is_missing(trial)
        return False
    # Of two processes.
    files = 4 if trial.mode == "capture" else 2
    require(trial.mode != "idle" and len(messages) <= files, messages)
    for lines in [trial.folder / "out/log", trial.folder / "out/findings"]:
        text = lines.read_text() if lines.exists() else ""
        require(text.endswith("\n") or not text, f"{lines.name} ends in half a line: {text[-200:]}")
        launches_in(text)
    if any(trial.folder.glob("out/run/*.clrec")):
        log, warnings = log_of(trial)
        launches_in(log)
        if any("the recording in" in message for message in messages):
            require("stopped early" in warnings, f"{messages}, but the reader says {warnings!r}")
        if trial.mode == "capture":
            replayed = trial.clshim("replay", "out/run", "--process", str(trial.tallies()[0].thread))
            require(replayed.returncode in (0, 2), replayed)
    return True


def last_calls_are_there(trial: Trial) -> None:
    """As `nothing_is_missing`, for what is too long to read in full."""
    if trial.mode in ("idle", "check", "ring"):
        nothing_is_missing(trial)
    elif trial.mode == "trace":
        with (trial.folder / "out/log").open("rb") as log:
            log.seek(-100, os.SEEK_END)
            require(b"clReleaseContext" in log.read(), "the log stops early")
    else:
        shown = trial.clshim("show", "-e", "clRetainKernel", "out/run")
        require(shown.stdout.count("CL_INVALID_KERNEL") == 2 and not shown.stderr, shown)
