"""Symbols of real ELF files, against binutils, and of generated code."""

import hashlib
import os
import random
import re
import subprocess

import pytest
from support import ISAS, TOOLS, build, tool
from support.images import read_image

from blockwatt.engine.symbols.image import located
from blockwatt.engine.symbols.search import Build
from blockwatt.engine.symbols.table import JitTable, Symbol

LIBRARY = """
static __attribute__((noinline)) int hidden(int x) { return x * 77 + 1234567; }
int __impl(int x) { return hidden(x) + 1; }
int friendly(int) __attribute__((weak, alias("__impl")));
int last(int x) { return hidden(x) - 1; }
"""
SHARED = ("-O1", "-shared", "-fPIC", "-Wl,--build-id")
ASSEMBLY = """
.thumb
.globl _start
_start: nop
    nop
.type sized, %function
.thumb_func
sized: nop
inner: nop
    .word 5
    nop
.size sized, . - sized
    nop
tail: nop
"""


def binutils(isa, name, *arguments):
    program = tool(TOOLS[isa].gcc.removesuffix("gcc") + name)
    return subprocess.check_output([program, *arguments], text=True)


def file_offsets(isa, path):
    listing = binutils(isa, "objdump", "-dF", path)
    found = re.findall(r"^\w+ <(\S+)> \(File Offset: (\w+)\):", listing, re.MULTILINE)
    return {name: int(offset, 16) for name, offset in found}


@pytest.mark.parametrize("isa", ISAS)
def test_functions_are_found_by_file_offset(isa):
    path = build(LIBRARY, isa, SHARED)
    offsets, image = file_offsets(isa, path), read_image(str(path))
    for name in ("hidden", "last"):
        assert image.symbols.find(offsets[name] + 4)[:2] == (name, offsets[name])
        assert image.symbols.find(offsets[name])[:2] == (name, offsets[name])
    assert image.symbols.find(offsets.get("__impl") or offsets["friendly"]).name == "friendly"
    assert image.symbols.find(0) is None
    assert f"Build ID: {image.build.build_id}\n" in binutils(isa, "readelf", "-n", path)
    assert image.build.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


def test_stripped_code_is_not_taken_for_the_export_before_it(tmp_path):
    path = build(LIBRARY, "arm", SHARED)
    binutils("arm", "strip", path, "-o", tmp_path / "stripped")
    offsets, table = file_offsets("arm", path), read_image(str(tmp_path / "stripped")).symbols
    assert table.find(offsets["hidden"]) is None
    assert table.find(offsets["last"]).name == "last"


def test_labels_name_code_outside_functions_and_mapping_symbols_never_do():
    path = build(ASSEMBLY, "arm", ("-nostdlib", "-static"), name="labels.S")
    start, table = file_offsets("arm", path)["_start"], read_image(str(path)).symbols
    names = [(symbol := table.find(start + n)) and symbol.name for n in range(0, 18, 2)]
    assert names == [*["_start"] * 2, *["sized"] * 5, None, "tail"]


def test_a_damaged_file_gives_what_it_can_and_never_fails(tmp_path):
    sound = build(LIBRARY, "aarch64", SHARED).read_bytes()
    chance, problems = random.Random(3), 0
    for _ in range(150):
        data = bytearray(sound)
        for _ in range(20):
            data[chance.choice((chance.randrange(4, 64), -chance.randrange(1, 4000)))] ^= 0xFF
        data[:64] = chance.choice((data, sound, sound))[:64]
        (tmp_path / "elf").write_bytes(data[: chance.choice((None, None, None, 3000))])
        image = read_image(str(tmp_path / "elf"))
        problems += image.problem is not None
        for offset in range(0, 4000, 40) if image.symbols else []:
            symbol = image.symbols.find(offset)
            assert symbol is None or symbol.offset <= offset < symbol.offset + symbol.size
    assert 0 < problems < 150


def test_a_missing_file_or_a_pipe_is_not_the_image_and_no_wait(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name in ("pipe", "none", "pipe!/lib.so"):
        assert located(Build("guest", build_id="00"), str(tmp_path / name)).path is None


def test_a_new_jit_name_evicts_those_it_overlaps():
    table = JitTable()
    for name, start, size in [("a", 0, 10), ("b", 10, 10), ("c", 20, 10), ("d", 30, 5)]:
        table.add(Symbol(name, start, size))
    table.add(Symbol("new", 15, 10))
    names = [(symbol := table.find(n)) and symbol.name for n in (9, 10, 15, 24, 25, 30, 35)]
    assert names == ["a", None, "new", "new", None, "d", None]
