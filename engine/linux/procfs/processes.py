"""/proc/PID, and /proc/PID/task/TID."""

import contextlib
import errno
import os
from collections.abc import Callable
from functools import partial

from blockwatt.engine.linux.abi.signals import SIG_DFL, SIG_IGN, bit
from blockwatt.engine.linux.common.clock import BOOT_UPTIME_NS, CLOCK_TICKS_PER_S, NS_PER_S
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.nodes import Entry, Folder, Link, Text
from blockwatt.engine.linux.process.tasks import (
    INIT_PID,
    MAX_NAME_BYTES,
    RLIM_INFINITY,
    Process,
    Thread,
)
from blockwatt.engine.linux.process.turns import Scheduling
from blockwatt.engine.linux.procfs import memory as of_memory
from blockwatt.engine.linux.procfs.mounts import mountinfo, mounts
from blockwatt.engine.linux.procfs.tree import Tree, cpu_list, cpu_mask, entries_of, lines

TICK_NS = NS_PER_S // CLOCK_TICKS_PER_S
#: It is no guest, and so is left out of listings.
INIT: Tree = {
    "cgroup": "0::/",
    "cmdline": Text("init\0"),
    "comm": "init",
    "stat": f"{INIT_PID} (init) S 0 {INIT_PID} {INIT_PID} 0 -1" + " 0" * 9 + " 20 0 1" + " 0" * 32,
    "status": f"Name:\tinit\nState:\tS (sleeping)\nTgid:\t{INIT_PID}\nPid:\t{INIT_PID}\nPPid:\t0",
}
_MAX_OOM_ADJUSTMENT = 1000
_STATES = {"R": "running", "S": "sleeping", "T": "stopped", "t": "tracing stop", "Z": "zombie"}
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


class Task:
    """A process, seen through one of its threads if it has any left."""

    def __init__(self, process: Process, thread: Thread | None, alone: bool) -> None:
        self.process = process
        self.thread = thread or next(iter(process.threads), None)
        self.id = thread.tid if thread else process.pid
        every = process.kernel.usable_cpus
        self.scheduling = self.thread.scheduling if self.thread else Scheduling(every)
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
        if self.thread.tracer:
            return "t"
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

    def _terminal(self) -> tuple[int, int]:
        """The device that controls its session, and the group in the foreground."""
        return self.process.kernel.devices.sessions.describe(self.process.session_id)

    def stat(self) -> str:
        process, memory, scheduling = self.process, self.process.memory, self.scheduling
        own = self.thread.used() if self._alone and self.thread else process.usage
        children = process.child_usage
        faults = own.faults, children.faults, 0, 0
        spent = own.user, own.system, children.user, children.system
        ticks = map(process.kernel.clock.in_ticks, spent)
        cpu = self.thread.cpu if self.thread else 0
        started = (BOOT_UPTIME_NS + process.started_ns) // TICK_NS
        signals = [bits & 0x7FFFFFFF for n, bits in self.signal_sets().items() if n != "ShdPnd"]
        code = of_memory.code_of(process)
        fields = [
            *(self.id, f"({self.name()})", self.state(), process.parent_pid, process.group_id),
            *(process.session_id, *self._terminal(), 0, *faults, *ticks),
            *(20 + scheduling.nice, scheduling.nice, len(process.threads), 0, started),
            *(memory.size, memory.resident_pages(), process.kernel.abi.word_infinity),
            *((code[0].start, code[-1].end) if code else (0, 0)),
            *(memory.stack_start, 0, 0, *signals, 0, 0, 0, process.exit_signal, cpu),
            *(0, scheduling.policy, 0, 0, 0, 0, 0, memory.break_start),
            *(*memory.arguments, *memory.environment, (process.ended and process.wait_status) or 0),
        ]
        return " ".join(map(str, fields)) + "\n"

    def status(self) -> str:
        process, thread, ids = self.process, self.thread, self.process.credentials
        sizes, cores = {} if process.ended else of_memory.sizes(process), self.scheduling.cpus
        usage = thread.usage if thread else process.past_usage
        queued = sum(len(pending.queue) for pending in process.all_pending)
        sets = ids.inheritable, ids.permitted, ids.effective, ids.bounding, ids.ambient
        capabilities = zip(("CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"), sets, strict=True)
        fields = {
            "Name": self.name(),
            "Umask": f"{process.folders.umask:04o}",
            "State": f"{self.state()} ({_STATES[self.state()]})",
            **{"Tgid": process.pid, "Ngid": 0, "Pid": self.id, "PPid": process.parent_pid},
            "TracerPid": thread.tracer.pid if thread and thread.tracer else 0,
            "Uid": "\t".join(map(str, (*ids.uids, ids.fsuid))),
            "Gid": "\t".join(map(str, (*ids.gids, ids.fsgid))),
            "FDSize": (max(process.descriptors.files, default=0) // 64 + 1) * 64,
            "Groups": "".join(f"{group} " for group in ids.groups),
            **{"NStgid": process.pid, "NSpid": self.id},
            **{"NSpgid": process.group_id, "NSsid": process.session_id},
            **{name: f"{size >> 10:8} kB" for name, size in sizes.items()},
            "Threads": len(process.threads),
            "SigQ": f"{queued}/{process.limits['SIGPENDING'][0]}",
            **{name: f"{bits:016x}" for name, bits in (*self.signal_sets().items(), *capabilities)},
            **{"NoNewPrivs": process.settings.no_new_privileges, "Seccomp": 0},
            "Cpus_allowed": cpu_mask(cores, process.kernel.options.cpus),
            "Cpus_allowed_list": cpu_list(cores),
            **{"Mems_allowed": 1, "Mems_allowed_list": 0},
            "voluntary_ctxt_switches": usage.waits,
            "nonvoluntary_ctxt_switches": usage.preemptions,
        }
        return lines(f"{name}:\t{value}" for name, value in fields.items())

    def io(self) -> str:
        """Of the whole process. What reaches a disk is the host's business."""
        calls = self.process.kernel.profiler.calls_of(self.process.pid).values()
        figures = {"rchar": sum(row[2] for row in calls), "wchar": sum(row[3] for row in calls)}
        figures["syscr"] = sum(row[0] for row in calls if row[2])
        figures["syscw"] = sum(row[0] for row in calls if row[3])
        figures |= dict.fromkeys(("read_bytes", "write_bytes", "cancelled_write_bytes"), 0)
        return lines(f"{name}: {count}" for name, count in figures.items())

    def _strings(self, span: tuple[int, int]) -> bytes:
        """As they are now: a program may have written over them."""
        with contextlib.suppress(OSError):
            return self.process.memory.read(span[0], span[1] - span[0])
        return b""

    def cmdline(self) -> bytes:
        data = self._strings(self.process.memory.arguments)
        if data[-1:].strip(b"\0"):
            # A title that is too long goes on where the environment was.
            return (data + self.environ()).partition(b"\0")[0] + b"\0"
        return data

    def environ(self) -> bytes:
        return self._strings(self.process.memory.environment)

    def _adjust_oom_score(self, text: bytes) -> None:
        try:
            score = int(text.rstrip(b"\0"))
        except ValueError:
            raise error(errno.EINVAL) from None
        if abs(score) > _MAX_OOM_ADJUSTMENT:
            raise error(errno.EINVAL)
        self.process.settings.oom_adjustment = score

    def _file_info(self, fd: int, file: File) -> str:
        closing = os.O_CLOEXEC if fd in self.process.descriptors.closing_on_exec else 0
        flags, position = self.process.kernel.abi.open_flags.to_guest(file.flags | closing), 0
        with contextlib.suppress(OSError):
            position = file.seek(0, os.SEEK_CUR)
        rows = [
            f"pos:\t{position}",
            f"flags:\t0{flags:o}",
            "mnt_id:\t1",
            f"ino:\t{file.inode.number}",
        ]
        return lines([*rows, *file.details()])

    def limits(self) -> str:
        rows = [("Limit", "Soft Limit", "Hard Limit", "Units")]
        for name, (title, unit) in _LIMITS.items():
            soft, hard = (
                "unlimited" if n == RLIM_INFINITY else str(n) for n in self.process.limits[name]
            )
            rows.append((f"Max {title}", soft, hard, unit))
        return lines("{:<25} {:<20} {:<20} {:<10}".format(*row) for row in rows)

    def _by_descriptor(self, entry: Callable[[int, File], Entry]) -> Folder:
        files = self.process.descriptors.files
        return Folder(lambda: {str(fd): entry(fd, file) for fd, file in files.items()})

    def entries(self) -> dict[str, Entry]:
        process, settings = self.process, self.process.settings
        own = (self.cmdline, self.environ, self.io, self.limits, self.stat, self.status)
        shown = (of_memory.maps, of_memory.smaps, of_memory.smaps_rollup, of_memory.statm)
        entries = entries_of(
            {
                **{function.__name__: function for function in own},
                **{function.__name__: partial(function, process) for function in shown},
                "auxv": lambda: process.auxv,
                "cgroup": "0::/",
                "comm": Text(lambda: self.name() + "\n", self.rename),
                "cpuset": "/",
                "fd": self._by_descriptor(lambda fd, file: Link(file, magic=True)),
                "fdinfo": self._by_descriptor(lambda *pair: Text(partial(self._file_info, *pair))),
                "mem": of_memory.MemoryFile(process, of_memory.Contents),
                "mountinfo": partial(mountinfo, process.kernel),
                "mounts": mounts,
                "net": Link("/proc/net"),
                "oom_score": 0,
                "oom_score_adj": Text(
                    lambda: f"{settings.oom_adjustment}\n", self._adjust_oom_score
                ),
                "pagemap": of_memory.MemoryFile(process, of_memory.PageMap),
                "personality": f"{settings.personality:08x}",
                "wchan": Text("0"),
            }
        )
        if not process.ended:
            links = {"cwd": process.folders.location.path, "exe": process.executable, "root": "/"}
            # No part of Linux: see `readlinkat`.
            links["origin"] = os.path.dirname(process.executable)
            entries |= {name: Link(target, magic=True) for name, target in links.items()}
        if not self._alone:
            entries["task"] = Folder(self.threads)
        elif self.id == process.pid:
            # Linux lists them by the thread that made them; here the first has all.
            entries["children"] = Text("".join(f"{child.pid} " for child in process.children))
        else:
            entries["children"] = Text("")
        return entries

    def threads(self) -> dict[str, Entry]:
        process = self.process
        return {str(t.tid): Folder(Task(process, t, alone=True).entries) for t in process.threads}
