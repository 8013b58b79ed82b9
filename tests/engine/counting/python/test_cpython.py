"""CPython's frames, against cProfile's counts of the same calls."""

import ast
import functools
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from struct import iter_unpack

import pytest
from support import ISAS, build, debian_root, qemu, tool
from support.alone import emulate
from support.compile import run_tool

from blockwatt.engine import protocol
from blockwatt.engine.symbols.cpython import LAYOUTS

GUEST = Path(__file__).parent / "guests/calls.py"
FLAGS = ("-I", "-S", "-B")
OTHERS = [os.path.realpath(sys.executable)]
OTHERS += filter(None, os.environ.get("BLOCKWATT_TEST_PYTHONS", "").split(":"))

#: Has what is looked for in a CPython, and nothing else.
LOOKALIKE = """
#include <sys/mman.h>
const unsigned long Py_Version = VERSION;
long PyCode_Type[5] = {[4] = CODE_BYTES};
int FURTHER;
__attribute__((noipa)) void _PyEval_EvalFrameDefault(void *thread, void *frame, int thrown) {
    __asm__(".rept %c0\\nnop\\n.endr" : : "i"(LOOP_BYTES));
#ifdef JIT
    char *code = mmap(0, 1, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *code = 0xc3;
    ((void (*)(void))code)();
    FURTHER = 1;
#endif
}
int main(void) { _PyEval_EvalFrameDefault(&FURTHER, (void *)8, 1); }
"""


def lookalike(**change):
    macros = {"VERSION": 0x030D05F0, "CODE_BYTES": LAYOUTS["3.13", 64].bytecode, "LOOP_BYTES": 9000}
    flags = [f"-D{name}={value}" for name, value in (macros | change).items()]
    return build(LOOKALIKE, "x86_64", ["-O2", "-static", *flags])


def profiled(output):
    """Calls by name, file and line."""
    calls = Counter()
    for line in output.decode().splitlines():
        *function, count = ast.literal_eval(line)
        calls[tuple(function)] += count
    return calls


@functools.cache
def profiled_on_debian():
    root = debian_root("x86_64")
    argv = [root / "usr/bin/python3.11", *FLAGS, GUEST, "profile"]
    return profiled(qemu("x86_64", argv, sysroot=root).stdout)


@functools.cache
def on_debian(isa, **options):
    argv = ["/usr/bin/python3.11", *FLAGS, GUEST]
    return emulate(argv, sysroot=debian_root(isa), **{"calls": True, **options})


class Calls:
    def __init__(self, run):
        assert (run.status, run.notes) == (0, []), run.explain()
        self.functions = {
            block.block_id: (*block.code.decode().split("\0"), block.offset)
            for block in run.blocks
            if block.mode == "interpreted"
        }
        rows = b"".join(message.rows for message in run.of(protocol.Contexts))
        self._contexts = list(iter_unpack("<4xII", rows))
        rows = b"".join(message.calls for message in run.of(protocol.Calls))
        self._calls = [row for row in iter_unpack("<5IQ", rows) if row[3] in self.functions]

    def of(self, wanted):
        calls = Counter()
        for _, _, _, callee, _, count in self._calls:
            calls[self.functions[callee]] += count
        return {function: calls[function] for function in wanted}

    def paths_to(self, name):
        """Calls by thread and Python's frames."""
        paths = Counter()
        for tid, _, _, callee, context, count in self._calls:
            if self.functions[callee][0] == name:
                paths[tid, *self._above(context)] += count
        return paths

    def _above(self, context):
        if context == protocol.NO_ID:
            return ()
        parent, entry = self._contexts[context]
        return self._above(parent) + self.functions.get(entry, ())[:1]


def check(run, expected):
    assert len(expected) > 40
    calls = Calls(run)
    assert calls.of(expected) == expected
    assert list(calls.paths_to("interrupted").values()) == [3000]
    paths = calls.paths_to("shared")
    assert sorted((*path[1:], count) for path, count in paths.items()) == [
        ("<module>", "spread", "in_child", "shared", 70),
        ("in_thread", "shared", 1500),
        ("in_thread", "shared", 1500),
    ]
    # The frames that an exception has passed are gone, and so is a generator that has yielded.
    assert {path[3:] for path in calls.paths_to("Point.__exit__")} == {
        ("objects", "Point.__exit__")
    }
    assert {path[3:] for path in calls.paths_to("numbers")} == {
        ("generators", "numbers"),
        ("generators", "delegate", "numbers"),
    }


@pytest.mark.parametrize("isa", ISAS)
def test_debians_calls_equal_cprofiles(isa):
    check(on_debian(isa), profiled_on_debian())


@pytest.mark.parametrize("python", OTHERS)
def test_another_builds_calls_equal_cprofiles(python):
    native = subprocess.run([python, *FLAGS, GUEST, "profile"], capture_output=True, check=True)
    check(emulate([python, *FLAGS, GUEST], calls=True), profiled(native.stdout))


def test_the_guest_executes_the_same_and_a_window_opens_with_the_whole_stack():
    whole = on_debian("x86_64").of(protocol.Status)[-1].instructions
    assert on_debian("x86_64", calls=False).of(protocol.Status)[-1].instructions == whole
    part = on_debian(
        "x86_64", tracing=False, trace_from=("Point.__lt__",), trace_until=("callbacks",)
    )
    assert part.of(protocol.Status)[-1].instructions == whole
    calls = Calls(part)
    compared = {key: n for key, n in profiled_on_debian().items() if key[0] == "Point.__lt__"}
    assert calls.of(compared) == compared
    assert {path[1:] for path in calls.paths_to("Point.x")} == {
        ("<module>", "main", "objects", "Point.__lt__", "Point.x")
    }


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, None),
        ({"Py_Version": "other"}, "a CPython older than 3.11"),
        ({"VERSION": 0x031E00F0}, "CPython 3.30, which is not known"),
        ({"VERSION": 0x030D00B2}, "an alpha or beta of CPython 3.13"),
        ({"FURTHER": "_Py_DecRefShared"}, "a free-threaded CPython 3.13"),
        ({"CODE_BYTES": 216}, "a build of CPython 3.13 with objects of other sizes"),
        ({"LOOP_BYTES": 100}, "a CPython 3.13 with the tail-calling interpreter"),
    ],
)
def test_what_is_not_known_gets_a_note_and_no_names(change, reason):
    """With no change it is taken for CPython, but its frame cannot be read."""
    program = lookalike(**change)
    run = emulate([program], calls=True)
    note = f"Python functions are not named, since {program} is {reason}"
    assert (run.status, run.notes) == (0, [note] if reason else [])
    assert not [block for block in run.blocks if block.mode == "interpreted"]


def test_the_jit_gets_a_note():
    (note,) = emulate([lookalike(JIT=1)], calls=True).notes
    assert note.startswith("CPython's JIT ran")


def test_a_static_programs_c_library_is_no_part_of_the_interpreter():
    program = lookalike()
    ((_, start, end),) = emulate([program], calls=True).of(protocol.Interpreter)
    listing = run_tool([tool("x86_64-linux-gnu-objdump"), "-dF", program])
    offsets = dict(re.findall(r"<(\w+)> \(File Offset: (\w+)\):", listing))
    assert start <= int(offsets["_PyEval_EvalFrameDefault"], 0) < end <= int(offsets["exit"], 0)
