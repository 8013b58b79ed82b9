"""Source lines from DWARF 2 to 5. Only the units that are asked about are decoded."""

import inspect
import io
import posixpath
from collections.abc import Iterator
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo
from elftools.dwarf.structs import DWARFStructs

from blockwatt.base.arrays import Ints
from blockwatt.engine.symbols.elf import ElfFile
from blockwatt.engine.symbols.line_program import sequences

UNKNOWN = -1

_SECTIONS = "info abbrev aranges line str line_str str_offsets addr ranges rnglists"
_LARGEST = 2**63 - 1


class _Rows(NamedTuple):
    """A unit's lines, in order of address. Each holds until the next."""

    address: Ints
    file: Ints
    line: Ints


class LineTable:
    def __init__(self, elf: ElfFile) -> None:
        """Reads all that it needs of the file."""
        #: Paths as the compiler saw them. It grows as units are decoded.
        self.files: list[str] = []
        #: Whether some of the tables could not be read.
        self.damaged = False
        self._file_ids: dict[str, int] = {}
        self._code = [range(s.address, s.address + s.size) for s in elf.sections if s.is_code]
        self._dwarf = _dwarf_info(elf)
        self._units: dict[int, _Rows] = {}

    def find(self, addresses: Ints) -> tuple[Ints, Ints]:
        """The index in `files` and the line of each; UNKNOWN and 0 where there is none."""
        unit = _covering(self._listed, addresses)
        if (lost := unit == UNKNOWN).any():
            unit[lost] = _covering(self._unlisted, addresses[lost])
        file, line = np.full(len(addresses), UNKNOWN), np.zeros(len(addresses), np.int64)
        order = np.argsort(unit, kind="stable")
        offsets, starts = np.unique(unit[order], return_index=True)
        for offset, which in zip(offsets.tolist(), np.split(order, starts[1:]), strict=False):
            if offset != UNKNOWN:
                rows = self._unit(offset)
                row = np.searchsorted(rows.address, addresses[which], "right") - 1
                file[which], line[which] = rows.file[row], rows.line[row]
        return file, line

    @cached_property
    def _listed(self) -> Ints:
        """Start, end and unit of the ranges in .debug_aranges, which Clang does not write."""
        try:
            table = self._dwarf.get_aranges()
        except Exception:  # Damage makes pyelftools raise errors of every kind.
            table = None
        entries = table.entries if table else []
        return self._ranges(
            [(e.begin_addr, e.begin_addr + e.length, e.info_offset) for e in entries]
        )

    @cached_property
    def _unlisted(self) -> Ints:
        listed, found = set(self._listed[:, 2].tolist()), []
        try:
            for unit in self._dwarf.iter_CUs():
                if unit.cu_offset not in listed:
                    found += [(*span, unit.cu_offset) for span in _spans(self._dwarf, unit)]
        except Exception:
            self.damaged = True
        return self._ranges(found)

    def _ranges(self, rows: list[tuple[int, int, int]]) -> Ints:
        kept = [row for row in rows if self._is_linked(row[0]) and row[0] < row[1] < _LARGEST]
        return np.array(sorted(kept), np.int64).reshape(-1, 3)

    def _is_linked(self, address: int) -> bool:
        """Code that the linker dropped keeps its tables, at an address such as 0."""
        return any(address in section for section in self._code)

    def _unit(self, offset: int) -> _Rows:
        if offset not in self._units:
            try:
                self._units[offset] = self._decode(self._dwarf.get_CU_at(offset))
            except Exception:
                self.damaged = True
                self._units[offset] = _Rows(*np.array([[0], [UNKNOWN], [0]]))
        return self._units[offset]

    def _decode(self, unit: Any) -> _Rows:
        program = _line_program(self._dwarf, unit)
        program.stream.seek(program.program_start_offset)
        data = program.stream.read(program.program_end_offset - program.program_start_offset)
        linked = [rows for rows in sequences(data, program.header) if self._is_linked(rows[0][0])]
        rows = [(0, 0, 0), *(row for rows in sorted(linked, key=_extent) for row in rows)]
        table = np.array(rows, np.int64)
        address, number, line = table[np.argsort(table[:, 0], kind="stable")].T
        ids = np.array([*map(self._file_id, _paths(unit, program.header)), UNKNOWN])
        file = np.where(line > 0, ids.take(number, mode="clip"), UNKNOWN)
        return _Rows(address, file, np.where(file == UNKNOWN, 0, line))

    def _file_id(self, path: str | None) -> int:
        if path is None:
            return UNKNOWN
        if path not in self._file_ids:
            self._file_ids[path] = len(self.files)
            self.files.append(path)
        return self._file_ids[path]


def _extent(rows: list[tuple[int, int, int]]) -> tuple[int, int]:
    return rows[0][0], rows[-1][0]


def _covering(ranges: Ints, addresses: Ints) -> Ints:
    start, end, unit = np.vstack([[UNKNOWN] * 3, ranges]).T
    row = np.maximum(np.searchsorted(start, addresses, "right") - 1, 0)
    return np.where(addresses < end[row], unit[row], UNKNOWN)


def _dwarf_info(elf: ElfFile) -> Any:
    # Given the sections by hand: pyelftools would read and unpack all, and knows no Zstandard.
    parameters = inspect.signature(DWARFInfo).parameters
    sections: dict[str, Any] = {name: None for name in parameters if name.endswith("_sec")}
    for name in _SECTIONS.split():
        if section := elf.section(f".debug_{name}") or elf.section(f".zdebug_{name}"):
            data = elf.data(section)
            found = DebugSectionDescriptor(io.BytesIO(data), section.name, None, len(data), 0)
            sections[f"debug_{name}_sec"] = found
    return DWARFInfo(DwarfConfig(elf.order == "<", "", elf.bits // 8), **sections)


def _line_program(dwarf: Any, unit: Any) -> Any:
    """The assembler writes 32-bit programs for 64-bit units too, which pyelftools misreads."""
    stream = dwarf.debug_line_sec.stream
    stream.seek(unit.get_top_DIE().attributes["DW_AT_stmt_list"].value)
    bits = 64 if stream.read(4) == b"\xff" * 4 else 32
    structs = DWARFStructs(dwarf.config.little_endian, bits, unit["address_size"], unit["version"])
    return dwarf.line_program_for_CU(SimpleNamespace(get_top_DIE=unit.get_top_DIE, structs=structs))


def _spans(dwarf: Any, unit: Any) -> Iterator[tuple[int, int]]:
    attributes = unit.get_top_DIE().attributes
    base = low.value if (low := attributes.get("DW_AT_low_pc")) else 0
    if high := attributes.get("DW_AT_high_pc"):
        yield base, high.value + (0 if "addr" in high.form else base)
    elif ranges := attributes.get("DW_AT_ranges"):
        for entry in dwarf.range_lists().get_range_list_at_offset(ranges.value, unit):
            if hasattr(entry, "base_address"):
                base = entry.base_address
            else:
                origin = 0 if entry.is_absolute else base
                yield origin + entry.begin_offset, origin + entry.end_offset


def _paths(unit: Any, header: Any) -> list[str | None]:
    """By file number. Before version 5, files and folders count from 1."""
    folders = [_text(folder) for folder in header.include_directory or ()]
    paths: list[str | None] = []
    if header.version < 5:
        own = unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
        folders.insert(0, _text(own and own.value))
        paths.append(None)
    for entry in header.file_entry or ():
        folder = folders[entry.dir_index] if entry.dir_index else ""
        paths.append(posixpath.normpath(posixpath.join(folders[0], folder, _text(entry.name))))
    return paths


def _text(value: object) -> str:
    """A string that dwz moved to a shared file is only an offset."""
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else ""
