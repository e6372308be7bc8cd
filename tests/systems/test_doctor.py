"""The doctor starts copies of itself, which QEMU's user mode cannot follow."""

import json

from harness import Case, Word, system


class Doctor(Case):
    def test_it_tells_a_sound_driver_from_a_missing_and_a_crashing_one(self) -> None:
        for library, crash, problem in [
            (system.mock, "", None),
            (self.folder / "gone.dll", "", "missing_file"),
            (system.mock, "clGetDeviceIDs", "crash"),
        ]:
            with self.subTest(problem):
                env: dict[str, Word] = {
                    "CLSHIM_LIBRARY": "builtin",
                    "OCL_ICD_FILENAMES": library,
                    "MOCK_CRASH_IN": crash,
                }
                report = json.loads(self.clshim("doctor", "--format", "json", status=None, **env).stdout)
                names = [platform["name"] for platform in report["drivers"][0]["platforms"]]
                if problem:
                    self.assertIn(problem, [found["kind"] for found in report["problems"]])
                else:
                    self.assertEqual(names, ["Mock 0"])
