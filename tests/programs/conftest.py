import itertools
import subprocess

import pytest
from support import counts, qemu, record
from support.alone import emulate


class Trial:
    """Runs a program several ways, each time in an empty folder of the same name."""

    def __init__(self, tmp_path):
        self.folder = tmp_path / "work"
        self._numbers = itertools.count()

    def _empty_folder(self):
        if self.folder.exists():
            self.folder.rename(self.folder.with_name(f"work{next(self._numbers)}"))
        self.folder.mkdir()
        return self.folder

    def natively(self, argv):
        env = {"PATH": "/usr/bin:/bin"}
        result = subprocess.run(
            argv, cwd=self._empty_folder(), env=env, input=b"", capture_output=True, check=False
        )
        return result.returncode, result.stdout

    def under_qemu(self, isa, argv, **options):
        result = qemu(isa, argv, cwd=self._empty_folder(), **options)
        return result.returncode, result.stdout

    def record(self, expected, argv, **options):
        """Record `argv`, which must give the `expected` status and output."""
        assert expected[1], "the reference run printed nothing"
        path = self.folder.with_name(f"run{next(self._numbers)}.duckdb")
        run = record(path, argv, cwd=self._empty_folder(), **options)
        assert (run.status, run.stdout) == expected, run.stderr.decode(errors="replace")
        return run

    def check(self, expected, argv, calls=True, **options):
        """As `record`, but with no recorder, which would take most of the time."""
        assert expected[1], "the reference run printed nothing"
        run = emulate(argv, cwd=self._empty_folder(), calls=calls, **options)
        assert (run.status, run.stdout) == expected, run.explain()
        return run

    def check_twice(self, *arguments, **options):
        """As `check`, for a program of several threads, which must count the same both times."""
        runs = [self.check(*arguments, **options) for _ in range(2)]
        first, second = (run.counts for run in runs)
        assert len({tid for tid, _ in first}) > 1
        assert counts.differences(first, second) == []


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)
