"""Tests a build of clshim on another system than x86-64 Linux: on a real host, under Wine or under QEMU.

usage: run.py TRIPLE FOLDER [TEST...]

FOLDER is where Cargo left the command. A TEST is a part of a test's name.
"""

import sys
import unittest


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    from harness import system

    triple, _, *parts = sys.argv[1:]
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{part}*" for part in parts] or None
    tests = loader.loadTestsFromNames(system.modules)
    if not tests.countTestCases():
        sys.exit(f"no test for {triple} has such a name")
    with system.session():
        return int(not unittest.TextTestRunner(verbosity=2).run(tests).wasSuccessful())


if __name__ == "__main__":
    sys.exit(main())
