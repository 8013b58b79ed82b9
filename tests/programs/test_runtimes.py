"""Runtimes that schedule, collect and compile for themselves."""

from pathlib import Path

import pytest
from support import build_go, build_java, debian_root, tool

GUESTS = Path(__file__).with_name("guests")


@pytest.mark.parametrize("isa", ["arm", "aarch64", "x86_64"])
def test_go_with_goroutines(isa, trial):
    argv = [build_go(GUESTS / "goroutines.go", isa)]
    trial.check_twice(trial.under_qemu(isa, argv), argv, "--cpus", 2)


@pytest.mark.parametrize("collector", ["Serial", "G1"])
@pytest.mark.parametrize("mode", ["-Xint", "-Xmixed"])
@pytest.mark.parametrize("isa", ["arm", "aarch64"])
def test_openjdk(isa, mode, collector, trial):
    root = debian_root(isa)
    arguments = [mode, f"-XX:+Use{collector}GC", "-Xmx16m"]
    arguments += ["-cp", build_java(GUESTS / "Workers.java"), "Workers"]
    expected = trial.natively([tool("java"), *arguments])
    check = trial.check_twice if (mode, collector) == ("-Xmixed", "G1") else trial.check
    naming = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"]
    run = check(expected, [root / "usr/bin/java", *naming, *arguments], sysroot=root)
    names = " ".join(
        row["name"] for row in run.sql("SELECT name FROM _raw.symbols WHERE generated")
    )
    assert "Interpreter" in names
    assert ("Workers.work(int)" in names) == (mode == "-Xmixed")
