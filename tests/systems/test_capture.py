"""Capture and replay. A replay starts the command again, which an emulator alone cannot do."""

from harness import Case, system


class Capture(Case):
    def test_it_replays_and_a_corrupted_launch_is_found_and_extracted(self) -> None:
        scenes = system.child(system.program("capture/scenes.c"))
        self.clshim("capture", "-o", "a rün", "--results", "--", *scenes, "pipeline")
        self.clshim("pack", "a rün", "-o", "packed")
        self.assertIn("the outputs of 4 launches and the bytes of 1 read", self.clshim("replay", "packed").stdout)
        devices = ["--device", "0", "--device", "1"]
        outcome = self.clshim("diff", "a rün", *devices, status=1, MOCK_PLATFORMS="2", MOCK_CORRUPT_LAUNCH="2")
        self.assertIn("launch 2 (scale)", outcome.stdout)
        self.clshim("extract", "a rün", "--launch", "2", "-o", "the bug")
        self.assertIn('clCreateKernel(program, "scale"', self.read("the bug/main.c"))
