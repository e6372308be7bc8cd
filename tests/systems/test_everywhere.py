"""What must work on every system."""

import json
import shutil
from decimal import Decimal

from harness import SOURCES, Case, Word, functions, system, tool

# What ways_in/calls.c calls.
CALLS = [
    "clGetPlatformIDs",
    "clGetDeviceIDs",
    "clCreateContext",
    "clCreateCommandQueue",
    "clGetPlatformInfo",
    "clCreateBuffer",
    "clEnqueueReadBuffer",
    "clReleaseMemObject",
    "clReleaseCommandQueue",
    "clReleaseContext",
]


def calls() -> list[Word]:
    return system.child(system.program("ways_in/calls.c"))


class Library(Case):
    def test_the_c_tests_pass(self) -> None:
        build = system.folder / "c-tests"
        compilers = [
            f"-DCMAKE_{kind}_COMPILER={system.prefix}{name}{system.suffix}"
            for kind, name in [("C", "gcc"), ("CXX", "g++")]
        ]
        library = f"-DCLSHIM_LINK_LIBRARY={system.libdir / system.link_name}"
        tool("cmake", "-S", SOURCES, "-B", build, library, *compilers, *system.cmake_options())
        tool("cmake", "--build", build, "--parallel", "2")
        for pattern in filter(None, ["mock", system.driver_tests]):
            outcome = system.ctest("--test-dir", build, "-R", pattern, "--no-tests=error", "--output-on-failure")
            self.assertEqual(outcome.status, 0, outcome.stdout + outcome.stderr)

    def test_the_built_in_loader_finds_a_driver(self) -> None:
        outcome = self.clshim("trace", "--", *calls(), CLSHIM_LIBRARY="builtin", OCL_ICD_FILENAMES=system.mock)
        self.assertEqual((outcome.stdout, functions(outcome.stderr)), ("Mock 0\n", CALLS))

    def test_the_built_in_loader_puts_a_gpu_first_except_on_windows(self) -> None:
        machine = {"OCL_ICD_FILENAMES": system.spell(system.mock), "MOCK_PLATFORMS": "2", "MOCK_GPU": "1"}
        outcome = self.clshim("run", "--library", "builtin", "--", *calls(), status=0, **machine)
        first = "Mock 0\n" if system.executable == ".exe" else "Mock 1\n"
        self.assertEqual((outcome.stdout, outcome.stderr), (first, ""))

    def test_platforms_can_be_chosen(self) -> None:
        outcome = self.clshim("run", "--platforms", "1", "--", *calls(), MOCK_PLATFORMS="2")
        self.assertEqual((outcome.stdout, outcome.stderr), ("Mock 1\n", ""))

    def test_a_pointer_to_nowhere_reaches_the_driver(self) -> None:
        self.clshim("trace", "-o", system.plain_log, "--", *system.child(system.program("systems/bad_pointers.c")))

    def test_threads_that_come_and_go_lose_no_call(self) -> None:
        threads = system.child(system.program("systems/threads.c"))
        made = int(self.clshim("record", "-o", "run", "--", *threads, CLSHIM_LOG="log").stdout)
        for log in [self.read("log"), self.clshim("show", "run").stdout]:
            self.assertEqual(log.splitlines().count("clFlush(queue#1) = CL_SUCCESS"), made)


class Trace(Case):
    def test_it_logs_to_standard_error(self) -> None:
        outcome = self.clshim("trace", "--", *calls())
        self.assertEqual((outcome.stdout, functions(outcome.stderr)), ("Mock 0\n", CALLS))

    def test_paths_and_arguments_arrive_as_given_and_the_programs_folder_is_left_alone(self) -> None:
        home = self.folder / "my prögram"
        home.mkdir()
        program = home / f"écho args{system.executable}"
        shutil.copy(system.program("systems/echo.c"), program)
        arguments = ["two words", "größe 日本", 'a "quote"', "ends in \\", "", "%PATH% $HOME & *"]
        outcome = self.clshim(
            "trace", "-o", "лог файл", "--", *system.child(program), *arguments, status=len(arguments)
        )
        self.assertEqual((outcome.stdout.splitlines(), outcome.stderr), (arguments, ""))
        self.assertEqual(functions(self.read("лог файл")), ["clGetPlatformIDs"])
        self.assertEqual(list(home.iterdir()), [program])

    def test_times_run_forward_and_threads_have_ids(self) -> None:
        lines = [
            json.loads(line, parse_float=Decimal)
            for line in self.clshim("trace", "--format", "jsonl", "--", *calls()).stderr.splitlines()
        ]
        starts, threads = zip(*((line["time"], line["tid"]) for line in lines))
        self.assertEqual(list(starts), sorted(set(starts)))
        self.assertTrue(len(set(threads)) == 1 and threads[0] > 0, threads)

    def test_a_missing_program_is_named(self) -> None:
        self.assertIn("no-such-program", self.clshim("trace", "--", "no-such-program", status=127).stderr)


class Record(Case):
    def test_show_prints_what_the_live_log_did(self) -> None:
        self.clshim("record", "-o", "a rün", "--", *calls(), CLSHIM_LOG="log")
        self.assertEqual(functions(self.read("log")), CALLS)
        self.clshim("pack", "a rün", "-o", "packed")
        for recording in ["a rün", "packed"]:
            self.assertEqual(self.clshim("show", recording).stdout, self.read("log"))

    def test_a_crash_loses_no_call(self) -> None:
        outcome = self.clshim("record", "-o", "run", "--", *calls(), status=None, MOCK_CRASH_IN="clCreateBuffer")
        self.assertNotEqual(outcome.status, 0)
        self.assertIn("clCreateBuffer", outcome.stderr)
        self.assertEqual(functions(self.clshim("show", "run").stdout), CALLS[: CALLS.index("clCreateBuffer") + 1])

    def test_a_ring_keeps_the_latest_calls(self) -> None:
        self.clshim("record", "-o", "run", "--ring", "1M", "--", *calls())
        self.assertEqual(functions(self.clshim("show", "run").stdout), CALLS)

    def test_device_times_reach_the_summary_and_an_export(self) -> None:
        outcome = self.clshim("profile", "-o", "run", "--", *calls())
        self.assertIn("clEnqueueReadBuffer", outcome.stderr)
        lines = map(json.loads, self.clshim("show", "run", "--format", "jsonl").stdout.splitlines())
        self.assertEqual([line["function"] for line in lines if line["phase"] == "command"], ["clEnqueueReadBuffer"])
        self.clshim("export", "run", "-o", "trace.json")
        events = json.loads(self.read("trace.json"))["traceEvents"]
        self.assertLessEqual(set(CALLS), {event.get("name") for event in events})


class Check(Case):
    def test_a_failed_call_is_explained_live_and_from_a_recording(self) -> None:
        saxpy = system.child(system.program("demo/saxpy.c"))
        live = self.clshim("check", "--", *saxpy, status=1, CLSHIM_RECORD="run")
        for findings in [live.stderr, self.clshim("check", "run", status=1).stdout]:
            self.assertIn("error[work-size]", findings)
