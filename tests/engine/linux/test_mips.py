"""What only MIPS has. The instruction sweep has its faults and signals."""

from pathlib import Path

import pytest
from support import FREESTANDING, build, counts, oracle, record
from support.alone import emulate

SUBJECT = Path(__file__).with_name("subjects") / "mips.c"
LOOP = """
    .set noreorder
    .globl __start
__start:
    li $8, 50
1:  bal 2f
    {slot}
    addiu $8, -1
    bnez $8, 1b
    nop
    li $4, 0
    li $2, 4001
    syscall
2:  jr $31
    {slot}
"""


def assemble(text, *flags):
    return build(text, "mipsel", (*FREESTANDING, "-mno-abicalls", *flags), name="guest.S")


@pytest.mark.parametrize("flags", [("-static",), ("-mfp64",)])
def test_the_guests_own_checks(flags):
    run = emulate([build(SUBJECT, "mipsel", ("-O2", *flags))])
    assert (run.stdout.decode(), run.status, run.notes) == ("ok\n", 0, [])


@pytest.mark.parametrize("slot", ["lw $9, 1($29)", "rdhwr $9, $2"])
def test_what_the_kernel_carries_out_counts_as_one_instruction(slot, tmp_path):
    run = record(tmp_path / "run.duckdb", [assemble(LOOP.format(slot=slot))])
    plain = assemble(LOOP.format(slot="lw $9, 0($29)"))
    assert counts.by_address(run) == oracle("mipsel", [plain]).counts


def test_a_program_for_the_nans_of_2008_is_refused_by_name():
    run = emulate([assemble(LOOP.format(slot="nop"), "-mnan=2008")])
    assert "is built for MIPS with the NaNs of IEEE 754-2008" in run.failure


def test_a_jump_to_mips16_code_is_refused_by_name():
    run = emulate([assemble(".globl __start; __start: la $8, 1f + 1; jr $8; 1: .word 0xE8056A01")])
    assert run.status == 128 + 4 and run.notes[0].startswith("MIPS16 code at 0x")
