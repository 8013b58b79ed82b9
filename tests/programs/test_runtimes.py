"""Runtimes that schedule, collect and compile for themselves."""

from itertools import product
from pathlib import Path

import pytest
from support import build_go, build_java, debian_root, tool
from support.sweep import mostly_swept

GUESTS = Path(__file__).with_name("guests")


@pytest.mark.parametrize("isa", ["arm", "aarch64", "x86_64"])
def test_go_with_goroutines(isa, trial):
    argv = [build_go(GUESTS / "goroutines.go", isa)]
    trial.check_twice(trial.under_qemu(isa, argv), argv, cpus=2)


def java(isa, trial, *flags):
    """What the host's own Java gives, and the guest's command."""
    arguments = [*flags, "-Xmx16m", "-cp", build_java(GUESTS / "Workers.java"), "Workers"]
    expected = trial.natively([tool("java"), *arguments])
    return expected, [debian_root(isa) / "usr/bin/java", *arguments]


VMS = [*product(["arm", "aarch64"], ["-Xint", "-Xmixed"], ["Serial", "G1"])]
USUAL = ("arm", "-Xmixed", "Serial"), ("arm", "-Xint", "G1"), ("aarch64", "-Xmixed", "G1")


@pytest.mark.parametrize(("isa", "mode", "collector"), mostly_swept(VMS, *USUAL))
def test_openjdk(isa, mode, collector, trial):
    check = trial.check_twice if (mode, collector) == ("-Xmixed", "G1") else trial.check
    check(*java(isa, trial, mode, f"-XX:+Use{collector}GC"), sysroot=debian_root(isa))
