"""Guests that check the kernel themselves: Linux passes them, and so must every ISA here."""

import platform
import subprocess
from pathlib import Path

import pytest
from support import ISAS, build, qemu
from support.alone import emulate

from blockwatt.engine import protocol

GUESTS = Path(__file__).with_name("guests")
NAMES = sorted(path.stem for path in GUESTS.glob("*.c"))
by_isa = pytest.mark.parametrize("isa", ISAS)


def guest(name, isa):
    return build(GUESTS / f"{name}.c", isa)


def passing(name, isa, *arguments, **options):
    run = emulate([guest(name, isa), *arguments], **options)
    assert (run.stdout.decode(), run.status) == ("ok\n", 0), run.explain()
    return run


@pytest.mark.parametrize("name", NAMES)
def test_linux_itself_passes(name, tmp_path):
    argv = [guest(name, platform.machine())]
    result = subprocess.run(argv, cwd=tmp_path, input=b"", capture_output=True, check=False)
    assert (result.stdout.decode(), result.returncode) == ("ok\n", 0)


@by_isa
def test_qemu_passes_the_part_that_knows_registers(isa):
    result = qemu(isa, [guest("faults", isa), "instructions only"])
    assert (result.stdout.decode(), result.returncode) == ("ok\n", 0)


@by_isa
@pytest.mark.parametrize("name", NAMES)
def test_guest_passes(name, isa, tmp_path):
    notes = passing(name, isa, cwd=tmp_path).notes
    # MIPS has no instruction that is meant to be illegal.
    expected = ["`undecodable 3f 00 00 00`"] if (name, isa) == ("faults", "mipsel") else []
    assert [note.partition(" at 0x")[0] for note in notes] == expected


@by_isa
def test_atomics_hold_under_a_tiny_time_slice(isa):
    passing("atomics", isa, time_slice=23, flush_tlb=True)


@by_isa
def test_threads_count_the_same_twice_and_keep_their_names(isa):
    first, second = (passing("threads", isa, time_slice=997) for _ in range(2))
    assert first.counts == second.counts
    assert first.blocks == second.blocks
    (tid,) = {thread.tid for thread in first.of(protocol.Thread) if thread.name == "grinder"}
    assert tid != 100
    assert any(counted == tid for counted, _ in first.counts)


@by_isa
def test_rewritten_code_is_new_code_and_is_named_from_the_perf_map(isa):
    run = passing("jit", isa, "map")
    (named,) = run.of(protocol.JitSymbols)
    ((address, size, name),) = named.symbols
    assert (size, name) == (8, "Answer::give(int)")
    versions = [b for b in run.blocks if (b.image_id, b.pc) == (named.image_id, address)]
    assert [run.counts[100, block.block_id] for block in versions] == [11, 12, 13]
