"""A page table as the kernel uses it. Each script has a process to itself, as a machine needs."""

import subprocess
import sys

PREAMBLE = """
import pytest
from blockwatt.engine.cpu.isas import machine_for
from blockwatt.engine.cpu.memory import *
from blockwatt.engine.options import GuestOptions

machine = machine_for("arm")(GuestOptions(("guest",), None), 1024, 4, lambda instructions: 0)
table = PageTable(lambda address: table.populate(0x10000, 0x20000, READ | WRITE, 0))
"""


def run(script):
    command = [sys.executable, "-c", PREAMBLE + script]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_copy_shares_frames_until_it_is_written():
    run("""
assert frames_in_use() == 0
table.write(0x10FFF, b"ab", WRITE)
child = PageTable(lambda address: None)
table.copy_to(child)
assert frames_in_use() == 2
child.write(0x11000, b"c", WRITE)
assert (table.read(0x10FFF, 2, READ), child.read(0x10FFF, 2, READ)) == (b"ab", b"ac")
assert frames_in_use() == 3
""")


def test_an_access_ends_where_the_permission_does():
    run("""
assert table.accessible_length(0x1FFF0, 2**64 - 1, READ) == 16
table.protect(0x11000, 0x12000, READ)
assert table.accessible_length(0x10FF8, 100, WRITE) == 8
pytest.raises(OSError, table.write, 0x11000, b"a", WRITE)
pytest.raises(MemoryError, table.write, 0x12000, bytes(5 * PAGE_SIZE), WRITE)
""")


def test_a_closed_table_gives_its_frames_back_and_refuses_access():
    run("""
table.write(0x10000, b"a", WRITE)
table.activate()
table.close()
table.close()
assert frames_in_use() == 0
pytest.raises(OSError, table.read, 0x10000, 1, READ)
""")
