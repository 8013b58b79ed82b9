"""A stripped Go program's names and lines, against what Go's tools read in the whole one."""

import io
import os
import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import ISAS, TOOLS, build_go, record, tool
from support.images import read_image
from support.needs import CACHE

import blockwatt
from blockwatt.engine.symbols.elf import PT_LOAD, ElfFile
from blockwatt.engine.symbols.go.lines import go_lines

SOURCE = Path(__file__).parent / "guests/steps.go"


def output(*command, text=""):
    env = os.environ | {"GOCACHE": str(CACHE / "go"), "GOFLAGS": ""}
    return subprocess.check_output(command, input=text, text=True, env=env)


def stripped(whole, isa, folder):
    output(tool(TOOLS[isa].gcc.removesuffix("gcc") + "strip"), "-o", folder / "guest", whole)
    return folder / "guest"


def functions(whole):
    """The addresses of some of the runtime's and all of the program's, by name."""
    rows = re.findall(r"(\w+) +(\d+) [Tt] (.+)", output(tool("go"), "tool", "nm", "-size", whole))
    return {
        name.removesuffix(".abi0"): range(int(start, 16), int(start, 16) + int(size))
        for start, size, name in rows
        if re.fullmatch(r"main\..*|runtime\.(gc|mem|sig|gogo)[\w.]*", name) and int(size)
    }


def checked(path, whole):
    """Its lines and some addresses, once its names and inlined calls have been compared."""
    expected, image = functions(whole), read_image(str(path))
    assert len(expected) > 50
    ((offset, address, _),) = image.build.segments
    for name, code in expected.items():
        ends = [image.symbols.find(at - address + offset).name for at in (code[0], code[-1])]
        assert ends == [name, name]
    lines = go_lines(ElfFile(io.BytesIO(path.read_bytes())))
    sites = lines.find_sites(np.array(expected["main.(*T).Step"]))
    plus = next(lines.sites[n] for n in sites if lines.sites[n].name == "main.plus")
    twice = lines.sites[plus.parent]
    assert (plus.call_line, twice.name, twice.call_line) == (14, "main.twice", 10)
    assert (twice.call_file, lines.sites[twice.parent].name) == (str(SOURCE), "main.(*T).Step")
    return lines, [at for code in expected.values() for at in code[::28]]


@pytest.mark.parametrize("isa", ISAS)
def test_names_lines_and_inlined_calls_outlive_strip(isa, tmp_path):
    whole = build_go(SOURCE, isa)
    lines, addresses = checked(stripped(whole, isa, tmp_path), whole)
    files, numbers = lines.find(np.array(addresses))
    theirs = output(tool("go"), "tool", "addr2line", whole, text="\n".join(map(hex, addresses)))
    ours = [f"{lines.files[f]}:{n}" if n else ":-1" for f, n in zip(files, numbers, strict=True)]
    assert ours == theirs.splitlines()[1::2]
    assert not lines.damaged


def test_the_table_is_found_without_sections_and_before_relocation(tmp_path):
    whole = build_go(SOURCE, "x86_64", "-buildmode=pie")
    path = stripped(whole, "x86_64", tmp_path)
    data = bytearray(path.read_bytes())
    elf = ElfFile(io.BytesIO(data))
    loads = [header for header in elf.program_headers if header.kind == PT_LOAD]
    # Pointers as LLD leaves them, and no offset for the section headers.
    for place, _, _ in struct.iter_unpack("<3Q", elf.data(elf.section(".rela"))):
        (segment,) = [h for h in loads if 0 <= place - h.address < h.file_size]
        struct.pack_into("<Q", data, place - segment.address + segment.offset, 0)
    struct.pack_into("<Q", data, 0x28, 0)
    path.write_bytes(data)
    checked(path, whole)


def test_a_recording_names_nearly_all_and_watches_by_name(tmp_path):
    program = stripped(build_go(SOURCE, "aarch64"), "aarch64", tmp_path)
    options = "--cache=off", "--span=main.(*T).Step", "--span=twice"
    with blockwatt.open(record(tmp_path / "run.duckdb", [program], *options).path) as run:
        report = run.report("function")
        assert run.sql("SELECT name FROM spans") == [{"name": "main.(*T).Step"}] * 2
        lines = {row["line"] for row in run.report("line").rows if row["file"] == str(SOURCE)}
    rows = {row["name"]: row for row in report.rows}
    assert ("<guest>" not in rows, rows["main.(*T).Step"]["calls"]) == (True, 2)
    assert {9, 10, 16, 20, 21} <= lines
    assert any(
        note.startswith("twice ran only inlined, as into main.(*T)") for note in report.notes
    )
