"""Guests take the page faults that Linux would, which are not the emulator's own."""

import platform
import subprocess
from pathlib import Path

import pytest
from support import ISAS, build
from support.alone import emulate

GUEST = Path(__file__).with_name("guests") / "faults.c"
#: A fault for each page, or for each 16 of a file that is read.
ON_LINUX = {
    "first stores": 100,
    "second stores": 0,
    "first loads": 50,
    "stores after loads": 50,
    "stores after mprotect": 0,
    "stores after madvise": 30,
    "stores after mremap": 0,
    "stores after MAP_POPULATE": 0,
    "loads from a file": 16,
    "loads from a short mapping": 3,
    "private stores to a file": 40,
    "stores to shared memory": 32,
    "read into new pages": 10,
    "write from new pages": 8,
    "child's loads": 0,
    "child's stores": 60,
    "child's loads from the file": 16,
    "child's loads from shared memory": 2,
    "parent's stores after a fork": 100,
    "parent's loads from the file": 0,
}


@pytest.fixture
def file(tmp_path):
    # A page at a time, or the host may cache it in larger pieces and map those whole.
    with open(tmp_path / "file", "wb", buffering=0) as out:
        for _ in range(256):
            out.write(bytes(4096))
    return tmp_path / "file"


def faults(output):
    pairs = (line.split(": ") for line in output.decode().splitlines())
    return {what: int(count) for what, count in pairs}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the host's pages may be larger")
def test_the_expected_counts_are_those_of_the_host(file):
    native = faults(subprocess.check_output([build(GUEST, "x86_64"), file]))
    # The host may swap a page out or move it, and a newer kernel may map more at once.
    assert native == {what: pytest.approx(count, abs=2) for what, count in ON_LINUX.items()}


@pytest.mark.parametrize("isa", ISAS)
def test_each_way_to_touch_memory_faults_as_on_linux(isa, file):
    assert faults(emulate([build(GUEST, isa), file]).stdout) == ON_LINUX


def test_neither_tracing_nor_the_emulators_tlb_changes_them(file):
    run = emulate([build(GUEST, "arm"), file], tracing=False, flush_tlb=True, time_slice=500)
    assert faults(run.stdout) == ON_LINUX
