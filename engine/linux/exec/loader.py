"""Builds a new address space for a program: its segments, its loader's, and the first stack."""

import errno
import itertools
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from blockwatt.engine.counting.journal import readable
from blockwatt.engine.cpu.memory import EXECUTE, PAGE_SIZE, READ, WRITE
from blockwatt.engine.linux.common.clock import CLOCK_TICKS_PER_S
from blockwatt.engine.linux.exec.executable import BadProgram, Executable, Program
from blockwatt.engine.linux.memory.physical import MappedFile
from blockwatt.engine.linux.memory.regions import GROWS_DOWN, GUARD_GAP, Region
from blockwatt.engine.linux.memory.space import (
    LOWEST_ADDRESS,
    STACK_STEP,
    Memory,
    page_down,
    page_up,
)
from blockwatt.engine.linux.memory.structs import Layout
from blockwatt.engine.linux.process.credentials import Credentials
from blockwatt.engine.linux.process.tasks import Kernel
from blockwatt.engine.symbols.elf import PF_R, PF_W, PF_X, PT_GNU_STACK, ProgramHeader

#: By word size: the least and the most that mappings leave for the stack to grow into. The least is
#: for a program that raises its own limit; ThreadSanitizer needs mappings in AArch64's top 4 GiB.
_STACK_ROOM = {4: (128 << 20, 1 << 30), 8: (2 << 30, 256 << 30)}
_MAX_ALIGNMENT = 2 << 20
_ARGUMENT_ROOM = 2 << 20
AT_PHDR, AT_PHENT, AT_PHNUM, AT_PAGESZ, AT_BASE, AT_FLAGS, AT_ENTRY = range(3, 10)
AT_UID, AT_EUID, AT_GID, AT_EGID, AT_PLATFORM, AT_HWCAP, AT_CLKTCK = range(11, 18)
AT_SECURE, AT_RANDOM, AT_HWCAP2, AT_EXECFN, AT_MINSIGSTKSZ = 23, 25, 26, 31, 51


@dataclass(frozen=True)
class Loaded:
    memory: Memory
    entry: int
    auxv: bytes


def _protection(segment: ProgramHeader) -> int:
    rights = {PF_R: READ, PF_W: WRITE, PF_X: EXECUTE}
    return sum(right for flag, right in rights.items() if segment.flags & flag)


def _map_segment(memory: Memory, file: MappedFile, segment: ProgramHeader, bias: int) -> None:
    address, protection = bias + segment.address, _protection(segment)
    start, file_end = page_down(address), address + segment.file_size
    if segment.file_size:
        offset = page_down(segment.offset)
        memory.map(Region(start, page_up(file_end), protection, False, file, offset))
        start = page_up(file_end)
        if segment.memory_size > segment.file_size:
            memory.write_protected(file_end, bytes(start - file_end))
    end = page_up(address + segment.memory_size)
    if start < end:
        memory.map(Region(start, end, protection))


def _map_executable(memory: Memory, executable: Executable, hint: int) -> tuple[int, int]:
    """Gives what was added to the file's addresses, and where it ends in memory."""
    loads = executable.loads
    low = page_down(min(segment.address for segment in loads))
    high = page_up(max(segment.address + segment.memory_size for segment in loads))
    bias = 0
    if executable.relocatable:
        asked = [segment.alignment for segment in loads if segment.alignment.bit_count() == 1]
        alignment = min(max([PAGE_SIZE, *asked]), _MAX_ALIGNMENT)
        base = memory.free_address(high - low + alignment - PAGE_SIZE, hint)
        bias = ((base + alignment - 1) & -alignment) - low
    elif low < LOWEST_ADDRESS or high > memory.mapping_top or not memory.regions.is_free(low, high):
        raise BadProgram(
            f"{readable(executable.path)} asks for addresses that Linux programs cannot have "
            f"({low:#x} to {high:#x})"
        )
    fd = os.open(executable.host_path, os.O_RDONLY)
    try:
        file = memory.physical.open(fd, executable.path, writable=False)
    finally:
        os.close(fd)
    for segment in loads:
        _map_segment(memory, file, segment, bias)
    return bias, bias + high


def _map_stack(memory: Memory, main: Executable, room: int) -> None:
    """The arguments' room is a region of its own, or libc would take it off the stack's size."""
    marks = [segment for segment in main.segments if segment.kind == PT_GNU_STACK]
    protection = READ | WRITE | (_protection(marks[0]) if marks else EXECUTE)
    end = memory.stack_top - 2 * room
    limit, (least, most) = page_up(memory.limits["STACK"][0]), _STACK_ROOM[memory.word_size]
    start = end - min(max(limit, PAGE_SIZE), STACK_STEP)
    memory.map(Region(end, memory.stack_top, READ | WRITE, name="[arguments]"))
    memory.map(Region(start, end, protection, name="[stack]", marks=GROWS_DOWN))
    memory.stack_start = end - PAGE_SIZE // 2
    memory.mapping_top = end - min(max(limit, least), most) - GUARD_GAP


def _map_helpers(kernel: Kernel, memory: Memory) -> None:
    start = kernel.abi.helper_address
    memory.map(Region(start, start + PAGE_SIZE, READ | EXECUTE, name="[vectors]"))
    for offset, code in kernel.abi.helper_code.items():
        memory.write_protected(start + offset, code)


def _room_for(strings: Sequence[bytes], word_size: int) -> int:
    """The same up to the usual limit of `execve`."""
    needed = sum(len(string) + 1 + word_size for string in strings) + PAGE_SIZE
    return -(-needed // _ARGUMENT_ROOM) * _ARGUMENT_ROOM


def _header_address(main: Executable) -> int:
    offset = main.table[0]
    holders = [s for s in main.loads if s.offset <= offset < s.offset + s.file_size]
    segment = (holders or main.loads)[0]
    return segment.address + offset - segment.offset


def load(
    kernel: Kernel,
    program: Program,
    loader: Executable | None,
    environment: Sequence[bytes],
    credentials: Credentials,
    limits: Mapping[str, tuple[int, int]],
) -> Loaded:
    abi, main = kernel.abi, program.main
    memory = Memory(kernel.physical, abi.word_size, abi.stack_top, limits)
    strings = [*program.argv, *environment, program.name]
    room = _room_for(strings, abi.word_size)
    try:
        _map_stack(memory, main, room)
        _map_helpers(kernel, memory)
        bias, memory.break_start = _map_executable(memory, main, abi.pie_base)
        memory.break_end = memory.break_start
        memory.awaits_origin = main.uses_glibc and not loader
        loader_bias = _map_executable(memory, loader, 0)[0] if loader else 0
        hwcap, hwcap2 = abi.hardware_capabilities(kernel.options.features)
        facts = {
            AT_HWCAP: hwcap,
            AT_PAGESZ: PAGE_SIZE,
            AT_CLKTCK: CLOCK_TICKS_PER_S,
            AT_PHDR: bias + _header_address(main),
            AT_PHENT: main.table[1],
            AT_PHNUM: main.table[2],
            AT_BASE: loader_bias,
            AT_FLAGS: 0,
            AT_ENTRY: bias + main.entry,
            AT_UID: credentials.uids[0],
            AT_EUID: credentials.uids[1],
            AT_GID: credentials.gids[0],
            AT_EGID: credentials.gids[1],
            AT_SECURE: 0,
            AT_HWCAP2: hwcap2,
            AT_RANDOM: memory.stack_top - 32,
            AT_PLATFORM: memory.stack_top - 16,
        }
        if frame_bytes := abi.signal_stack_bytes():
            facts[AT_MINSIGSTKSZ] = frame_bytes
        memory.write(facts[AT_RANDOM], kernel.randomness.for_hashing(16) + abi.platform.encode())
        auxv = _fill_stack(memory, strings, len(program.argv), facts, room)
    except OSError as problem:
        memory.release()
        message = f"cannot load {readable(program.name)}: {problem.strerror}"
        raise BadProgram(message, problem.errno or errno.ENOEXEC) from None
    except BadProgram:
        memory.release()
        raise
    for executable in filter(None, (main, loader)):
        kernel.filesystem.footprint.add(executable.host_path, "read")
    entry = loader_bias + loader.entry if loader else facts[AT_ENTRY]
    # The fault of the first instruction would otherwise have no caller to be counted for.
    with suppress(OSError):
        memory.read(entry, 1)
    return Loaded(memory, entry, auxv)


def _fill_stack(
    memory: Memory, strings: list[bytes], argc: int, facts: dict[int, int], room: int
) -> bytes:
    """Linux fills it downwards, so that every length moves the stack, and with it the counts.

    Here the pointers go up from a fixed stack pointer. The strings stay in one piece, as programs
    that set their title need, and the program's own name ends at a fixed place.
    """
    first = memory.stack_top - room - len(strings[0]) - 1
    memory.write(first, b"\0".join(strings))
    *places, facts[AT_EXECFN] = itertools.accumulate(
        (len(string) + 1 for string in strings[:-1]), initial=first
    )
    bounds = [*places, facts[AT_EXECFN]]
    memory.arguments, memory.environment = (first, bounds[argc]), (bounds[argc], bounds[-1])
    vector = [*itertools.chain(*facts.items()), 0, 0]
    words = [argc, *places[:argc], 0, *places[argc:], 0, *vector]
    data = Layout(f"{len(words)}L", memory.word_size).pack(words)
    memory.write(memory.stack_start, data)
    return data[-len(vector) * memory.word_size :]
