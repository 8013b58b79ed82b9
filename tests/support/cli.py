"""Runs the real `blockwatt` command in a process of its own."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

BLOCKWATT = [sys.executable, "-P", "-m", "blockwatt"]


def blockwatt(*arguments, stdin=b"", **options):
    """Run one command; return a CompletedProcess, in bytes."""
    command = [*BLOCKWATT, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, check=False, **options)


def blockwatt_json(*arguments):
    result = blockwatt(*arguments, "--format", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@dataclass(frozen=True)
class Recorded:
    path: Path
    status: int
    stdout: bytes
    #: The guest's and Blockwatt's own.
    stderr: bytes

    def report(self, by="process", *options):
        """All of `blockwatt report`: totals, rows and notes."""
        return blockwatt_json("report", self.path, "--by", by, "--top", 0, *options)

    def sql(self, query):
        """The rows of `blockwatt sql`, as dicts."""
        return blockwatt_json("sql", self.path, query)["rows"]


def record(path, argv, *options, sysroot=None, env=None, stdin=b"", cwd=None):
    """`blockwatt record -o path OPTIONS -- ARGV`, where `env` is added for the guest."""
    flags = ["--sysroot", sysroot] if sysroot else []
    flags += [f"--env={name}={value}" for name, value in (env or {}).items()]
    result = blockwatt("record", "-o", path, *flags, *options, "--", *argv, stdin=stdin, cwd=cwd)
    return Recorded(Path(path), result.returncode, result.stdout, result.stderr)


def record_with(path, argv, **guest_options):
    """As `record`, with GuestOptions that the command line does not offer."""
    script = Path(__file__).with_name("record_main.py")
    request = json.dumps([str(path), list(map(str, argv)), guest_options])
    command = [sys.executable, "-P", script, request]
    result = subprocess.run(command, input=b"", capture_output=True, check=False)
    return Recorded(Path(path), result.returncode, result.stdout, result.stderr)
