"""Runs guests under qemu-user, which counts their instructions independently of Unicorn."""

import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from support.compile import cached, run_tool
from support.isas import TOOLS
from support.needs import tool

_REPORT = re.compile(rb"oracle instructions=(\d+) blocks=\d+\n")


@dataclass(frozen=True)
class Counted:
    status: int
    stdout: bytes
    stderr: bytes
    instructions: int
    #: Executions by address. Exact for guests of one thread and one process.
    counts: Counter


def plugin():
    """The path of count.c, built for this machine."""
    source, gcc = Path(__file__).with_name("count.c"), tool("gcc")
    return cached(
        "count.so",
        [source.read_text()],
        lambda output: run_tool([gcc, "-O2", "-shared", "-fPIC", source, "-o", output]),
    )


def qemu_command(isa, argv, *, sysroot=None, plugin_options=None):
    """The command that runs `argv`, with count.c unless `plugin_options` is None."""
    command = [tool(TOOLS[isa].qemu), "-cpu", TOOLS[isa].cpu]
    if sysroot:
        command += ["-L", sysroot]
    if plugin_options is not None:
        command += ["-plugin", ",".join([str(plugin()), *plugin_options])]
    return [str(part) for part in (*command, *argv)]


def qemu(isa, argv, *, sysroot=None, env=None, stdin=b"", cwd=None, plugin_options=None):
    """Run `argv` with only `env` in its environment; return a CompletedProcess, in bytes.

    qemu-user does not follow `exec`, so this suits only guests that start no other program.
    """
    # qemu-user hands the environment on in reverse order.
    reverse = dict(reversed((env or {}).items()))
    command = qemu_command(isa, argv, sysroot=sysroot, plugin_options=plugin_options)
    return subprocess.run(
        command, input=stdin, env=reverse, cwd=cwd, capture_output=True, check=False
    )


def oracle(isa, argv, **options):
    """Run `argv` as `qemu` does, and count."""
    with tempfile.NamedTemporaryFile("r") as listing:
        result = qemu(isa, argv, plugin_options=[f"pcs={listing.name}"], **options)
        counts = Counter()
        for line in listing:
            address, count = line.split()
            counts[int(address, 16)] += int(count)
    total, stderr = split_report(result.stderr)
    return Counted(result.returncode, result.stdout, stderr, total, counts)


def split_report(stderr):
    """count.c's total of instructions, and the guest's own part of `stderr`."""
    totals = _REPORT.findall(stderr)
    assert totals, f"count.c did not report: {stderr[-500:]!r}"
    return int(totals[-1]), _REPORT.sub(b"", stderr)
