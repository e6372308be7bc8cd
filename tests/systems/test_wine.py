"""What only Wine allows: a real driver, a system folder to change, and mocks in place of the system's libraries."""

import json
import shutil
import stat
from pathlib import Path

from harness import Wine, functions, system
from test_everywhere import CALLS
from test_windows import VENDORS, WindowsCase, needy_driver

assert isinstance(system, Wine)
SYSTEMS_DLL = system.system32 / "opencl.dll"
# Each key that the mocks read for a device, under its number.
DEVICES = r"HKLM\SOFTWARE\clshim-tests"


class SystemsDll(WindowsCase):
    def replace_it(self, replacement: Path) -> None:
        self.addCleanup(shutil.copy, self.copy(SYSTEMS_DLL, "saved"), SYSTEMS_DLL)
        shutil.copy(replacement, SYSTEMS_DLL)

    def test_beside_a_program_clshim_forwards_to_it(self) -> None:
        self.replace_it(system.mock)
        outcome = self.start(self.beside_clshim("ways_in/calls.c"), CLSHIM_LOG="log")
        self.assertEqual((outcome.stdout, functions(self.read("log"))), ("Mock 0\n", CALLS))

    def test_in_its_place_clshim_is_the_loader(self) -> None:
        self.replace_it(system.libdir / "OpenCL.dll")
        self.register(VENDORS, system.mock, "0")
        program = system.program("ways_in/calls.c")
        # An OpenCL.dll on PATH is one that no program would have got.
        self.copy(system.mock, "OpenCL.dll")
        outcome = self.start(program, CLSHIM_LOG="log", CLSHIM_DEBUG="1", WINEPATH=self.folder)
        self.assertEqual((outcome.stdout, functions(self.read("log"))), ("Mock 0\n", CALLS))
        self.assertIn("using the built-in loader", outcome.stderr)
        (self.folder / "OpenCL.dll").unlink()
        self.assertEqual(functions(self.clshim("trace", "--", program, CLSHIM_LIBRARY="").stderr), CALLS)


class Displays(WindowsCase):
    def drivers(self, *mocked: str) -> list[str | None]:
        """The libraries that the doctor lists, with systems/windows/displays.c in place of these system libraries."""
        for name in mocked:
            self.copy(system.library("systems/windows/displays.c"), f"{name}.dll")
        overrides = f"{system.env['WINEDLLOVERRIDES']};{','.join(mocked)}=n,b"
        outcome = self.start(
            self.copy(system.command),
            "doctor",
            "--format",
            "json",
            status=None,
            WINEDLLOVERRIDES=overrides,
            CLSHIM_LIBRARY="builtin",
        )
        self.assertTrue(outcome.stdout, outcome)
        return [driver["library"] for driver in json.loads(outcome.stdout)["drivers"]]

    def test_adapters_come_in_the_users_order_and_before_the_vendor_key(self) -> None:
        self.register(VENDORS, r"C:\registered.dll", "0")
        self.register(VENDORS, r"C:\FIRST.dll", "0")
        self.assertEqual(
            self.drivers("gdi32", "dxgi", "cfgmgr32"), [r"C:\third.dll", r"C:\first.dll", r"C:\registered.dll"]
        )

    def test_a_device_names_its_driver_itself_or_in_a_software_component(self) -> None:
        for number in [1, 3, 5]:
            self.register(rf"{DEVICES}\{number}", "OpenCLDriverName", rf"C:\{number}.dll", "REG_SZ")
        self.register(rf"{DEVICES}\4", "OpenCLDriverName", r"C:\4.dll\0C:\more.dll", "REG_MULTI_SZ")
        self.assertEqual(self.drivers("cfgmgr32"), [r"C:\1.dll", r"C:\4.dll", None])


class Doctor(WindowsCase):
    def test_with_no_driver_it_points_to_the_registry(self) -> None:
        self.assertIn(VENDORS, self.problems("advice")["drivers"])

    def test_it_names_the_dependency_of_a_driver_that_is_registered_without_a_folder(self) -> None:
        self.addCleanup(Path(shutil.copy(needy_driver(), SYSTEMS_DLL.parent)).unlink)
        self.register(VENDORS, "needy.dll", "0")
        self.assertIn("needs layer.dll", self.problems("message")["needy.dll"])

    def test_it_writes_paths_as_people_do(self) -> None:
        report = json.loads(self.clshim("doctor", "--format", "json", status=None).stdout)
        self.assertEqual(report["loaders"][0]["path"], system.spell(system.mock))


class Recording(WindowsCase):
    def test_its_files_are_closed_to_others(self) -> None:
        self.clshim("record", "-o", "run", "--", system.program("ways_in/calls.c"))
        # Wine turns the access list into a mode.
        modes = [file.stat().st_mode & stat.S_IRWXO for file in (self.folder / "run").iterdir()]
        self.assertEqual(modes, [0])


if system.driver_tests:

    class Pocl(WindowsCase):
        def test_a_kernel_is_traced_and_recorded(self) -> None:
            program = system.program("programs/vector_add.c")
            self.clshim("trace", "-o", system.plain_log, "--", program, CLSHIM_LIBRARY="")
            traced = system.plain_log.read_text()
            self.clshim("record", "-o", "run", "--", program, CLSHIM_LIBRARY="", CLSHIM_LOG=system.plain_log)
            for log in [traced, self.clshim("show", "run").stdout]:
                self.assertIn(
                    'clEnqueueNDRangeKernel(queue#1, kernel#1 "add", global=[1024], local=[64]) = CL_SUCCESS', log
                )

        def test_a_capture_replays_to_the_same_bytes(self) -> None:
            self.clshim("capture", "--", system.program("capture/scenes.c"), "aliases", CLSHIM_LIBRARY="")
            self.assertIn("the bytes of 4 reads", self.clshim("replay", CLSHIM_LIBRARY="").stdout)

        def test_the_doctor_runs_a_kernel(self) -> None:
            self.assertIn("Portable Computing Language", self.clshim("doctor", CLSHIM_LIBRARY="").stdout)
