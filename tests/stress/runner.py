"""Builds the programs, and runs one in a mode."""

from __future__ import annotations

import fcntl
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
# Only a hang takes this long.
TIMEOUT = 1200

RECORD = {"CLSHIM_RECORD": "out/run"}
MODES = {
    "idle": {},
    "trace": {"CLSHIM_LOG": "out/log", "CLSHIM_THREADS": "1"},
    "record": RECORD,
    "ring": {**RECORD, "CLSHIM_RING": "2M"},
    "timing": {**RECORD, "CLSHIM_TIMING": "1"},
    "check": {"CLSHIM_CHECK": "out/findings", "CLSHIM_FORMAT": "jsonl", "CLSHIM_NO_KERNELS": "1"},
    "capture": {**RECORD, "CLSHIM_CAPTURE": "1", "CLSHIM_ARGUMENT_INFO": "1"},
}
# The C tests otherwise compare their log with what they expect.
UNCHECKED_LOG = {"CLSHIM_LOG": "0", "EXPECT_NOTHING": "1"}
DRIVERS = ["mock", "pocl"]


class Failure(Exception):
    """clshim failed a check."""


def require(condition: object, otherwise: object) -> None:
    if not condition:
        raise Failure(str(otherwise)[-2000:])


@dataclass(frozen=True)
class Tally:
    """What a thread of load.c has completed."""

    thread: int
    calls: int
    launches: int
    faults: int


class Runner:
    """What all runs share."""

    def __init__(self, command: Path, scratch: Path, pocl_cache: Path | None) -> None:
        self.command, self.scratch = command, scratch
        self.environment = {
            **{name: os.environ[name] for name in ["PATH", "LD_LIBRARY_PATH"] if name in os.environ},
            "XDG_CACHE_HOME": str(scratch / "cache"),
            "POCL_CACHE_DIR": str(pocl_cache or scratch / "pocl-cache"),
            "POCL_MAX_PTHREAD_COUNT": "2",
        }
        found = subprocess.run([command, "libdir"], env=self.environment, stdout=subprocess.PIPE, check=True)
        self.libdir = Path(os.fsdecode(found.stdout).strip())
        mock = self.compile("mock", sorted(TOP.glob("c-tests/mock/*.c")), "-shared", "-fPIC", "-Wl,-Bsymbolic")
        self.load = self.program("stress/load.c")
        pocl = Path("/etc/OpenCL/vendors/pocl.icd")
        for driver, library in [("mock", str(mock)), ("pocl", pocl.read_text() if pocl.exists() else "libpocl.so.2")]:
            (scratch / f"{driver}-vendors").mkdir()
            (scratch / f"{driver}-vendors/driver.icd").write_text(f"{library.strip()}\n")

    def compile(self, name: str, sources: Sequence[Path], *flags: str | Path) -> Path:
        compiler = "c++" if sources[0].suffix == ".cpp" else "cc"
        usual = ["-O1", "-g", "-Wall", "-Wextra", "-Werror", "-pthread", f"-I{TOP}/include", f"-I{TOP}/c-tests"]
        with (self.scratch / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (self.scratch / name).exists():
                subprocess.run([compiler, *usual, *sources, *flags, "-o", self.scratch / name], check=True)
        return self.scratch / name

    def program(self, source: str) -> Path:
        """It is linked to clshim, and so cannot run without it."""
        path, search = TOP / "c-tests" / source, f"-Wl,--disable-new-dtags,-rpath,{self.libdir}"
        return self.compile(path.stem, [path], f"-L{self.libdir}", "-lOpenCL", "-ldl", search)

    def c_tests(self, labels: str) -> list[Path]:
        """Those of the CMake project that have just these labels."""
        project = (TOP / "c-tests/CMakeLists.txt").read_text()
        sources = re.findall(rf"^client\((\S+) {labels}\)", project, re.MULTILINE)
        require(sources, f"no C test has the labels {labels}")
        return [self.program(source) for source in sources]

    @contextmanager
    def trial(self, mode: str, driver: str) -> Iterator[Trial]:
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            (Path(folder) / "out").mkdir()
            yield Trial(self, mode, driver, Path(folder))


class Trial:
    """One run, in a folder of its own. clshim writes below `out` there."""

    def __init__(self, runner: Runner, mode: str, driver: str, folder: Path) -> None:
        self.runner, self.mode, self.folder = runner, mode, folder
        self.plain = {**runner.environment, "OCL_ICD_VENDORS": f"{runner.scratch}/{driver}-vendors/"}
        self.environment = {**self.plain, **MODES[mode]}

    def words(self, **options: int) -> list[str | Path]:
        return [self.runner.load, *(f"{name}={value}" for name, value in options.items())]

    def run(
        self, words: Sequence[str | Path], environment: dict[str, str], stderr: int = subprocess.PIPE
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            words,
            cwd=self.folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            errors="replace",
            timeout=TIMEOUT,
            check=False,
        )

    def finish(self, words: Sequence[str | Path], stderr: int = subprocess.PIPE) -> tuple[dict[str, int], list[str]]:
        """Requires that load.c comes to its end. Gives its figures, and clshim's messages."""
        result = self.run(words, self.environment, stderr)
        figures = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", result.stdout)}
        messages = (result.stderr or "").splitlines()
        require(result.returncode == 0 and "finished" in figures, result)
        require(all(message.startswith("clshim: ") for message in messages), result)
        return figures, messages

    def finish_quietly(self, **options: int) -> dict[str, int]:
        figures, messages = self.finish(self.words(**options))
        require(not messages, messages)
        return figures

    def clshim(self, *words: str | Path) -> subprocess.CompletedProcess[str]:
        return self.run([self.runner.command, *words], self.plain)

    def tallies(self) -> list[Tally]:
        path = self.folder / "tallies"
        rows = struct.iter_unpack("4Q", path.read_bytes() if path.exists() else b"")
        return [Tally(*row) for row in rows if row[0]]


def release_command() -> Path:
    if not shutil.which("cargo"):
        sys.exit("There is no cargo; name a built clshim with --command")
    subprocess.run(["cargo", "build", "--release", "--locked"], cwd=TOP, check=True)
    return TOP / os.environ.get("CARGO_TARGET_DIR", "target") / "release/clshim"
