"""/proc/PID, and /proc/PID/task/TID."""

import os
from collections.abc import Iterable

from blockwatt.engine.cpu.memory import EXECUTE, PAGE_SIZE, READ, WRITE
from blockwatt.engine.linux.abi.signals import SIG_DFL, SIG_IGN, bit
from blockwatt.engine.linux.common.clock import BOOT_UPTIME_NS, CLOCK_TICKS_PER_S, NS_PER_S
from blockwatt.engine.linux.files import inodes
from blockwatt.engine.linux.files.nodes import Entry, Folder, Link, Text
from blockwatt.engine.linux.memory.regions import Region
from blockwatt.engine.linux.process.tasks import MAX_NAME_BYTES, RLIM_INFINITY, Process, Thread

TICK_NS = NS_PER_S // CLOCK_TICKS_PER_S
#: Place, type and device.
MOUNTS = (
    ("/", "ext4", inodes.FIRST_HOST_DEVICE),
    ("/dev", "devtmpfs", inodes.DEV),
    ("/dev/pts", "devpts", inodes.PTS),
    ("/proc", "proc", inodes.PROC),
    ("/sys", "sysfs", inodes.SYS),
)
_MOUNTS_TEXT = "".join(f"{kind} {place} {kind} rw 0 0\n" for place, kind, _ in MOUNTS)
_MOUNTINFO = "".join(
    f"{number} 1 0:{device} / {place} rw - {kind} {kind} rw\n"
    for number, (place, kind, device) in enumerate(MOUNTS, 1)
)
_KB_PER_PAGE = PAGE_SIZE // 1024
_STATES = {"R": "running", "S": "sleeping", "T": "stopped", "Z": "zombie"}
_LIMITS = {
    "CPU": ("cpu time", "seconds"),
    "FSIZE": ("file size", "bytes"),
    "DATA": ("data size", "bytes"),
    "STACK": ("stack size", "bytes"),
    "CORE": ("core file size", "bytes"),
    "RSS": ("resident set", "bytes"),
    "NPROC": ("processes", "processes"),
    "NOFILE": ("open files", "files"),
    "MEMLOCK": ("locked memory", "bytes"),
    "AS": ("address space", "bytes"),
    "LOCKS": ("file locks", "locks"),
    "SIGPENDING": ("pending signals", "signals"),
    "MSGQUEUE": ("msgqueue size", "bytes"),
    "NICE": ("nice priority", ""),
    "RTPRIO": ("realtime priority", ""),
    "RTTIME": ("realtime timeout", "us"),
}


def _lines(lines: Iterable[str]) -> str:
    return "".join(line + "\n" for line in lines)


def _pages(regions: Iterable[Region]) -> int:
    return sum(region.end - region.start for region in regions) // PAGE_SIZE


class Task:
    """A process, seen through one of its threads if it has any left."""

    def __init__(self, process: Process, thread: Thread | None, alone: bool) -> None:
        self.process = process
        self.thread = thread or next(iter(process.threads), None)
        self.id = thread.tid if thread else process.pid
        #: Whether times are the thread's alone.
        self._alone = alone

    def name(self) -> str:
        fallback = os.path.basename(self.process.executable)[:MAX_NAME_BYTES]
        return os.fsdecode(self.thread.name) if self.thread else fallback

    def rename(self, name: bytes) -> None:
        if self.thread:
            self.thread.rename(name)

    def state(self) -> str:
        if self.process.ended or not self.thread:
            return "Z"
        return "T" if self.process.stopped else "S" if self.thread.wait else "R"

    def signal_sets(self) -> dict[str, int]:
        handlers = {number: action.handler for number, action in self.process.actions.items()}
        return {
            "SigPnd": self.thread.pending.bits if self.thread else 0,
            "ShdPnd": self.process.pending.bits,
            "SigBlk": self.thread.blocked if self.thread else 0,
            "SigIgn": sum(bit(n) for n, handler in handlers.items() if handler == SIG_IGN),
            "SigCgt": sum(bit(n) for n, h in handlers.items() if h not in (SIG_DFL, SIG_IGN)),
        }

    def data_pages(self) -> int:
        regions = self.process.memory.regions
        return _pages(r for r in regions if r.protection & WRITE and not r.shared)

    def stat(self) -> str:
        process, memory = self.process, self.process.memory
        counted = self.thread if self._alone and self.thread else process
        ticks, child_ticks = (
            process.kernel.clock.duration_ns(instructions) // TICK_NS
            for instructions in (counted.instructions, process.child_instructions)
        )
        started = (BOOT_UPTIME_NS + process.started_ns) // TICK_NS
        signals = [bits & 0x7FFFFFFF for n, bits in self.signal_sets().items() if n != "ShdPnd"]
        fields = [
            *(self.id, f"({self.name()})", self.state(), process.parent_pid, process.group_id),
            *(process.session_id, 0, -1, 0, 0, 0, 0, 0, ticks, 0, child_ticks, 0),
            *(20 + process.nice, process.nice, len(process.threads), 0, started),
            *(_pages(memory.regions) * PAGE_SIZE, memory.resident_pages()),
            *(process.kernel.abi.word_infinity, 0, 0, memory.stack_start, 0, 0),
            *(*signals, 0, 0, 0, process.exit_signal, *[0] * 8, memory.break_start, *[0] * 5),
        ]
        return " ".join(map(str, fields)) + "\n"

    def statm(self) -> str:
        memory = self.process.memory
        code = _pages(r for r in memory.regions if r.protection & EXECUTE)
        size, resident = _pages(memory.regions), memory.resident_pages()
        return f"{size} {resident} 0 {code} 0 {self.data_pages()} 0\n"

    def status(self) -> str:
        process, memory, ids = self.process, self.process.memory, self.process.credentials
        cpus, size = process.kernel.options.cpus, _pages(memory.regions)
        stack = _pages(r for r in memory.regions if r.name in ("[stack]", "[arguments]"))
        pages = {"VmPeak": size, "VmSize": size, "VmLck": 0}
        pages |= dict.fromkeys(("VmHWM", "VmRSS", "RssAnon"), memory.resident_pages())
        pages |= {"RssFile": 0, "RssShmem": 0, "VmData": self.data_pages() - stack}
        pages |= {"VmStk": stack, "VmSwap": 0}
        fields = {
            "Name": self.name(),
            "Umask": f"{process.folders.umask:04o}",
            "State": f"{self.state()} ({_STATES[self.state()]})",
            **{"Tgid": process.pid, "Pid": self.id, "PPid": process.parent_pid, "TracerPid": 0},
            "Uid": "\t".join(map(str, (*ids.uids, ids.uids[1]))),
            "Gid": "\t".join(map(str, (*ids.gids, ids.gids[1]))),
            "FDSize": (max(process.descriptors.files, default=0) // 64 + 1) * 64,
            "Groups": "".join(f"{group} " for group in ids.groups),
            **{name: f"{count * _KB_PER_PAGE:8} kB" for name, count in pages.items()},
            "Threads": len(process.threads),
            **{name: f"{bits:016x}" for name, bits in self.signal_sets().items()},
            "Cpus_allowed": f"{(1 << cpus) - 1:x}",
            "Cpus_allowed_list": f"0-{cpus - 1}" if cpus > 1 else "0",
            **{"voluntary_ctxt_switches": 0, "nonvoluntary_ctxt_switches": 0},
        }
        return _lines(f"{name}:\t{value}" for name, value in fields.items())

    def mapping(self, region: Region) -> str:
        kernel, device, number, name = self.process.kernel, 0, 0, region.name
        if region.file and region.file.name:
            inode = kernel.filesystem.inodes.at(region.file.host.device, region.file.host.inode)
            device, number, name = inode.device, inode.number, region.file.name
        flags = zip((READ, WRITE, EXECUTE), "rwx", strict=True)
        rights = "".join(letter if region.protection & flag else "-" for flag, letter in flags)
        line = (
            f"{region.start:08x}-{region.end:08x} {rights}{'s' if region.shared else 'p'} "
            f"{region.offset:08x} {os.major(device):02x}:{os.minor(device):02x} {number} "
        )
        return line.ljust(25 + 6 * kernel.abi.word_size) + name if name else line

    def maps(self) -> str:
        return _lines(map(self.mapping, self.process.memory.regions))

    def smaps(self) -> str:
        memory, lines = self.process.memory, []
        for region in memory.regions:
            resident = memory.resident_pages(region.start, region.end)
            pages = {"Size": _pages([region]), "Rss": resident, "Pss": resident, "Swap": 0}
            lines.append(self.mapping(region))
            lines += [f"{name + ':':<16}{n * _KB_PER_PAGE:>8} kB" for name, n in pages.items()]
        return _lines(lines)

    def limits(self) -> str:
        rows = [("Limit", "Soft Limit", "Hard Limit", "Units")]
        for name, (title, unit) in _LIMITS.items():
            soft, hard = (
                "unlimited" if n == RLIM_INFINITY else str(n) for n in self.process.limits[name]
            )
            rows.append((f"Max {title}", soft, hard, unit))
        return _lines("{:<25} {:<20} {:<20} {:<10}".format(*row) for row in rows)

    def entries(self) -> dict[str, Entry]:
        process = self.process
        made = (self.stat, self.statm, self.status, self.maps, self.smaps, self.limits)
        entries: dict[str, Entry] = {
            **{function.__name__: Text(function) for function in made},
            "auxv": Text(lambda: process.auxv),
            "cgroup": Text("0::/\n"),
            "cmdline": Text(lambda: b"".join(word + b"\0" for word in process.argv)),
            "comm": Text(lambda: self.name() + "\n", self.rename),
            "environ": Text(lambda: b"".join(word + b"\0" for word in process.environment)),
            "fd": Folder(
                lambda: {str(n): Link(f, magic=True) for n, f in process.descriptors.files.items()}
            ),
            "mountinfo": Text(_MOUNTINFO),
            "mounts": Text(_MOUNTS_TEXT),
        }
        if not process.ended:
            links = {"cwd": process.folders.location.path, "exe": process.executable, "root": "/"}
            # No part of Linux: see `readlinkat`.
            links["origin"] = os.path.dirname(process.executable)
            entries |= {name: Link(target, magic=True) for name, target in links.items()}
        if not self._alone:
            entries["task"] = Folder(self.threads)
        return entries

    def threads(self) -> dict[str, Entry]:
        process = self.process
        return {str(t.tid): Folder(Task(process, t, alone=True).entries) for t in process.threads}
