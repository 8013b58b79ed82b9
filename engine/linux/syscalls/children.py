"""System calls that wait for children, and report what they used."""

import errno
import os
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from blockwatt.engine.cpu.memory import PAGE_SIZE
from blockwatt.engine.linux.abi.signals import SignalInfo
from blockwatt.engine.linux.common.clock import BOOT_UPTIME_NS, CLOCK_TICKS_PER_S, NS_PER_S
from blockwatt.engine.linux.common.errors import check_flags, error, required
from blockwatt.engine.linux.process.lifecycle import reap
from blockwatt.engine.linux.process.settings import Usage
from blockwatt.engine.linux.process.signalling import STATUS_CONTINUED, child_info
from blockwatt.engine.linux.process.tasks import Process, Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, UInt, syscall
from blockwatt.engine.linux.syscalls.eventfds import process_at
from blockwatt.engine.waits import WaitKind

WNOHANG, WSTOPPED, WEXITED, WCONTINUED, WNOWAIT = 1, 2, 4, 8, 1 << 24
_WNOTHREAD, _WALL, _WCLONE = 1 << 29, 1 << 30, 1 << 31
_ALWAYS_ALLOWED = WNOHANG | WSTOPPED | WCONTINUED | _WNOTHREAD | _WALL | _WCLONE
P_ALL, P_PID, P_PGID, P_PIDFD = 0, 1, 2, 3
RUSAGE_SELF, RUSAGE_CHILDREN, RUSAGE_THREAD = 0, -1, 1


def _is_asked_for(child: Process, options: int) -> bool:
    change = WCONTINUED if child.wait_status == STATUS_CONTINUED else WSTOPPED
    return bool(options & (WEXITED if child.ended else change))


class _News(NamedTuple):
    process: Process
    #: Of the process, or of a traced thread.
    id: int
    status: int


def _collect(process: Process, child: Process) -> None:
    child.wait_status = None
    if child.ended:
        reap(child)
        process.child_usage.add(_with_children(child))


def _with_children(process: Process) -> Usage:
    usage = process.usage
    usage.add(process.child_usage)
    return usage


async def _wait(
    thread: Thread, matches: Callable[[int, Process], bool], options: int, usage: int
) -> _News | None:
    process, signals = thread.process, thread.abi.signals
    keeps, clones = bool(options & WNOWAIT), bool(options & _WCLONE)

    def attempt() -> _News | None:
        tracees = [tracee for tracee in process.tracees if matches(tracee.tid, tracee.process)]
        children = [
            child
            for child in process.children
            if matches(child.pid, child)
            and (options & _WALL or (child.exit_signal != signals["SIGCHLD"]) == clones)
        ]
        if not children and not tracees:
            raise error(errno.ECHILD)
        for child in children:
            if (status := child.wait_status) is not None and _is_asked_for(child, options):
                thread.kernel.profiler.waits.follow(child.changed_by, WaitKind.EXIT)
                if not keeps:
                    _collect(process, child)
                return _News(child, child.pid, status)
        for tracee in tracees:
            if not process.tracees[tracee]:
                process.tracees[tracee] = not keeps
                return _News(tracee.process, tracee.tid, signals["SIGSTOP"] << 8 | 0x7F)
        return None

    news = attempt()
    if news is None and not options & WNOHANG:
        news = await thread.wait_for(attempt, [process.changed], "a child to end")
    if news and usage:
        _write_usage(thread, usage, _with_children(news.process))
    return news


@syscall("wait4")
@syscall("waitpid", usage=0)
async def wait4(thread: Thread, pid: Int, status: Pointer, options: UInt, usage: Pointer) -> int:
    check_flags(options, _ALWAYS_ALLOWED)
    if pid == -(2**31):
        raise error(errno.ESRCH)
    group = -pid or thread.process.group_id

    def matches(number: int, child: Process) -> bool:
        return number == pid if pid > 0 else pid == -1 or child.group_id == group

    news = await _wait(thread, matches, options | WEXITED, usage)
    if news is None:
        return 0
    if status:
        thread.memory.pack("i", status, news.status)
    return news.id


@syscall("waitid")
async def waitid(
    thread: Thread, kind: Int, which: Int, info: Pointer, options: UInt, usage: Pointer
) -> None:
    if kind != P_ALL and which < (kind == P_PID):
        raise error(errno.EINVAL)
    never_waits = False
    if kind == P_PIDFD:
        never_waits = bool(thread.process.descriptors.get(which).flags & os.O_NONBLOCK)
        kind, which = P_PID, process_at(thread, which).pid
    unknown = options & ~(_ALWAYS_ALLOWED | WEXITED | WNOWAIT) or kind not in (P_ALL, P_PID, P_PGID)
    if unknown or not options & (WEXITED | WSTOPPED | WCONTINUED):
        raise error(errno.EINVAL)
    group = which or thread.process.group_id

    def matches(number: int, child: Process) -> bool:
        return kind == P_ALL or (number == which if kind == P_PID else child.group_id == group)

    news = await _wait(thread, matches, options | WNOHANG * never_waits, usage)
    if never_waits and not news and not options & WNOHANG:
        raise error(errno.EAGAIN)
    if info:
        sigchld = thread.abi.signals["SIGCHLD"]
        signal = child_info(news.process, news.status, sigchld) if news else SignalInfo(0, 0)
        thread.memory.write(info, thread.abi.pack_info(signal))


def _write_usage(thread: Thread, address: int, usage: Usage) -> None:
    user_time, system_time = (
        divmod(thread.kernel.clock.in_ns(time) // 1000, 10**6)
        for time in (usage.user, usage.system)
    )
    peak_kib, switches = usage.peak_pages * PAGE_SIZE // 1024, (usage.waits, usage.preemptions)
    memory = peak_kib, 0, 0, 0, usage.faults
    thread.memory.pack("18l", address, *user_time, *system_time, *memory, *[0] * 7, *switches)


@syscall("getrusage")
def getrusage(thread: Thread, who: Int, address: Pointer) -> None:
    process, usage = thread.process, thread.process.usage
    figures = {
        RUSAGE_SELF: usage,
        RUSAGE_CHILDREN: process.child_usage,
        RUSAGE_THREAD: replace(thread.used(), peak_pages=usage.peak_pages),
    }
    _write_usage(thread, address, required(figures.get(who), errno.EINVAL))


@syscall("times")
def times(thread: Thread, address: Pointer) -> int:
    clock, process = thread.kernel.clock, thread.process
    tick_ns = NS_PER_S // CLOCK_TICKS_PER_S
    if address:
        own, children = process.usage, process.child_usage
        spent = own.user, own.system, children.user, children.system
        thread.memory.pack("4l", address, *map(clock.in_ticks, spent))
    return (BOOT_UPTIME_NS + clock.now_ns) // tick_ns
