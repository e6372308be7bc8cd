"""Looks into the macOS binaries, which needs no Mac."""

import re
import sys
import unittest
from pathlib import Path

from exports import api_of
from harness import system, tool

FRAMEWORK = "/System/Library/Frameworks/OpenCL.framework/Versions/A/OpenCL"
# OpenCL 1.2 with what it deprecates has 89 functions, and 9 more for GL.
FRAMEWORK_COUNT = 98


def dump(option: str, file: Path) -> str:
    return tool("objdump" if sys.platform == "darwin" else "llvm-objdump", "--macho", option, file)


def exports(file: Path) -> set[str]:
    return set(re.findall(r"^0x\w+ +_(\w+)", dump("--exports-trie", file), re.MULTILINE))


class MachO(unittest.TestCase):
    def setUp(self) -> None:
        self.library = system.command.with_name("libOpenCL.dylib")
        self.interposer = system.generated("libclshim_interposer.dylib")

    def test_each_binary_is_for_the_processor(self) -> None:
        for file in [self.library, self.interposer, system.command]:
            self.assertIn(" ARM64 " if "aarch64" in system.triple else " X86_64 ", dump("--private-header", file))

    def test_the_library_exports_the_api_and_opens_the_framework_only_when_it_runs(self) -> None:
        api_of(exports(self.library))
        self.assertEqual(dump("--dylib-id", self.library).splitlines()[1], "@rpath/libOpenCL.dylib")
        self.assertNotIn(FRAMEWORK, dump("--dylibs-used", self.library))

    def test_the_interposer_pairs_a_function_of_its_own_with_each_of_the_frameworks(self) -> None:
        self.assertEqual(exports(self.interposer), {"clshim_interposed_original"})
        self.assertIn(FRAMEWORK, dump("--dylibs-used", self.interposer))
        # Apple's linker keeps both kinds of entry in one chain, which the tool lists with another option.
        options = ["--bind", "--rebase", "--dyld-info"] if sys.platform == "darwin" else ["--bind", "--rebase"]
        entries = "".join(dump(option, self.interposer) for option in options)
        originals = dict(re.findall(r"__interpose +0x(\w+) .* OpenCL +_(\w+)", entries))
        places = {int(place, 16) for place in re.findall(r"__interpose +0x(\w+) ", entries)}
        self.assertEqual(len(set(originals.values()) & exports(self.library)), FRAMEWORK_COUNT)
        self.assertEqual(places, {int(place, 16) - before for place in originals for before in (0, 8)})
        self.assertEqual(len(places), 2 * FRAMEWORK_COUNT)

    def test_the_command_carries_both(self) -> None:
        command = system.command.read_bytes()
        self.assertTrue(self.interposer.read_bytes() in command)
        built = [self.library, *self.interposer.parent.glob("lib/*/*/libOpenCL.dylib")]
        self.assertTrue(any(library.read_bytes() in command for library in built))
