"""The files of /proc/PID that show its memory."""

import errno
import os
import stat
import struct
from collections.abc import Iterable

from blockwatt.engine.cpu.memory import EXECUTE, PAGE_SIZE, READ, WRITE
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.file import Data, File, Positioned
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.linux.files.nodes import Entry
from blockwatt.engine.linux.memory import regions
from blockwatt.engine.linux.memory.regions import Region
from blockwatt.engine.linux.memory.space import Memory, is_data
from blockwatt.engine.linux.process.credentials import Capability
from blockwatt.engine.linux.process.tasks import Process
from blockwatt.engine.linux.procfs.tree import kilobytes, lines

_RIGHTS = {READ: "rd", WRITE: "wr", EXECUTE: "ex"}
_MARKS = {regions.GROWS_DOWN: "gd", regions.LOCKS: "lo", regions.DONT_FORK: "dc"}
_PAGE_ENTRY = struct.Struct("<Q")
_PRESENT, _OF_FILE = 1 << 63, 1 << 61


def _size(parts: Iterable[Region]) -> int:
    return sum(region.size for region in parts)


def _resident(memory: Memory, parts: Iterable[Region]) -> int:
    return sum(memory.resident_pages(region.start, region.end) for region in parts) * PAGE_SIZE


def _is_shared(region: Region) -> bool:
    """Pages of a private mapping that may have been written pass for the process's own."""
    return region.file is not None and (region.shared or not region.protection & WRITE)


def code_of(process: Process) -> list[Region]:
    runnable = (r for r in process.memory.regions if r.protection & EXECUTE and r.file)
    return [r for r in runnable if r.file and r.file.name == process.executable]


def sizes(process: Process) -> dict[str, int]:
    """In bytes, as `status` names them."""
    memory, code = process.memory, _size(code_of(process))
    resident = memory.resident_pages() * PAGE_SIZE
    shared = [region for region in memory.regions if _is_shared(region)]
    named = _resident(memory, (r for r in shared if r.file and r.file.name))
    nameless = _resident(memory, (r for r in shared if r.file and not r.file.name))
    stack = (r for r in memory.regions if r.protection & WRITE and not r.shared and not is_data(r))
    return {
        **{"VmPeak": memory.peak_size, "VmSize": memory.size, "VmLck": memory.locked_bytes},
        **{"VmPin": 0, "VmHWM": memory.peak_resident_pages() * PAGE_SIZE, "VmRSS": resident},
        **{"RssAnon": resident - named - nameless, "RssFile": named, "RssShmem": nameless},
        **{"VmData": _size(filter(is_data, memory.regions)), "VmStk": _size(stack), "VmExe": code},
        "VmLib": _size(r for r in shared if r.protection & EXECUTE) - code,
        "VmSwap": 0,
    }


def statm(process: Process) -> str:
    of = sizes(process)
    shared, data = of["VmRSS"] - of["RssAnon"], of["VmData"] + of["VmStk"]
    figures = of["VmSize"], of["VmRSS"], shared, of["VmExe"], 0, data, 0
    return " ".join(str(size // PAGE_SIZE) for size in figures) + "\n"


def _heading(process: Process, region: Region) -> str:
    kernel, device, number, name = process.kernel, 0, 0, region.name
    if region.file and region.file.name:
        inode = kernel.filesystem.inodes.at(region.file.host.device, region.file.host.inode)
        device, number, name = inode.device, inode.number, region.file.name
    flags = zip(_RIGHTS, "rwx", strict=True)
    rights = "".join(letter if region.protection & flag else "-" for flag, letter in flags)
    line = (
        f"{region.start:08x}-{region.end:08x} {rights}{'s' if region.shared else 'p'} "
        f"{region.offset:08x} {os.major(device):02x}:{os.minor(device):02x} {number} "
    )
    return line.ljust(25 + 6 * kernel.abi.word_size) + name if name else line


def maps(process: Process) -> str:
    return lines(_heading(process, region) for region in process.memory.regions)


def _use(memory: Memory, parts: list[Region]) -> dict[str, int]:
    resident, shared = _resident(memory, parts), _resident(memory, filter(_is_shared, parts))
    locked = _resident(memory, (region for region in parts if region.marks & regions.LOCKS))
    return {
        **{"Rss": resident, "Pss": resident, "Shared_Clean": shared, "Shared_Dirty": 0},
        **{"Private_Clean": 0, "Private_Dirty": resident - shared, "Referenced": resident},
        **{"Anonymous": resident - shared, "AnonHugePages": 0, "Swap": 0, "SwapPss": 0},
        "Locked": locked,
    }


def smaps(process: Process) -> str:
    texts = []
    for region in process.memory.regions:
        figures = {"Size": region.size, "KernelPageSize": PAGE_SIZE, "MMUPageSize": PAGE_SIZE}
        flags = [name for right, name in _RIGHTS.items() if region.protection & right]
        flags += ["sh"] * region.shared + [name for m, name in _MARKS.items() if region.marks & m]
        texts += [
            _heading(process, region) + "\n",
            kilobytes(figures | _use(process.memory, [region])),
            f"VmFlags: {''.join(flag + ' ' for flag in flags)}\n",
        ]
    return "".join(texts)


def smaps_rollup(process: Process) -> str:
    if not (parts := process.memory.regions):
        return ""
    whole = Region(parts[0].start, parts[-1].end, 0, name="[rollup]")
    return _heading(process, whole) + "\n" + kilobytes(_use(process.memory, parts))


class _Addressed(Positioned):
    """A file whose positions stand for a process's addresses. It ends with the program."""

    def __init__(self, inode: Inode, flags: int, path: str, memory: Memory) -> None:
        super().__init__(inode, flags, path)
        self.memory = memory

    def write(self, data: Data) -> int:
        size = self.write_at(data, self.position)
        self.position += size
        return size


class Contents(_Addressed):
    """As for a debugger, protection counts only where a mapping is shared."""

    def _reach(self, address: int, size: int, writing: bool) -> int:
        end = address
        for part in self.memory.regions.within(address, address + size):
            if part.start != end or (writing and part.shared and not part.protection & WRITE):
                break
            end = part.end
        reach = self.memory.pages.accessible_length(address, end - address, 0)
        if size and not reach:
            raise error(errno.EIO)
        return reach

    def read_at(self, size: int, offset: int) -> bytes:
        if not self.memory.users:
            return b""
        return self.memory.pages.read(offset, self._reach(offset, size, False), 0)

    def write_at(self, data: Data, offset: int) -> int:
        if not self.memory.users:
            return 0
        size = self._reach(offset, len(data), True)
        for part in self.memory.regions.within(offset, offset + size):
            write = self.memory.write if part.shared else self.memory.write_protected
            write(part.start, bytes(data[part.start - offset : part.end - offset]))
        return size


class PageMap(_Addressed):
    """Without the numbers of frames, as for a user who has no privileges."""

    def read_at(self, size: int, offset: int) -> bytes:
        if size % _PAGE_ENTRY.size or offset % _PAGE_ENTRY.size:
            raise error(errno.EINVAL)
        start = offset // _PAGE_ENTRY.size * PAGE_SIZE
        end = min(start + size // _PAGE_ENTRY.size * PAGE_SIZE, self.memory.stack_top)
        data = bytearray(max(end - start, 0) // PAGE_SIZE * _PAGE_ENTRY.size)
        for part in self.memory.regions.within(start, end) if data else ():
            entry = _PRESENT | (_OF_FILE if _is_shared(part) else 0)
            for page in range(part.start, part.end, PAGE_SIZE):
                if self.memory.resident_pages(page, page + PAGE_SIZE):
                    _PAGE_ENTRY.pack_into(
                        data, (page - start) // PAGE_SIZE * _PAGE_ENTRY.size, entry
                    )
        return bytes(data)


class MemoryFile(Entry):
    def __init__(self, process: Process, kind: type[_Addressed]) -> None:
        self._process, self._kind = process, kind
        self.mode = stat.S_IFREG | (0o600 if kind is Contents else 0o400)

    def open(self, inode: Inode, flags: int, path: str) -> File:
        caller, target = self._process.kernel.current, self._process
        if (
            not caller
            or not may_inspect(caller.process, target)
            or (flags & 3 and self._kind is PageMap)
        ):
            raise error(errno.EACCES)
        return self._kind(inode, flags, path, target.memory)


def may_inspect(process: Process, target: Process) -> bool:
    own, other = process.credentials, target.credentials
    same = {own.fsuid} == set(other.uids) and {own.fsgid} == set(other.gids)
    return (
        process is target
        or own.can(Capability.SYS_PTRACE)
        or bool(same and target.settings.dumpable)
    )
