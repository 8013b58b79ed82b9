"""Where the CPython in an ELF file keeps its frames and its code objects.

The offsets are those that `offsetof` gives with each release's headers. Within a release they
depend only on the size of a word.
"""

import struct
from typing import NamedTuple

from blockwatt.engine.symbols.elf import SHT_DYNSYM, SHT_SYMTAB, ElfFile

_CANDIDATE = 0xC
#: The evaluation loop is far larger, unless each bytecode is a function of its own.
_SMALLEST_LOOP_BYTES = 8192


class Layout(NamedTuple):
    #: In a PyThreadState: its _PyCFrame, or 0 where it holds the current frame itself.
    cframe: int
    current_frame: int
    #: In a _PyInterpreterFrame.
    code: int
    previous: int
    instruction: int
    owner: int
    #: In a PyCodeObject. The name is the qualified one.
    flags: int
    first_line: int
    file: int
    name: int
    line_table: int
    bytecode: int
    #: In a str: where its characters begin.
    ascii_text: int
    other_text: int


#: By version and the bits of a word.
LAYOUTS = {
    ("3.11", 64): Layout(56, 8, 32, 48, 56, 69, 48, 72, 112, 128, 136, 184, 48, 72),
    ("3.12", 64): Layout(56, 0, 0, 8, 56, 70, 48, 68, 112, 128, 136, 192, 40, 56),
    ("3.13", 64): Layout(0, 72, 0, 8, 56, 70, 48, 68, 112, 128, 136, 200, 40, 56),
    ("3.14", 64): Layout(0, 72, 0, 8, 56, 74, 48, 68, 112, 128, 136, 208, 40, 56),
    ("3.11", 32): Layout(40, 4, 16, 24, 28, 37, 24, 48, 80, 88, 92, 116, 24, 36),
    ("3.12", 32): Layout(40, 0, 0, 4, 28, 38, 24, 44, 80, 88, 92, 124, 20, 28),
    ("3.13", 32): Layout(0, 52, 0, 4, 28, 38, 24, 44, 80, 88, 92, 124, 20, 28),
    ("3.14", 32): Layout(0, 52, 0, 4, 28, 38, 24, 44, 80, 88, 92, 128, 20, 28),
}


def layout_of(elf: ElfFile) -> Layout | str:
    """Or else what it is, that it has none."""
    symbols, word = _symbols(elf), elf.bits // 8
    if b"Py_Version" not in symbols or b"PyCode_Type" not in symbols:
        return "a CPython older than 3.11"
    release, _, minor, major = elf.at_address(symbols[b"Py_Version"][0], 4)
    version = f"{major}.{minor}"
    if release >> 4 < _CANDIDATE:
        return f"an alpha or beta of CPython {version}"
    if (layout := LAYOUTS.get((version, elf.bits))) is None:
        return f"CPython {version}, which is not known"
    if b"_Py_DecRefShared" in symbols:
        return f"a free-threaded CPython {version}"
    # This is tp_basicsize. An option that lengthens every object's header moves it too.
    size = elf.at_address(symbols[b"PyCode_Type"][0] + 4 * word, word)
    if int.from_bytes(size, "little") != layout.bytecode:
        return f"a build of CPython {version} with objects of other sizes"
    if symbols[b"_PyEval_EvalFrameDefault"][1] < _SMALLEST_LOOP_BYTES:
        return f"a CPython {version} with the tail-calling interpreter"
    return layout


def code_end(elf: ElfFile) -> int:
    """The offset at which its code ends. A static program has the C library's after that."""
    symbols = _symbols(elf)
    if b"__libc_start_main" not in symbols:
        return elf.size
    return max(
        address + size - segment.address + segment.offset
        for name, (address, size) in symbols.items()
        for segment in elf.code_segments
        if b"Py" in name and 0 <= address - segment.address < segment.size
    )


def _symbols(elf: ElfFile) -> dict[bytes, tuple[int, int]]:
    """The address and size of those that it defines, among those that matter."""
    found = {}
    for table in elf.sections:
        if table.kind not in (SHT_SYMTAB, SHT_DYNSYM):
            continue
        strings = elf.data(elf.sections[table.link])
        rows = struct.iter_unpack("<I2xHQQ" if elf.bits == 64 else "<III2xH", elf.data(table))
        if elf.bits == 32:
            rows = ((name, home, value, size) for name, value, size, home in rows)
        for name, home, value, size in rows:
            if home and strings.startswith((b"Py", b"_Py", b"__libc_start_main\0"), name):
                found[strings[name : strings.index(0, name)]] = value, size
    return found
