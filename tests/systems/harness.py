"""Builds and runs programs for the system under test. See docs/platforms.md for how to add a test."""

import contextlib
import functools
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
SOURCES = TOP / "c-tests"
# Only a hang takes this long, however busy the machine.
PATIENCE = 600
# The beginnings of the variables that would steer a run from outside.
STEERING = ("CLSHIM_", "OCL_", "OPENCL_", "MOCK_", "WINE", "DISPLAY")

Word = str | Path


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str


def execute(words: Sequence[Word], folder: Path | None = None, env: Mapping[str, str] | None = None) -> Outcome:
    """Runs a program of this machine. Its output goes to files, since Wine's services would keep a pipe open."""
    clean = {name: text for name, text in os.environ.items() if not name.startswith(STEERING)}
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        status = subprocess.call(
            words,
            cwd=folder,
            env={**clean, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            timeout=PATIENCE,
        )
        stdout.seek(0), stderr.seek(0)
        return Outcome(
            status, *(file.read().decode(errors="replace").replace("\r\n", "\n") for file in (stdout, stderr))
        )


def tool(*words: Word, env: Mapping[str, str] | None = None) -> str:
    """Runs a program of this machine that must succeed."""
    outcome = execute(words, env=env)
    assert outcome.status == 0, f"{words}\n{outcome.stdout}{outcome.stderr}"
    return outcome.stdout


def functions(log: str) -> list[str]:
    """The function of each line that begins with a call."""
    return re.findall(r"^(cl\w+)\(", log, re.MULTILINE)


class System:
    """What the systems have in common, and how a Unix one differs from Windows."""

    modules: Sequence[str]
    # The words before a program's that run it.
    emulator: Sequence[Word] = ()
    # Before the names of the compilers and of binutils, and after the compilers'.
    prefix = suffix = ""
    executable = ""
    link_name: str
    flags: Sequence[str] = ("-pthread",)
    library_flags: Sequence[str] = ("-shared", "-fPIC")
    # The C tests that run on a real driver, if there is one.
    driver_tests = ""

    def __init__(self, triple: str, built: Path) -> None:
        self.triple = triple
        self.command = built / f"clshim{self.executable}"
        self.folder = built / "system-tests"
        # For programs that read their own log: C's fopen takes only some letters on Windows.
        self.plain_log = self.folder / "log"
        self.env = {"XDG_CACHE_HOME": str(self.folder / "cache"), "POCL_CACHE_DIR": str(self.folder / "pocl")}
        for made in ("cache", "programs"):
            shutil.rmtree(self.folder / made, ignore_errors=True)
            (self.folder / made).mkdir(parents=True)

    @contextlib.contextmanager
    def session(self) -> Iterator[None]:
        yield

    def spell(self, word: Word) -> str:
        """A path as the system's programs write it."""
        return str(word)

    def path(self, spelled: str) -> Path:
        return Path(spelled)

    def child(self, program: Path) -> list[Word]:
        """The words with which the command starts a program."""
        return [program]

    def run(self, words: Sequence[Word], folder: Path, env: Mapping[str, Word]) -> Outcome:
        spelled = {name: self.spell(text) for name, text in env.items()}
        return execute([*self.emulator, *map(self.spell, words)], folder, {**self.env, **spelled})

    @functools.cached_property
    def libdir(self) -> Path:
        """The folder into which the command unpacks the library."""
        outcome = self.run([self.command, "libdir"], self.folder, {})
        assert outcome.status == 0, outcome
        return self.path(outcome.stdout.rstrip("\n"))

    def generated(self, name: str) -> Path:
        """A file that build.rs has made."""
        return max(self.command.parent.glob(f"build/clshim-*/out/{name}"), key=lambda file: file.stat().st_mtime)

    def compile(self, output: str, *words: Word) -> Path:
        path = self.folder / "programs" / output
        if not path.exists():
            includes: list[Word] = ["-I", TOP / "include", "-I", SOURCES]
            tool(
                f"{self.prefix}gcc{self.suffix}",
                "-Wall",
                "-Wextra",
                "-Werror",
                *includes,
                *words,
                *self.flags,
                "-o",
                path,
            )
        return path

    def program(self, source: str) -> Path:
        """A program of c-tests/ that uses OpenCL as any other on the system does. It lies apart from clshim."""
        return self.compile(Path(source).stem + self.executable, SOURCES / source, self.libdir / self.link_name)

    def library(self, source: str) -> Path:
        """A library from the files of c-tests/ that match the pattern."""
        name = Path(source.removesuffix("/*.c")).stem + (".dll" if self.executable else ".so")
        return self.compile(name, *SOURCES.glob(source), *self.library_flags)

    @property
    def mock(self) -> Path:
        return self.library("mock/*.c")

    def cmake_options(self) -> list[str]:
        return []

    def ctest(self, *words: Word) -> Outcome:
        return execute(["ctest", *words], env=self.env)


class Qemu(System):
    modules = ("test_everywhere", "test_linux")
    emulator = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")
    prefix = "aarch64-linux-gnu-"
    link_name = "libOpenCL.so"
    library_flags = (*System.library_flags, "-Wl,-Bsymbolic")

    def child(self, program: Path) -> list[Word]:
        return [*self.emulator, program]

    def run(self, words: Sequence[Word], folder: Path, env: Mapping[str, Word]) -> Outcome:
        outcome = super().run(words, folder, env)
        # The emulator itself inherits the preload, and is for another processor.
        outcome.stderr = re.sub(r"\AERROR: ld.so: .* cannot be preloaded .*\n", "", outcome.stderr)
        return outcome

    def cmake_options(self) -> list[str]:
        return ["-DCMAKE_SYSTEM_NAME=Linux", f"-DCMAKE_CROSSCOMPILING_EMULATOR={';'.join(self.emulator)}"]


class Mac(System):
    modules = ("test_mach_o", "test_everywhere", "test_doctor") if sys.platform == "darwin" else ("test_mach_o",)
    link_name = "libOpenCL.dylib"

    def program(self, source: str) -> Path:
        return self.compile(Path(source).stem, SOURCES / source, "-framework", "OpenCL")


class Windows(System):
    modules: Sequence[str] = ("test_everywhere", "test_doctor", "test_capture", "test_windows")
    executable = ".exe"
    flags = ("-static",)
    library_flags = ("-shared", "-Wl,--kill-at")

    def __init__(self, triple: str, built: Path) -> None:
        super().__init__(triple, built)
        self.link_name = "OpenCL.lib" if triple.endswith("msvc") else "libOpenCL.dll.a"

    @functools.cached_property
    def unelevated(self) -> Path:
        return self.compile("unelevated.exe", SOURCES / "systems/windows/unelevated.c", "-municode")

    def run(self, words: Sequence[Word], folder: Path, env: Mapping[str, Word]) -> Outcome:
        return self.run_elevated([self.unelevated, *words], folder, env)

    def run_elevated(self, words: Sequence[Word], folder: Path, env: Mapping[str, Word]) -> Outcome:
        return super().run(words, folder, {"LOCALAPPDATA": self.folder / "cache", **env})

    def cmake_options(self) -> list[str]:
        return ["-GMinGW Makefiles"]

    def ctest(self, *words: Word) -> Outcome:
        return self.run(["ctest", *words], self.folder, {})


class Wine(Windows):
    modules = (*Windows.modules, "test_wine")
    emulator = ("wine",)
    suffix = "-posix"

    def __init__(self, triple: str, built: Path) -> None:
        super().__init__(triple, built)
        machine = triple.split("-")[0]
        self.prefix = f"{machine}-w64-mingw32-"
        # Wine's OpenCL.dll has no callbacks, and reaches only drivers of the program's own width.
        self.driver_tests = "driver.(vector_add|task|images|map_copy|platform_report|profiling|markers)" * (
            machine == "x86_64"
        )
        self.system32 = self.folder / "wine/drive_c/windows/system32"
        self.env |= {
            "WINEPREFIX": str(self.folder / "wine"),
            "WINEARCH": "win64" if machine == "x86_64" else "win32",
            # Without the first, Wine takes its own OpenCL.dll for any file of that name.
            "WINEDLLOVERRIDES": "opencl=n,b;mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
            "WINEDEBUG": "-all",
            "OCL_ICD_VENDORS": "pocl.icd",
            "LC_ALL": "C.UTF-8",
        }

    @contextlib.contextmanager
    def session(self) -> Iterator[None]:
        (self.folder / "wine").mkdir(exist_ok=True)
        # Wine has its own idea of LOCALAPPDATA.
        for cache in self.folder.glob("wine/drive_c/users/*/AppData/Local/clshim"):
            shutil.rmtree(cache)
        try:
            tool("wineserver", "--persistent=60", env=self.env)
            tool("wine", "wineboot", env=self.env)
            if not (self.system32 / "bcryptprimitives.dll").exists():
                shutil.copy(self.library("systems/windows/bcryptprimitives.c"), self.system32)
            yield
        finally:
            execute(["wineserver", "--kill"], env=self.env)

    def spell(self, word: Word) -> str:
        return word if isinstance(word, str) else "Z:" + str(word).replace("/", "\\")

    def path(self, spelled: str) -> Path:
        return (self.folder / "wine/dosdevices" / spelled[:2].lower() / spelled[3:].replace("\\", "/")).resolve()

    def cmake_options(self) -> list[str]:
        return ["-DCMAKE_SYSTEM_NAME=Windows", f"-DCMAKE_CROSSCOMPILING_EMULATOR=wine;{self.unelevated}"]

    def ctest(self, *words: Word) -> Outcome:
        return System.ctest(self, *words)


def system_for(triple: str, built: Path) -> System:
    if "windows" in triple:
        return (Windows if platform.system() == "Windows" else Wine)(triple, built)
    return (Mac if "apple" in triple else Qemu)(triple, built)


# The one that run.py's arguments name.
system = system_for(sys.argv[1], Path(sys.argv[2]).resolve())


class Case(unittest.TestCase):
    """Each test has an empty working folder, whose name has a space and letters beyond ASCII."""

    maxDiff = None

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(" für 測試", dir=system.folder)))

    def start(self, *words: Word, status: int | None = 0, **env: Word) -> Outcome:
        """Runs a program of the system to its end, and demands this exit status."""
        outcome = system.run(words, self.folder, env)
        if status is not None:
            self.assertEqual(outcome.status, status, outcome)
        return outcome

    def clshim(self, *words: Word, status: int | None = 0, **env: Word) -> Outcome:
        """Runs the command, with the mock as the real library unless CLSHIM_LIBRARY says otherwise."""
        return self.start(system.command, *words, status=status, **{"CLSHIM_LIBRARY": system.mock, **env})

    def read(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8")
