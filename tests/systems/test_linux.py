"""Linux on another processor."""

import re
from pathlib import Path

from exports import api_of
from harness import SOURCES, TOP, Case, functions, system, tool


def versions(library: Path) -> dict[str, str]:
    symbols = tool("readelf", "--wide", "--dyn-syms", library)
    return dict(re.findall(r"FUNC +GLOBAL +DEFAULT +\d+ (\w+)(?:@@)?(\S*)", symbols))


class Elf(Case):
    def test_exports_have_the_versions_of_the_systems_loader(self) -> None:
        ours = versions(system.libdir / "libOpenCL.so.1")
        theirs = versions(Path(tool("cc", "-print-file-name=libOpenCL.so.1").strip()))
        self.assertTrue(all(ours[name].startswith("OPENCL_") for name in api_of(set(ours))))
        self.assertGreater(len(theirs), 100)
        self.assertEqual({name: ours.get(name) for name in theirs}, theirs)

    def test_a_program_binds_them_at_once(self) -> None:
        program = system.program("ways_in/calls.c")
        self.assertIn("clCreateBuffer@OPENCL_1.0", tool("readelf", "--wide", "--dyn-syms", program))
        outcome = self.start(program, LD_BIND_NOW="1", LD_LIBRARY_PATH=system.libdir, CLSHIM_LIBRARY=system.mock)
        self.assertEqual((outcome.stdout, outcome.stderr), ("Mock 0\n", ""))


class Interposer(Case):
    """macOS's interposer, built for Linux, in front of a framework whose handles are no addresses."""

    def test_its_functions_lead_through_the_library_or_else_straight_to_the_framework(self) -> None:
        generated = system.generated("interposed.rs")
        others = set(re.findall(r"\bcl[A-Z]\w+", generated.read_text())) - {"clGetPlatformIDs", "clGetPlatformInfo"}
        stubs = self.folder / "stubs.c"
        stubs.write_text("".join(f"int {name}(void) {{ return {number}; }}\n" for number, name in enumerate(others)))
        framework = system.compile(
            "framework.so", SOURCES / "loader/library.c", stubs, '-DNAME="Apple"', *system.library_flags
        )
        interposer = self.folder / "interposer.so"
        flags = [
            "--edition=2024",
            "--crate-type=cdylib",
            "-Dwarnings",
            "-O",
            f"-Clinker={system.prefix}gcc",
            f"-Clink-arg={framework}",
        ]
        tool(
            "clippy-driver",
            TOP / "src/interposer.rs",
            "--target",
            system.triple,
            *flags,
            "-o",
            interposer,
            env={"OUT_DIR": str(generated.parent)},
        )
        (place,) = re.findall(r"__interpose +\w+ +(\w+) \w+ (\w+)", tool("readelf", "--wide", "--sections", interposer))
        dyld = system.compile("dyld", SOURCES / "systems/dyld.c", "-ldl")

        alone = self.start(dyld, interposer, *place, CLSHIM_LIBRARY=framework, CLSHIM_LOG="stderr")
        self.assertEqual((alone.stdout, alone.stderr), ("Apple\n", ""))
        # To Linux, this is a folder's name like any other.
        (self.folder / "@loader_path").mkdir()
        (self.folder / "@loader_path/libOpenCL.dylib").symlink_to(system.libdir / "libOpenCL.so.1")
        traced = self.start(dyld, interposer, *place, CLSHIM_LIBRARY=framework, CLSHIM_LOG="stderr")
        self.assertEqual(
            (traced.stdout, functions(traced.stderr)), ("Apple\n", ["clGetPlatformIDs", "clGetPlatformInfo"])
        )
