"""Encodings come from GNU as, and expected classes from the architecture manuals."""

import random
import struct

import capstone
import pytest
from capstone import arm_const

from blockwatt.base.isas import MODE_LABELS
from blockwatt.costs.isa import class_of, feature_of
from blockwatt.costs.isa.decode import decode
from blockwatt.costs.isa.forms import parse_form

#: Mode, bytes, form without its mode, class, feature.
KNOWN = [
    ("a32", "feffffea", "b", "branch", None),
    ("a32", "feffff0a", "beq", "conditional branch", None),
    ("a32", "feffff9a", "bls", "conditional branch", None),
    ("a32", "feffff0b", "bl", "call", None),
    ("a32", "1080bde8", "pop pc", "return", None),
    ("a32", "3000bde8", "pop", "load multiple", None),
    ("a32", "1eff2f01", "bx lr", "return", None),
    ("a32", "13ff2fe1", "bx", "indirect branch", None),
    ("a32", "0ef0a0e1", "mov pc lr", "return", None),
    ("a32", "00f18fe0", "add pc", "indirect branch", None),
    ("a32", "00009fe5", "ldr", "load", None),
    ("a32", "00f08de5", "str", "store", None),
    ("a32", "02009110", "add", "integer", None),
    ("a32", "020181e0", "add shifted", "shifted integer", None),
    ("a32", "010030e1", "teq", "integer", None),
    ("a32", "913260e0", "mls", "multiply", None),
    ("a32", "11f210e7", "sdiv", "divide", "idiva"),
    ("a32", "020b31ee", "vadd f64", "float", "vfp"),
    ("a32", "810a30ee", "vadd f32", "float", "vfp"),
    ("a32", "020d01f2", "vadd vector", "vector", "neon"),
    ("a32", "020ba1ee", "vfma f64", "float multiply", "vfpv4"),
    ("a32", "020ea1f2", "vmull p64", "crypto", "pmull"),
    ("thumb", "fed0", "beq", "conditional branch", None),
    ("thumb", "10bd", "pop pc", "return", None),
    ("thumb", "5df804fb", "ldr pc stack", "return", None),
    ("thumb", "0120", "mov", "integer", None),
    ("thumb", "4800", "lsl", "integer", None),
    ("thumb", "14bf", "it", "nop", None),
    ("thumb", "dfe800f0", "tbb", "indirect branch", None),
    ("thumb", "91fbf2f0", "sdiv", "divide", "idivt"),
    ("a64", "2000028b", "add", "integer", None),
    ("a64", "2008028b", "add shifted", "shifted integer", None),
    ("a64", "20044091", "add", "integer", None),
    ("a64", "2084a24e", "add vector", "vector", "asimd"),
    ("a64", "2028621e", "fadd f64", "float", "fp"),
    ("a64", "2018621e", "fdiv f64", "double divide", "fp"),
    ("a64", "200000f9", "str", "store", None),
    ("a64", "2000c03d", "ldr fp", "load", "fp"),
    ("a64", "2008c29a", "udiv 64", "long divide", None),
    ("a64", "00000054", "b.eq", "conditional branch", None),
    ("a64", "410020b8", "ldadd", "atomic", "atomics"),
    ("a64", "2048284e", "aese vector", "crypto", "aes"),
    ("a64", "3f2303d5", "paciasp", "nop", None),
    ("mips32", "0004000c", "jal", "call", None),
    ("mips32", "0800e003", "jr ra", "return", None),
    ("mips32", "08002003", "jr", "indirect branch", None),
    ("mips32", "00001004", "bltzal zero", "integer", None),
    ("mips32", "0000828c", "lw", "load", None),
    ("mips32", "000080f4", "sdc1", "store", "fpu"),
    ("mips32", "03102446", "div.d", "double divide", "fpu"),
    ("mips32", "31652c46", "c.un.d", "float", "fpu"),
    ("x86", "89d8", "mov", "integer", None),
    ("x86", "8b03", "mov load", "load", None),
    ("x86", "8903", "mov store", "store", None),
    ("x86", "65a114000000", "mov load", "load", None),
    ("x86", "8d4304", "lea", "integer", None),
    ("x86", "0303", "add load", "load and operate", None),
    ("x86", "0103", "add update", "read modify write", None),
    ("x86", "3903", "cmp load", "load and operate", None),
    ("x86", "dd1b", "fstp store", "store", None),
    ("x86", "0ffcc1", "paddb mmx", "vector", "mmx"),
    ("x86", "f3a5", "movsd rep", "string", None),
    ("x86_64", "f20f1003", "movsd load", "load", "sse2"),
    ("x86_64", "0f1103", "movups store", "store", "sse"),
    ("x86_64", "f20f58c1", "addsd", "float", "sse2"),
    ("x86_64", "660f58c1", "addpd", "vector", "sse2"),
    ("x86_64", "660f3800c1", "pshufb", "vector", "ssse3"),
    ("x86_64", "f3480fb8c3", "popcnt", "integer", "popcnt"),
    ("x86_64", "c5fdfcc1", "vpaddb", "vector", "avx"),
    ("x86_64", "f00fb10b", "cmpxchg lock", "atomic", None),
    ("x86_64", "48f7f3", "div 64", "long divide", None),
    ("x86_64", "41f7f0", "div", "divide", None),
    ("x86_64", "3effe0", "jmp register", "indirect branch", None),
    ("x86_64", "f3c3", "ret", "return", None),
]


def texts(mode, code, **options):
    return [i.text for i in decode(mode, bytes.fromhex(code), 0x1000, **options)]


@pytest.mark.parametrize(("mode", "code", "words", "kind", "feature"), KNOWN)
def test_forms_keep_their_names_classes_and_features(mode, code, words, kind, feature):
    [instruction] = decode(mode, bytes.fromhex(code), 0x1000)
    assert instruction.form == f"{words} ({MODE_LABELS[mode]})"
    assert (class_of(instruction.form), feature_of(instruction.form)) == (kind, feature)


def test_arm_and_thumb_forms_differ():
    forms = [
        decode(m, bytes.fromhex(c), 0)[0].form for m, c in [("a32", "feffff0a"), ("thumb", "fed0")]
    ]
    assert forms == ["beq (ARM)", "beq (Thumb)"]


def test_branch_targets_follow_the_pc():
    code = bytes.fromhex("04000014")
    assert [decode("a64", code, pc)[0].text for pc in (0x1000, 0x2000)] == [
        "b #0x1010",
        "b #0x2010",
    ]


def test_a_block_that_begins_inside_an_it_block_shows_conditions():
    assert texts("thumb", "012000200220", it_state=0x0C) == [
        "moveq r0, #1",
        "movne r0, #0",
        "movs r0, #2",
    ]


def test_an_open_it_block_does_not_leak_into_the_next_block():
    texts("thumb", "04bf")
    assert texts("thumb", "0120") == ["movs r0, #1"]


def test_decoding_resumes_after_undecodable_bytes_with_the_it_state():
    assert texts("thumb", "0cbfffffffff0020") == [
        "ite eq",
        "undecodable ff ff ff ff",
        "movne r0, #0",
    ]


def test_undecodable_x86_keeps_the_emulators_count():
    instructions = decode("x86_64", bytes.fromhex("900690c3"), 0, count=4)
    assert [i.form for i in instructions] == ["nop (x86-64)", *["undecodable (x86-64)"] * 3]
    assert class_of(instructions[1].form) == "undefined"


def test_mips_compares_name_their_flag():
    assert texts("mips32", "31652c463c110446") == [
        "c.un.d $fcc5, $f12, $f12",
        "c.lt.s $fcc1, $f2, $f4",
    ]


@pytest.mark.parametrize("mode", MODE_LABELS)
def test_any_bytes_are_covered_by_instructions_with_well_formed_names(mode):
    rng = random.Random(1)
    for _ in range(3000):
        code, end = rng.randbytes(rng.randrange(1, 40)), 0x1000
        for instruction in decode(mode, code, 0x1000, rng.randrange(256) if mode == "thumb" else 0):
            assert instruction.pc == end
            assert parse_form(instruction.form).name == instruction.form
            end += instruction.size
        assert end == 0x1000 + len(code)


def test_no_arm_condition_changes_a_form_or_eats_its_mnemonic():
    detailed = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_V8)
    detailed.detail = True
    rng, checked = random.Random(2), 0
    for _ in range(20_000):
        word, condition = rng.getrandbits(28), rng.randrange(14)
        always, conditional = (struct.pack("<I", c << 28 | word) for c in (14, condition))
        found = [next(detailed.disasm(code, 0), None) for code in (always, conditional)]
        if all(found) and found[0].id == found[1].id != arm_const.ARM_INS_B:
            form = decode("a32", always, 0)[0].form
            assert decode("a32", conditional, 0)[0].form == form
            bare = parse_form(form).mnemonic
            assert found[0].mnemonic.partition(".")[0] in (bare, f"{bare}s")
            checked += 1
    assert checked > 10_000
