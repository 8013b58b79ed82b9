"""Each instruction's count equals that of qemu-user with count.c."""

import re
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from support import FREESTANDING, TOOLS, build, counts, oracle, record, record_with

GUESTS = Path(__file__).with_name("guests")

# name: (ISA, flags, more flags without libc)
TARGETS = {
    "a32": ("arm", ["-marm"], []),
    "thumb": ("arm", ["-mthumb"], []),
    "aarch64": ("aarch64", [], ["-mno-outline-atomics"]),
    "mipsel": ("mipsel", [], ["-mno-abicalls", "-fno-pic", "-G0"]),
    "i386": ("i386", [], []),
    "x86_64": ("x86_64", [], []),
}

BARE_GUESTS = {
    "kernels": list(TARGETS),
    "long_blocks": list(TARGETS),
    "atomics": list(TARGETS),
    "it_first_touch": ["thumb"],
    "it_split": ["thumb"],
    "delay_first_touch": ["mipsel"],
    "delay_split": ["mipsel"],
    "rep": ["i386", "x86_64"],
}


def preempted(path, argv):
    return record_with(path, argv, time_slice=7, flush_tlb=True)


@pytest.mark.parametrize("recorder", [record, preempted])
@pytest.mark.parametrize(
    ("guest", "target"), [(guest, t) for guest, targets in BARE_GUESTS.items() for t in targets]
)
def test_every_count_of_a_guest_without_libc(guest, target, recorder, tmp_path):
    isa, flags, bare_flags = TARGETS[target]
    program = build(GUESTS / f"{guest}.c", isa, [*FREESTANDING, *flags, *bare_flags])
    expected = oracle(isa, [program])
    assert expected.status == 0

    run = recorder(tmp_path / "run.duckdb", [program])

    assert (run.status, run.stdout) == (0, expected.stdout), run.stderr
    assert counts.differences(counts.by_address(run), expected.counts) == []
    assert counts.executed(run) == expected.instructions


@pytest.mark.parametrize("isa", ["i386", "x86_64"])
def test_the_oracle_counts_an_instruction_across_pages_once(isa):
    program = build(GUESTS / "long_blocks.c", isa, FREESTANDING)
    # Its 5,000 instructions in a row run ten times, and nothing runs more often.
    assert max(oracle(isa, [program]).counts.values()) == 10


def own_counts(program, stderr, by_address):
    """The counts within functions called own_*, by their address in the file."""
    with open(program, "rb") as file:
        symbols = ELFFile(file).get_section_by_name(".symtab").iter_symbols()
        own = {s.name: (s["st_value"], s["st_size"]) for s in symbols if s.name.startswith("own_")}
    base = int(re.search(rb"own_main=(\w+)", stderr)[1], 16) - own["own_main"][0]
    # Bit 0 of an ARM symbol says Thumb. Elsewhere functions are aligned.
    addresses = [(start & ~1) + i for start, size in own.values() for i in range(size)]
    return {pc: by_address[base + pc] for pc in addresses if base + pc in by_address}


@pytest.mark.parametrize(
    ("linking", "recorder"), [("-static", record), ("-static", preempted), ("-pie", record)]
)
@pytest.mark.parametrize("target", TARGETS)
def test_counts_of_a_programs_own_functions(target, linking, recorder, tmp_path):
    isa, flags, _ = TARGETS[target]
    program = build(GUESTS / "with_libc.c", isa, ["-O2", "-fPIE", linking, *flags])
    # Blockwatt has to find the cross toolchain's libraries by itself.
    expected = oracle(isa, [program], sysroot=f"/usr/{TOOLS[isa].gcc.removesuffix('-gcc')}")
    theirs = own_counts(program, expected.stderr, expected.counts)
    assert sum(theirs.values()) > 50_000

    run = recorder(tmp_path / "run.duckdb", [program])

    assert (run.status, run.stdout) == (3, expected.stdout), run.stderr
    assert counts.differences(own_counts(program, run.stderr, counts.by_address(run)), theirs) == []
