"""System calls that send signals. They reach only guests: no PID of the host can be named."""

import errno

from blockwatt.engine.linux.abi.signals import FIRST_REALTIME, SI_TKILL, SI_USER, SignalInfo
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.signalling import send_signal, sent_by
from blockwatt.engine.linux.process.tasks import INIT_PID, Process, Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, syscall
from blockwatt.engine.linux.syscalls.identity import process_named
from blockwatt.engine.linux.syscalls.signals import check_signal

#: No `Int` is this large.
_ANY_PID = 1 << 32
_MAX_QUEUED = 1 << 16


def _may_signal(sender: Process, process: Process, number: int) -> bool:
    continues = number == sender.kernel.abi.signals["SIGCONT"]
    return sender.credentials.may_signal(process.credentials) or (
        continues and sender.session_id == process.session_id
    )


def _send(sender: Thread, process: Process, info: SignalInfo, thread: Thread | None = None) -> None:
    check_signal(sender, info.number, lowest=0)
    if not _may_signal(sender.process, process, info.number):
        raise error(errno.EPERM)
    if info.number >= FIRST_REALTIME:
        queues = [pending.queue for pending in process.all_pending]
        if sum(map(len, queues)) >= min(process.limits["SIGPENDING"][0], _MAX_QUEUED):
            if info.code != SI_USER:
                raise error(errno.EAGAIN)
            # `kill` never fails for this, but the signal is no longer queued twice.
            if any(other.number == info.number for queue in queues for other in queue):
                return
    if info.number:
        sender.kernel.profiler.kernel.did("signal sent")
        send_signal(process, info, thread)


def _process(thread: Thread, pid: int) -> Process:
    if pid == INIT_PID:
        raise error(errno.EPERM)
    return process_named(thread, pid or -1)


def _thread(thread: Thread, pid: int, tid: int) -> Thread:
    if tid <= 0 or pid <= 0:
        raise error(errno.EINVAL)
    target = thread.kernel.threads.get(tid)
    if target is None or pid not in (_ANY_PID, target.process.pid):
        raise error(errno.ESRCH)
    return target


@syscall("kill")
def kill(thread: Thread, pid: Int, number: Int) -> None:
    caller, everyone = thread.process, thread.kernel.processes.values()
    if pid > 0:
        named = [_process(thread, pid)]
    elif pid == -1:
        named = [process for process in everyone if process is not caller]
    else:
        named = [process for process in everyone if process.group_id == (-pid or caller.group_id)]
    if not named:
        raise error(errno.ESRCH)
    check_signal(thread, number, lowest=0)
    allowed = [process for process in named if _may_signal(caller, process, number)]
    if not allowed and pid != -1:
        raise error(errno.EPERM)
    for process in allowed:
        _send(thread, process, sent_by(caller, number, SI_USER))


@syscall("tgkill")
@syscall("tkill", pid=_ANY_PID)
def tgkill(thread: Thread, pid: Int, tid: Int, number: Int) -> None:
    target = _thread(thread, pid, tid)
    _send(thread, target.process, sent_by(thread.process, number, SI_TKILL), target)


def _read_info(thread: Thread, address: int, number: int, target_id: int) -> SignalInfo:
    """Nobody may pass a signal off to another as the kernel's, or as that of `kill`."""
    info = thread.abi.read_info(thread.memory, address, number)
    if (info.code >= SI_USER or info.code == SI_TKILL) and target_id != thread.tid:
        raise error(errno.EPERM)
    return info


@syscall("rt_sigqueueinfo")
def rt_sigqueueinfo(thread: Thread, pid: Int, number: Int, address: Pointer) -> None:
    info = _read_info(thread, address, number, pid)
    _send(thread, _process(thread, pid), info)


@syscall("rt_tgsigqueueinfo")
def rt_tgsigqueueinfo(thread: Thread, pid: Int, tid: Int, number: Int, address: Pointer) -> None:
    target = _thread(thread, pid, tid)
    _send(thread, target.process, _read_info(thread, address, number, tid), target)
