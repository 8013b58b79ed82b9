"""The probes refuse a library that is not as they expect, and an ISA that they do not know whole.

Changing what the probes expect stands in for a library that has changed.
"""

import re
import subprocess
import sys

import pytest
from support import FREESTANDING, blockwatt, build
from support.probes import REBUILT, edited, sources, use_probes

from blockwatt.base.isas import ISAS

START = """
import sys
from blockwatt.base.errors import BlockwattError
from blockwatt.engine.cpu.isas import machine_for
from blockwatt.engine.options import GuestOptions

options = GuestOptions(("guest",), None, cache=sys.argv[2], geometries=({},))
machine = machine_for(sys.argv[1])
exec(sys.argv[3])
try:
    machine(options, 1024, 1024, lambda instructions: 0)
    print("started")
except BlockwattError as error:
    print(error)
"""
#: As in Unicorn 2.0.
WITHOUT_BINDING = """
import sys, unicorn
sys.modules["unicorn.unicorn_py3.unicorn"] = None
"""
GUEST = "void _start(void) { __builtin_trap(); }"

TABLE, BLOCK = "unicorn/isa_table.c", "unicorn/translation.c"
TRANSLATION, STATUS = "the layout of a translation", "the layout of float_status"
PAGES = "how it asks for a page"
#: The ISA that shows it, the file, the text and its replacement, and what the refusal names.
MUTATIONS = [
    ("arm", "unicorn/library.h", '"2.1.4"', '"2.1.5"', "it is version 2.1.4"),
    ("arm", "unicorn/emit.c", '"tcg_emit_op"', '"tcg_emit_it"', "it lacks tcg_emit_it_arm"),
    ("arm", "unicorn/emit.h", "st_i32, 16", "st_i32, 15", "operation 15 is not st_i32"),
    ("x86_64", "unicorn/emit.h", "st_i64, 77", "st_i64, 76", "operation 76 is not st_i64"),
    ("x86_64", "unicorn/emit.h", "ld_i64, 73", "ld_i64, 99999999", "is not ld_i64"),
    ("arm", "unicorn/emit.c", "*constraints, *order", "*constraints", "is not call"),
    ("arm", "unicorn/emit.c", "outputs, inputs", "inputs, outputs", "table of operations"),
    ("arm", "unicorn/emit.c", "? OP_st_i32", "? OP_st_i64", "an access's address"),
    ("x86_64", "unicorn/emit.c", ": OP_st_i64", ": OP_st_i32", "an access's address"),
    ("arm", "unicorn/emit.c", "SIZE_BITS 3", "SIZE_BITS 1", "sizes of loads and stores"),
    ("x86_64", "unicorn/emit.c", "SIZE_BITS 3", "SIZE_BITS 7", "sizes of loads and stores"),
    ("arm", "unicorn/emit.c", "inputs : 4, results", "results : 4, inputs", "layout of a call"),
    ("arm", "unicorn/emit.c", "*pass_data[2]", "*pass_data[1]", "layout of a variable"),
    ("arm", "unicorn/site.c", "ending, instructions", "instructions, ending", "the progress"),
    ("arm", "unicorn/translator.c", "bool to_delete;", "long to_delete;", "layout of a hook"),
    ("arm", "unicorn/translator.c", "begin, end;", "end, begin;", "layout of a hook"),
    ("arm", "unicorn/translator.c", "*callback, *user_data", "*user_data, *callback", "a hook"),
    ("arm", "unicorn/isa.h", "INSTRUCTIONS 512", "INSTRUCTIONS 256", "the length of a block"),
    ("i386", "unicorn/common.h", "PAGE_BITS 12", "PAGE_BITS 13", "the size of a page"),
    ("arm", BLOCK, "Address pc, cs_base", "Address cs_base, pc", TRANSLATION),
    ("x86_64", BLOCK, "uint32_t flags;", "uint64_t flags;", TRANSLATION),
    ("arm", BLOCK, "size, instructions;", "instructions, size;", "extent of a translation"),
    ("x86_64", BLOCK, "compile_flags, trace_state;", "compile_flags[3];", TRANSLATION),
    ("arm", BLOCK, "size_t host_size;", "size_t other, host_size;", "a translation"),
    ("arm", TABLE, "address_bits = 32", "address_bits = 64", "a translation"),
    ("aarch64", TABLE, "address_bits = 64", "address_bits = 32", "a translation"),
    ("arm", TABLE, "start_words = 3", "start_words = 2", "a translation's instructions"),
    ("i386", TABLE, "start_words = 2", "start_words = 3", "a translation's instructions"),
    ("arm", TABLE, "register_bits = 32", "register_bits = 64", "the width of a register"),
    ("aarch64", TABLE, "register_bits = 64", "register_bits = 32", "the width of a register"),
    ("mipsel", TABLE, '"_mipsel"', '"_mips"', "cannot use"),
    ("aarch64", TABLE, "= aarch64_branch", "= x86_branch", "the state of an instruction"),
    ("arm", "unicorn/branches.c", "FLAG 0x100", "FLAG 0x200", "the mode of a translation"),
    ("arm", "unicorn/quirks.c", "THUMB_BIT 5", "THUMB_BIT 9", "a translation"),
    ("arm", "unicorn/registers.c", "(where) != mark", "(where) != ~mark", "place of a register"),
    ("arm", "memory/fill.c", "LOAD = 0, ACCESS_STORE = 1", "LOAD = 1, ACCESS_STORE = 0", PAGES),
    ("arm", "memory/fill.c", "1, ACCESS_FETCH = 2", "2, ACCESS_FETCH = 1", PAGES),
    ("arm", "memory/pages.c", "(lib.uc, physical, physical + part)", "(lib.uc, 0, 1)", "when it"),
    ("arm", "unicorn/floats.c", "tininess, rounding", "rounding, tininess", STATUS),
    ("arm", "unicorn/floats.c", "uint8_t flags;", "uint8_t other, flags;", STATUS),
    ("arm", "unicorn/floats.c", "results, flushes_inputs", "inputs, flushes_results", STATUS),
    ("arm", "unicorn/floats.c", "NEAREST = 0", "NEAREST = 2", STATUS),
    ("arm", "unicorn/floats.c", "NEAREST = 0", "NEAREST = 4", STATUS),
    ("arm", "unicorn/floats.c", "INEXACT = 32", "INEXACT = 16", STATUS),
]
#: The same for what Python looks for in a saved context.
PYTHON_MUTATIONS = [
    ("arm", "import blockwatt.engine.cpu.machine as m; m.BOOT_WORD += 8", "load-exclusive"),
    ("mipsel", "import blockwatt.engine.cpu.isas.mips as m; m._MIPS16 = 3", "a branch"),
    ("aarch64", "machine.exceptions = {}", "failed to start the processor"),
]


def start(isa, cache="sampled", change=""):
    command = [sys.executable, "-c", START, isa, cache, change]
    result = subprocess.run(command, capture_output=True, timeout=60, check=False)
    assert (result.returncode, result.stderr.replace(REBUILT, b"")) == (0, b"")
    return result.stdout.decode().strip()


def row_of(isa):
    return re.search(rf'\.name = "{isa}",.*?\n    }}', sources()[TABLE], re.DOTALL)[0]


@pytest.mark.parametrize("cache", ["off", "sampled"])
@pytest.mark.parametrize("isa", ISAS)
def test_every_isa_attaches(isa, cache):
    assert start(isa, cache) == "started"


@pytest.mark.parametrize(("isa", "name", "old", "new", "reason"), MUTATIONS)
def test_a_wrong_constant_is_refused(isa, name, old, new, reason, monkeypatch, tmp_path):
    use_probes(monkeypatch, tmp_path, edited(name, old, new))
    message = start(isa)
    assert message.startswith("cannot use the Unicorn in ")
    assert reason in message


@pytest.mark.parametrize(("isa", "change", "reason"), PYTHON_MUTATIONS)
def test_a_processor_that_starts_wrongly_is_refused(isa, change, reason):
    assert reason in start(isa, change=change)


def test_an_older_binding_is_refused(monkeypatch, tmp_path):
    program = build(GUEST, "arm", FREESTANDING)
    (tmp_path / "sitecustomize.py").write_text(WITHOUT_BINDING)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = blockwatt("record", "-o", tmp_path / "run.duckdb", "--", program)
    assert result.returncode
    assert b"binding is of another version; install the wheel of unicorn 2.1.4" in result.stderr


def test_an_isa_without_a_row_is_refused():
    assert start("arm", change="machine.isa = 'sparc'") == "the probes have no row for sparc"


@pytest.mark.parametrize("field", re.findall(r"^ {8}\.(\w+) =", row_of("mipsel"), re.MULTILINE)[1:])
def test_a_row_with_a_hole_is_refused(field, monkeypatch, tmp_path):
    row = row_of("mipsel")
    use_probes(monkeypatch, tmp_path, edited(TABLE, row, re.sub(rf" \.{field} = .*", "", row)))
    assert start("mipsel") == f"the probes' row for mipsel lacks `{field}`"


def test_the_refusal_reaches_the_user(monkeypatch, tmp_path):
    program = build(GUEST, "arm", FREESTANDING)
    use_probes(monkeypatch, tmp_path, edited("unicorn/emit.h", "st_i32, 16", "st_i32, 15"))
    result = blockwatt("record", "-o", tmp_path / "run.duckdb", "--", program)
    assert result.returncode
    assert b"its operation 15 is not st_i32; install the wheel of unicorn 2.1.4" in result.stderr
    assert b"Traceback" not in result.stderr
