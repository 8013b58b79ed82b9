"""Runs one module of CPython's tests, and appends each outcome to a file as it comes.

Usage: cpython_tests.py MODULE RESULTS. Tests that the file names already are left out.
"""

import os
import sys
import unittest

#: Run by root under qemu-user, these would set the host's clock.
LEFT_OUT = {f"test.test_time.TimeTestCase.test_{name}_settime" for name in ("clock", "monotonic")}


def each_test(suite):
    for member in suite:
        yield from each_test(member) if isinstance(member, unittest.TestSuite) else [member]


class Results(unittest.TestResult):
    def __init__(self, path):
        super().__init__()
        self.path, self.pid = path, os.getpid()

    def write(self, test, outcome):
        if os.getpid() == self.pid:
            with open(self.path, "a") as file:
                print(test.id(), ascii(outcome)[1:-1], sep="\t", file=file)

    def startTest(self, test):
        self.failures, self.errors, self.skipped = [], [], []
        self.write(test, "failed: it hung or crashed")

    def stopTest(self, test):
        if problems := self.failures + self.errors:
            self.write(test, "failed: " + problems[0][1][-600:])
        elif reasons := [reason for skipped, reason in self.skipped if skipped is test]:
            self.write(test, "skipped: " + reasons[0])
        else:
            self.write(test, "passed")


if __name__ == "__main__":
    module, path = sys.argv[1:]
    with open(path) as file:
        done = LEFT_OUT | {line.partition("\t")[0] for line in file}
    tests = each_test(unittest.defaultTestLoader.loadTestsFromName(f"test.test_{module}"))
    unittest.TestSuite(test for test in tests if test.id() not in done).run(Results(path))
    open(f"{path}.done", "w").close()
