"""The files that run a program: `#!` interpreters, the ELF program itself, and its loader."""

import errno
import os
import stat
from collections.abc import Callable, Sequence
from typing import BinaryIO, NamedTuple

from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import ISAS, Isa
from blockwatt.engine.counting.journal import readable
from blockwatt.engine.linux.files.android_tree import incomplete
from blockwatt.engine.symbols.elf import (
    HEADER_BYTES,
    PT_INTERP,
    PT_LOAD,
    ElfFile,
    ProgramHeader,
    is_elf,
)
from blockwatt.engine.symbols.isas import CONVENTIONS

#: A path as a guest names it -> its path with links resolved, and its path on the host.
Finder = Callable[[bytes], tuple[str, str]]

_MAX_SCRIPT_DEPTH = 5
_MAX_SCRIPT_LINE = 256
_ET_EXEC, _ET_DYN = 2, 3
_PAGE_SIZE = 4096
#: By e_machine, to say what a refused program is built for.
_MACHINES = {
    **{2: "SPARC", 3: "x86", 4: "m68k", 8: "MIPS", 20: "PowerPC", 21: "PowerPC", 22: "s390"},
    **{40: "Arm", 42: "SuperH", 43: "SPARC", 62: "x86-64", 183: "AArch64", 243: "RISC-V"},
    258: "LoongArch",
}
_KINDS = {1: "an object file that is not linked yet", 4: "a core dump"}


class BadProgram(BlockwattError):
    """`code` is what `execve` fails with."""

    def __init__(self, message: str, code: int = errno.ENOEXEC) -> None:
        super().__init__(message)
        self.code = code


class ForeignProgram(BadProgram):
    """A sound program that this run cannot execute, which the user should hear of."""


class Executable(NamedTuple):
    path: str
    host_path: str
    isa: Isa
    relocatable: bool
    entry: int
    flags: int
    #: Offset, entry size and number of the program headers.
    table: tuple[int, int, int]
    segments: list[ProgramHeader]
    interpreter: bytes | None
    uses_glibc: bool

    @property
    def loads(self) -> list[ProgramHeader]:
        return [s for s in self.segments if s.kind == PT_LOAD and s.memory_size]


class Program(NamedTuple):
    #: As it was named to `execve`.
    name: bytes
    argv: tuple[bytes, ...]
    main: Executable


def _executable(found: tuple[str, str], file: BinaryIO, name: str) -> Executable:
    size = os.fstat(file.fileno()).st_size

    def need(end: int) -> None:
        if end > size:
            raise BadProgram(
                f"{name} is truncated: it has {size} bytes and needs at least {end}; copy it again"
            )

    if not is_elf(file):
        raise BadProgram(f"{name} is {'not an ELF program or a #! script' if size else 'empty'}")
    need(HEADER_BYTES)
    try:
        elf = ElfFile(file)
        isa = _isa_of(elf, name)
        start, entry_size, count = elf.program_table
        need(start + count * entry_size)
        segments = elf.program_headers
    except ValueError as problem:
        raise BadProgram(f"{name} is a damaged ELF file: {problem}") from None
    interpreter = None
    for segment in segments:
        if segment.kind in (PT_LOAD, PT_INTERP) and segment.file_size:
            need(segment.offset + segment.file_size)
        if segment.kind == PT_INTERP and segment.file_size:
            text = elf.read(segment.offset, min(segment.file_size, _PAGE_SIZE))
            interpreter = text.partition(b"\0")[0]
    executable = Executable(
        *found,
        isa,
        elf.kind == _ET_DYN,
        elf.entry,
        CONVENTIONS[isa].flags_of(elf),
        elf.program_table,
        segments,
        interpreter,
        elf.uses_glibc,
    )
    if not executable.loads or any(map(_is_damaged, executable.loads)):
        raise BadProgram(f"{name} is a damaged ELF file: its segments cannot be loaded")
    return executable


def _isa_of(elf: ElfFile, name: str) -> Isa:
    if elf.isa is None:
        label = _MACHINES.get(elf.machine, f"ELF machine {elf.machine}")
        raise _unsupported(name, f"{elf.bits}-bit {'big-endian ' * (elf.order == '>')}{label}")
    if elf.kind not in (_ET_EXEC, _ET_DYN):
        what = _KINDS.get(elf.kind, f"an ELF file of type {elf.kind}")
        raise BadProgram(f"{name} is {what}, no program")
    if variant := CONVENTIONS[elf.isa].refused_variant(elf.flags):
        raise _unsupported(name, variant)
    return elf.isa


def _unsupported(name: str, what: str) -> BadProgram:
    *others, last = ISAS
    return ForeignProgram(
        f"{name} is built for {what}; Blockwatt runs little-endian {', '.join(others)} and {last}"
    )


def _is_damaged(segment: ProgramHeader) -> bool:
    misplaced = segment.file_size and (segment.address - segment.offset) % _PAGE_SIZE
    return bool(misplaced) or segment.file_size > segment.memory_size


def _open(host: str, name: str) -> BinaryIO:
    try:
        fd = os.open(host, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as problem:
        raise BadProgram(f"cannot run {name}: {problem.strerror}", problem.errno or 0) from None
    if not stat.S_ISREG(os.fstat(fd).st_mode):
        os.close(fd)
        raise BadProgram(f"cannot run {name}: it is not a regular file", errno.EACCES)
    return open(fd, "rb")


def _interpreter_line(head: bytes, name: str) -> list[bytes]:
    line = head[2:].partition(b"\n")[0].partition(b"\0")[0].strip(b" \t")
    words = line.replace(b"\t", b" ", 1).split(b" ", 1)
    if not words[0]:
        raise BadProgram(f"{name} names no interpreter after its #!")
    if line.endswith(b"\r"):
        raise BadProgram(f"{name} has Windows line endings; convert it to LF", errno.ENOENT)
    return [word.strip(b" \t") for word in words]


def find_program(
    name: bytes, found: tuple[str, str], argv: Sequence[bytes], find: Finder
) -> Program:
    """Follow `#!` lines from the file `found` to an ELF program."""
    current, label = name, readable(name)
    for _ in range(_MAX_SCRIPT_DEPTH):
        with _open(found[1], label) as file:
            head = file.read(_MAX_SCRIPT_LINE)
            if not head.startswith(b"#!"):
                return Program(name, tuple(argv), _executable(found, file, label))
        words = _interpreter_line(head, label)
        argv = [*words, current, *argv[1:]]
        current, label = words[0], f"{readable(words[0])}, the interpreter of {readable(name)}"
        found = find(current)
    raise BadProgram(f"{readable(name)} has too many levels of #! interpreters", errno.ELOOP)


def find_loader(program: Program, find: Finder) -> Executable | None:
    isa, name = program.main.isa, program.main.interpreter
    if name is None:
        return None
    try:
        found = find(name)
        with _open(found[1], readable(name)) as file:
            loader = _executable(found, file, readable(name))
    except (OSError, BadProgram) as problem:
        if isinstance(problem, BadProgram) and problem.code != errno.ENOENT:
            raise
        if name.startswith(b"/system/"):
            raise ForeignProgram(incomplete(readable(name)), errno.ENOENT) from None
        package = "musl" if b"musl" in name else "libc6"
        raise ForeignProgram(
            f"{readable(program.name)} needs the loader {readable(name)}, which is missing; "
            f"run `blockwatt sysroot {isa} DIR {package}` and pass --sysroot DIR"
            + (f", or install libc6-{ISAS[isa].debian}-cross" if package == "libc6" else ""),
            errno.ENOENT,
        ) from None
    if loader.isa != isa:
        raise ForeignProgram(
            f"the loader {readable(name)} is built for {loader.isa}, not {isa}; check --sysroot",
            errno.ELIBBAD,
        )
    return loader
