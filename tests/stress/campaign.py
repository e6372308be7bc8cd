"""Puts clshim under stress in every mode, and prints a table. docs/testing.md says what each part does."""

from __future__ import annotations

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import fuzz
import parts
from runner import DRIVERS, MODES, Failure, Runner, release_command


@dataclass(frozen=True)
class Part:
    run: Callable[[parts.Job], str]
    unit: str
    # The amount on the mock and on PoCL; with 0 it does not run there.
    long: tuple[int, int]
    quick: tuple[int, int] = (0, 0)
    # Its amount can be split among jobs.
    splits: bool = False
    modes: tuple[str, ...] = tuple(MODES)


PARTS = {
    "memory": Part(parts.memory, "calls; MiB", (100_000_000, 3_000_000)),
    "objects": Part(parts.objects, "live objects", (20_000, 20_000)),
    "backlog": Part(parts.backlog, "waiting commands", (0, 10_000)),
    "valgrind": Part(parts.valgrind, "", (1, 0)),
    "valgrind-pocl": Part(parts.valgrind_on_pocl, "", (0, 1), modes=("timing", "capture")),
    "threads": Part(parts.threads, "calls each", (20_000, 2000), (80, 40)),
    "forks": Part(parts.forks, "forks", (200, 50), (6, 2)),
    "kills": Part(parts.kills, "kills", (1000, 100), (4, 0), splits=True),
    "size": Part(parts.size, "limits", (60, 10), (2, 0)),
    "disk": Part(parts.disk, "disks", (30, 4)),
    "pipe": Part(parts.pipe, "runs", (20, 4), (1, 0)),
    "descriptors": Part(parts.descriptors, "runs", (30, 4), (2, 0)),
    "fuzz": Part(fuzz.fuzz, "files", (10_000, 0), (4, 0), splits=True, modes=("ring", "timing", "capture")),
}
AMOUNT_PER_JOB = 250


def do(name: str, job: parts.Job, seed: str) -> str:
    start = time.monotonic()
    try:
        cell = PARTS[name].run(job)
    except (Failure, OSError, subprocess.SubprocessError) as failure:
        print(f"FAILED {seed}: {failure}", file=sys.stderr, flush=True)
        return "FAILED"
    print(f"{seed}: {cell} ({time.monotonic() - start:.1f} s)", file=sys.stderr, flush=True)
    return cell


def names_among(known: list[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        for name in text.split(","):
            if name not in known:
                raise argparse.ArgumentTypeError(f"{name} is none of {', '.join(known)}")
        return text.split(",")

    return parse


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a whole number above 0")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/stress", description=__doc__)
    add = parser.add_argument
    add("--command", type=Path, help="a built clshim command; by default, cargo makes a release build")
    for flag, known in [("--parts", list(PARTS)), ("--modes", list(MODES)), ("--drivers", DRIVERS)]:
        add(flag, type=names_among(known), default=known, metavar="NAMES", help=f"some of {','.join(known)}")
    add("--quick", action="store_true", help="the small amounts, which the tests use")
    add("--amount", type=positive, help="instead of each part's own")
    add("--seconds", type=positive, default=0, help="end each run of `memory` after so long")
    add("--seed", type=positive, default=1, help="(default: 1)")
    add("--jobs", type=positive, default=1, help="how many run at once (default: 1)")
    add("--pocl-cache", type=Path, metavar="DIR", help="where PoCL keeps its kernels; by default, it starts afresh")
    options = parser.parse_args()
    if options.command and not (options.command.is_file() and os.access(options.command, os.X_OK)):
        parser.error(f"{options.command} is not a program")
    return options


def main() -> None:
    options = parse_options()
    rows = []
    for name in options.parts:
        for driver, amount in zip(DRIVERS, PARTS[name].quick if options.quick else PARTS[name].long):
            modes = [mode for mode in options.modes if mode in PARTS[name].modes]
            if amount and modes and driver in options.drivers:
                rows.append((name, driver, options.amount or amount, modes))
    if not rows:
        sys.exit("stress: these options leave nothing to run")

    with tempfile.TemporaryDirectory(prefix="clshim-stress-") as scratch, ProcessPoolExecutor(options.jobs) as pool:
        cache = options.pocl_cache and options.pocl_cache.resolve()
        runner = Runner((options.command or release_command()).resolve(), Path(scratch), cache)
        if options.jobs > 1 and any(driver == "pocl" for _, driver, _, _ in rows):
            # Builds can fail while several processes fill PoCL's cache with the same program.
            with runner.trial("idle", "pocl") as trial:
                trial.run(trial.words(), trial.environment)
        futures = {}
        for name, driver, amount, modes in rows:
            shares = (
                [min(AMOUNT_PER_JOB, amount - done) for done in range(0, amount, AMOUNT_PER_JOB)]
                if PARTS[name].splits
                else [amount]
            )
            for mode in modes:
                for index, share in enumerate(shares):
                    seed = f"{name}, {mode}, {driver}, seed {options.seed}.{index}"
                    job = parts.Job(runner, mode, driver, share, random.Random(seed), options.seconds)
                    futures[name, driver, mode, index] = pool.submit(do, name, job, seed)
        cells: dict[tuple[str, str, str], str] = {}
        for (name, driver, mode, _), future in futures.items():
            if cells.get((name, driver, mode)) != "FAILED":
                cells[name, driver, mode] = future.result()

    print(f"| Part | Driver | Amount | {' | '.join(options.modes)} |\n|---|---|---|{'---|' * len(options.modes)}")
    for name, driver, amount, _ in rows:
        results = " | ".join(cells.get((name, driver, mode), "") for mode in options.modes)
        print(f"| {name} | {driver} | {f'{amount:,} {PARTS[name].unit}' if PARTS[name].unit else ''} | {results} |")
    sys.exit("FAILED" in cells.values())


if __name__ == "__main__":
    main()
