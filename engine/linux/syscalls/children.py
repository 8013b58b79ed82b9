"""System calls that wait for children, and report the time that they used."""

import errno
from collections.abc import Callable

from blockwatt.engine.linux.abi.signals import SignalInfo
from blockwatt.engine.linux.common.clock import BOOT_UPTIME_NS, CLOCK_TICKS_PER_S, NS_PER_S
from blockwatt.engine.linux.common.errors import check_flags, error, required
from blockwatt.engine.linux.process.lifecycle import reap
from blockwatt.engine.linux.process.signalling import STATUS_CONTINUED, child_info
from blockwatt.engine.linux.process.tasks import Process, Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, UInt, syscall
from blockwatt.engine.linux.syscalls.eventfds import process_at

WNOHANG, WSTOPPED, WEXITED, WCONTINUED, WNOWAIT = 1, 2, 4, 8, 1 << 24
_WNOTHREAD, _WALL, _WCLONE = 1 << 29, 1 << 30, 1 << 31
_ALWAYS_ALLOWED = WNOHANG | WSTOPPED | WCONTINUED | _WNOTHREAD | _WALL | _WCLONE
P_ALL, P_PID, P_PGID, P_PIDFD = 0, 1, 2, 3
RUSAGE_SELF, RUSAGE_CHILDREN, RUSAGE_THREAD = 0, -1, 1


def _has_news(child: Process, options: int) -> bool:
    if child.wait_status is None:
        return False
    change = WCONTINUED if child.wait_status == STATUS_CONTINUED else WSTOPPED
    return bool(options & (WEXITED if child.ended else change))


async def _wait(
    thread: Thread, matches: Callable[[Process], bool], options: int, usage: int
) -> tuple[Process, int] | None:
    process, sigchld = thread.process, thread.abi.signals["SIGCHLD"]

    def attempt() -> Process | None:
        children = [
            child
            for child in process.children
            if matches(child)
            and (options & _WALL or (child.exit_signal != sigchld) == bool(options & _WCLONE))
        ]
        if not children:
            raise error(errno.ECHILD)
        return next((child for child in children if _has_news(child, options)), None)

    child = attempt()
    if child is None and not options & WNOHANG:
        child = await thread.wait_for(attempt, [process.changed], "a child to end")
    if child is None or child.wait_status is None:
        return None
    status = child.wait_status
    if not options & WNOWAIT:
        child.wait_status = None
        if child.ended:
            reap(child)
    if usage:
        _write_usage(thread, usage, child.instructions + child.child_instructions, 0)
    return child, status


@syscall("wait4")
@syscall("waitpid", usage=0)
async def wait4(thread: Thread, pid: Int, status: Pointer, options: UInt, usage: Pointer) -> int:
    check_flags(options, _ALWAYS_ALLOWED)
    group = -pid or thread.process.group_id

    def matches(child: Process) -> bool:
        return child.pid == pid if pid > 0 else pid == -1 or child.group_id == group

    news = await _wait(thread, matches, options | WEXITED, usage)
    if news is None:
        return 0
    if status:
        thread.memory.pack("i", status, news[1])
    return news[0].pid


@syscall("waitid")
async def waitid(
    thread: Thread, kind: Int, which: Int, info: Pointer, options: UInt, usage: Pointer
) -> None:
    if kind == P_PIDFD:
        kind, which = P_PID, process_at(thread, which).pid
    unknown = options & ~(_ALWAYS_ALLOWED | WEXITED | WNOWAIT) or kind not in (P_ALL, P_PID, P_PGID)
    if unknown or not options & (WEXITED | WSTOPPED | WCONTINUED):
        raise error(errno.EINVAL)
    group = which or thread.process.group_id

    def matches(child: Process) -> bool:
        return kind == P_ALL or (child.pid == which if kind == P_PID else child.group_id == group)

    news = await _wait(thread, matches, options, usage)
    if info:
        signal = child_info(*news, thread.abi.signals["SIGCHLD"]) if news else SignalInfo(0, 0)
        thread.memory.write(info, thread.abi.pack_info(signal))


def _write_usage(thread: Thread, address: int, instructions: int, resident_kib: int) -> None:
    user_time = divmod(thread.kernel.clock.duration_ns(instructions) // 1000, 10**6)
    thread.memory.pack("18l", address, *user_time, 0, 0, resident_kib, *[0] * 13)


@syscall("getrusage")
def getrusage(thread: Thread, who: Int, address: Pointer) -> None:
    process = thread.process
    counts = {
        RUSAGE_SELF: process.instructions,
        RUSAGE_CHILDREN: process.child_instructions,
        RUSAGE_THREAD: thread.instructions,
    }
    instructions = required(counts.get(who), errno.EINVAL)
    _write_usage(thread, address, instructions, 4 * thread.memory.resident_pages())


@syscall("times")
def times(thread: Thread, address: Pointer) -> int:
    clock, process = thread.kernel.clock, thread.process
    tick_ns = NS_PER_S // CLOCK_TICKS_PER_S
    if address:
        own = clock.duration_ns(process.instructions) // tick_ns
        children = clock.duration_ns(process.child_instructions) // tick_ns
        thread.memory.pack("4l", address, own, 0, children, 0)
    return (BOOT_UPTIME_NS + clock.now_ns) // tick_ns
