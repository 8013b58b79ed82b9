"""What only x86 has. The instruction sweep has most of its faults and signals."""

import platform
import subprocess
from pathlib import Path

import pytest
from support import build, record
from support.alone import emulate

SUBJECT = Path(__file__).with_name("subjects") / "x86.c"
by_isa = pytest.mark.parametrize("isa", ["i386", "x86_64"])


def subject(isa):
    return build(SUBJECT, isa, ("-O1", "-static", "-no-pie"))


@by_isa
def test_linux_itself_passes(isa):
    if platform.machine() != "x86_64":
        pytest.skip("the reference is an x86-64 host")
    arguments = ["vsyscall"] if "[vsyscall]" in Path("/proc/self/maps").read_text() else []
    result = subprocess.run([subject(isa), *arguments], capture_output=True, check=False)
    assert (result.stdout.decode(), result.returncode) == ("ok\n", 0)


@by_isa
def test_the_guests_own_checks(isa):
    run = emulate([subject(isa), "vsyscall"])
    assert (run.stdout.decode(), run.status, run.notes) == ("ok\n", 0, [])


def test_a_guest_finds_the_devices_caches_and_can_try_a_hidden_instruction(tmp_path):
    argv = [subject("x86_64"), "describe"]
    run = record(tmp_path / "run.duckdb", argv, "--device", "atom-silvermont")
    sizes = [f"L1 {24 << 10}", f"L1 {32 << 10}", f"L2 {1 << 20}"]
    assert run.stdout.decode().splitlines() == ["rdrand no", *sizes]
    assert b"`rdrand eax` at 0x" in run.stderr
