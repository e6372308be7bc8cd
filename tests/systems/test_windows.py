"""Windows, real or under Wine. These tests need an administrator, since they add values to the registry for a while."""

import json
import re
import shutil
import sys
from pathlib import Path

from exports import OWN, api_of
from harness import SOURCES, TOP, Case, Outcome, Windows, Word, functions, system, tool
from test_everywhere import CALLS

VENDORS = r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors"
LAYERS = r"HKLM\SOFTWARE\Khronos\OpenCL\Layers"


def needy_driver() -> Path:
    """The mock driver, with a dependency on layer.dll."""
    sources = [*(TOP / "c-tests/mock").glob("*.c"), TOP / "c-tests/systems/windows/needs_layer.c"]
    return system.compile("needy.dll", *sources, *system.library_flags, system.library("systems/windows/layer.c"))


class WindowsCase(Case):
    def elevated(self, *words: Word, **env: Word) -> Outcome:
        assert isinstance(system, Windows)
        outcome = system.run_elevated(words, self.folder, env)
        self.assertEqual(outcome.status, 0, outcome)
        return outcome

    def register(self, key: str, name: Word, value: Word, kind: str = "REG_DWORD") -> None:
        view = "/reg:32" if system.triple.startswith("i686") else "/reg:64"
        self.elevated("reg", "add", key, "/v", name, "/t", kind, "/d", value, "/f", view)
        self.addCleanup(self.elevated, "reg", "delete", key, "/v", name, "/f", view)

    def copy(self, file: Path, name: str = "") -> Path:
        return Path(shutil.copy(file, self.folder / name))

    def beside_clshim(self, source: str) -> Path:
        self.copy(system.libdir / "OpenCL.dll")
        return self.copy(system.program(source))

    def problems(self, key: str = "kind") -> dict[str, str]:
        """What the doctor finds wrong with each entry, by the last part of its name."""
        report = json.loads(self.clshim("doctor", "--format", "json", status=None, CLSHIM_LIBRARY="builtin").stdout)
        return {problem["subject"].split("\\")[-1]: problem[key] for problem in report["problems"]}


class Dll(WindowsCase):
    def test_exports_are_undecorated_and_each_links_as_the_headers_declare_it(self) -> None:
        table = tool(f"{system.prefix}objdump", "-p", system.libdir / "OpenCL.dll").split(
            "[Ordinal/Name Pointer] Table"
        )[1]
        names = api_of(set(re.findall(r"^\s+\[ *\d+\].* (\S+)$", table.split("\n\n")[0], re.MULTILINE))) | OWN
        source = self.folder / "everything.c"
        source.write_text(
            "#include <CL/opencl.h>\n#include <CL/cl_egl.h>\n#include <clshim.h>\n"
            f"void *volatile all[] = {{{', '.join(sorted(names))}}};\nint main(void) {{ return !all[0]; }}\n"
        )
        flags = [
            "-DCL_TARGET_OPENCL_VERSION=310",
            "-DCL_USE_DEPRECATED_OPENCL_1_0_APIS",
            "-Wno-deprecated-declarations",
        ]
        program = system.compile("everything.exe", source, *flags, system.libdir / system.link_name)
        self.copy(system.libdir / "OpenCL.dll")
        self.start(self.copy(program))

    def test_it_brings_no_part_of_the_window_system_into_a_program(self) -> None:
        imports = re.findall(
            r"dll name: (\S+)", tool(f"{system.prefix}objdump", "-p", system.libdir / "OpenCL.dll").lower()
        )
        self.assertIn("kernel32.dll", imports)
        self.assertEqual(set(imports) & {"user32.dll", "gdi32.dll", "ole32.dll", "oleaut32.dll", "shell32.dll"}, set())

    def test_it_stays_when_the_program_closes_it_and_keeps_the_last_error(self) -> None:
        program = system.program("systems/windows/opens.c")
        self.start(program, system.libdir / "OpenCL.dll", CLSHIM_LIBRARY=system.mock, CLSHIM_LOG="log")
        self.assertEqual(functions(self.read("log")), ["clGetPlatformIDs"] * 3)

    def test_an_elevated_process_logs_but_loads_no_library_that_a_variable_names(self) -> None:
        program, layer = self.beside_clshim("ways_in/platforms.c"), system.library("systems/windows/layer.c")
        cases: list[tuple[str, dict[str, Word], str]] = [
            ("CLSHIM_LIBRARY", {"CLSHIM_LIBRARY": system.mock}, "Mock 0"),
            ("OCL_ICD_FILENAMES", {"CLSHIM_LIBRARY": "builtin", "OCL_ICD_FILENAMES": system.mock}, "Mock 0"),
            ("OPENCL_LAYERS", {"CLSHIM_LIBRARY": "builtin", "OPENCL_LAYERS": layer}, "layer"),
        ]
        for variable, env, sign in cases:
            with self.subTest(variable):
                self.assertIn(sign, self.start(program, status=0, **env).stdout)
                outcome = self.elevated(program, CLSHIM_LOG="stderr", CLSHIM_DEBUG="1", **env)
                self.assertNotIn(sign, outcome.stdout)
                self.assertIn("clGetPlatformIDs", functions(outcome.stderr))
                self.assertIn(f"{variable} is ignored", outcome.stderr)


class Registry(WindowsCase):
    def test_a_driver_is_found_among_broken_entries(self) -> None:
        self.register(VENDORS, self.folder / "gone.dll", "0")
        self.register(VENDORS, self.copy(system.mock, "off.dll"), "1")
        self.register(VENDORS, self.copy(system.mock, "text.dll"), "0", "REG_SZ")
        self.register(VENDORS, self.copy(TOP / "README.md", "junk.dll"), "0")
        image = bytearray(system.mock.read_bytes())
        machine = int.from_bytes(image[0x3C:0x40], "little") + 4
        image[machine : machine + 2] = b"\xc4\x01"  # 32-bit ARM
        (self.folder / "foreign.dll").write_bytes(image)
        self.register(VENDORS, self.folder / "foreign.dll", "0")
        self.register(VENDORS, self.copy(system.mock, "on.dll"), "0")
        outcome = self.elevated(self.beside_clshim("ways_in/platforms.c"), CLSHIM_LIBRARY="builtin", CLSHIM_LOG="log")
        self.assertEqual((outcome.stdout.count("Mock 0"), outcome.stderr), (1, ""))
        self.assertIn('"Mock 0"', self.read("log"))
        expected = {
            "gone.dll": "missing_file",
            "off.dll": "bad_entry",
            "text.dll": "bad_entry",
            "junk.dll": "unloadable",
            "foreign.dll": "wrong_architecture",
        }
        problems = self.problems()
        self.assertEqual({name: problems.get(name) for name in expected}, expected)

    def test_a_driver_finds_its_dependency_beside_itself(self) -> None:
        layer = system.library("systems/windows/layer.c")
        (self.folder / "vendor").mkdir()
        self.register(VENDORS, self.copy(needy_driver(), "vendor"), "0")
        self.assertIn("needs layer.dll, which is not found", self.problems("message")["needy.dll"])
        self.copy(layer, "vendor")
        self.assertIn("Mock 0", self.start(self.beside_clshim("ways_in/platforms.c"), CLSHIM_LIBRARY="builtin").stdout)

    def test_layers_start_in_the_order_of_their_numbers_and_end_in_reverse(self) -> None:
        self.register(VENDORS, system.mock, "0")
        for name, number in [("a.dll", "20"), ("b.dll", "3")]:
            self.register(LAYERS, self.copy(system.library("systems/windows/layer.c"), name), number)
        outcome = self.start(self.beside_clshim("ways_in/platforms.c"), CLSHIM_LIBRARY="builtin")
        told = [line for line in outcome.stdout.splitlines() if line.startswith("layer")]
        self.assertEqual(told, ["layer b.dll starts", "layer a.dll starts", "layer a.dll ends", "layer b.dll ends"])


class Install(WindowsCase):
    def test_cmake_finds_it_and_the_installed_command_removes_it(self) -> None:
        prefix = self.folder / "pre fix"
        (prefix / "bin").mkdir(parents=True)
        theirs = Path(shutil.copy(system.mock, prefix / "bin/OpenCL.dll"))
        self.assertIn("OpenCL.dll", self.clshim("install", "--prefix", prefix, status=2).stderr)
        self.clshim("install", "--prefix", prefix, "--force")

        compiler = f"-DCMAKE_C_COMPILER={system.prefix}gcc{system.suffix}"
        for find in ["OpenCL", "clshim"]:
            build = self.folder / find
            options = [f"-DFIND={find}", f"-DCMAKE_PREFIX_PATH={prefix}", compiler, *system.cmake_options()]
            tool("cmake", "-S", SOURCES / "installed", "-B", build, *options)
            tool("cmake", "--build", build)
            shutil.copy(prefix / "bin/OpenCL.dll", build)
            self.start(build / "markers.exe", CLSHIM_LIBRARY=system.mock, CLSHIM_LOG=f"{find}.log")
            self.assertIn("clFlush", functions(self.read(f"{find}.log")))

        self.start(prefix / "bin/clshim.exe", "uninstall")
        self.assertEqual(sorted(prefix.rglob("*")), [theirs.parent, theirs])
        self.assertTrue(theirs.read_bytes() == system.mock.read_bytes())


class Launcher(WindowsCase):
    def test_children_log_to_the_commands_standard_error_wherever_theirs_goes(self) -> None:
        self.copy(system.program("ways_in/calls.c"))
        # Under Wine only this copy gets clshim into a child. On Windows another test shows that none is needed.
        self.copy(system.libdir / "OpenCL.dll")
        (self.folder / "twice.bat").write_text("@calls.exe 2>nul\r\n@calls.exe 2>theirs\r\n", newline="")
        outcome = self.clshim("trace", "--", "cmd", "/c", "twice.bat")
        self.assertEqual((functions(outcome.stderr), self.read("theirs")), (CALLS * 2, ""))

    def test_all_bits_of_the_exit_status_are_passed_on(self) -> None:
        outcome = self.clshim("trace", "-o", "log", "--", "cmd", "/c", "exit", "-1073741819", status=255)
        self.assertIn("status 0xc0000005", outcome.stderr)

    def test_the_program_still_finds_a_library_in_the_working_folder(self) -> None:
        self.copy(system.libdir / "OpenCL.dll", "its own.dll")
        self.clshim("trace", "--", system.program("systems/windows/opens.c"), "its own.dll")

    def test_the_library_is_unpacked_under_any_name(self) -> None:
        (self.folder / "here.bat").write_text('@set "LOCALAPPDATA=%CD%"\r\n@%*\r\n', newline="")
        trace: list[Word] = [system.command, "trace", "--", system.program("ways_in/calls.c")]
        outcome = self.start("cmd", "/c", "here.bat", *trace, CLSHIM_LIBRARY=system.mock)
        self.assertEqual(functions(outcome.stderr), CALLS)
        self.assertEqual(len(list(self.folder.glob("clshim/*/OpenCL.dll"))), 1)

    def test_a_program_that_opens_the_library_by_name_is_caught(self) -> None:
        outcome = self.clshim("trace", "--", system.program("systems/windows/opens.c"), "OpenCL.dll")
        self.assertEqual(functions(outcome.stderr), ["clGetPlatformIDs"] * 3)

    if sys.platform == "win32":

        def test_children_inherit_the_library(self) -> None:
            self.copy(system.program("ways_in/calls.c"))
            self.assertEqual(functions(self.clshim("trace", "--", "cmd", "/c", "calls.exe").stderr), CALLS)
