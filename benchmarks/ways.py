"""The ways of running a workload that the benchmark sets side by side."""

import sys
from pathlib import Path

from measure import whole_process
from support import BLOCKWATT, tool
from support.qemu_user import qemu_command

#: Python would otherwise hash, and so work, differently on each run under qemu-user.
GUEST_ENV = {"PYTHONHASHSEED": "0"}
RECORDINGS = {
    "counting": ["--no-calls", "--cache", "off"],
    "calls": ["--cache", "off"],
    "default": [],
    "exact": ["--cache", "exact"],
    "trace-off": ["--trace-off"],
    "all-off": ["--trace-off", "--no-calls", "--cache", "off"],
    "heap": ["--heap"],
}
CALLGRINDS = {"callgrind": [], "callgrind-sim": ["--cache-sim=yes", "--branch-sim=yes"]}
UNHOOKED = ["bare", "python-hook"]
WAYS = [*RECORDINGS, "tui", *UNHOOKED, *CALLGRINDS]


def run(way, isa, command, folder):
    argv = list(map(str, command.argv))
    if way == "qemu":
        whole = qemu_command(isa, argv, sysroot=command.sysroot, plugin_options=[])
        return whole_process(whole, folder, env=GUEST_ENV)
    if way in CALLGRINDS:
        return _callgrind(CALLGRINDS[way], argv, command.sysroot, folder)
    if way in UNHOOKED:
        script = Path(__file__).with_name("unhooked.py")
        return whole_process([sys.executable, script, way, command.sysroot or "", *argv], folder)
    path = folder / "run.duckdb"
    whole = [*BLOCKWATT, "record", "-o", path, *RECORDINGS["default" if way == "tui" else way]]
    whole += [f"--env={name}={value}" for name, value in GUEST_ENV.items()]
    whole += ["--sysroot", command.sysroot] if command.sysroot else []
    viewer = ([*BLOCKWATT, "open", path], path) if way == "tui" else None
    return whole_process([*whole, "--", *argv], folder, viewer=viewer)


def _callgrind(options, argv, sysroot, folder):
    """On the host's own loader and C library, which are Debian 12's as the root's are."""
    env = dict(GUEST_ENV)
    if sysroot:
        env["LD_LIBRARY_PATH"] = f"/lib/x86_64-linux-gnu:{sysroot}/usr/lib/x86_64-linux-gnu"
    return whole_process([tool("valgrind"), "--tool=callgrind", *options, *argv], folder, env=env)
