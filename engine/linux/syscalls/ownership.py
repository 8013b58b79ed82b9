"""The signals that an open file sends to its owner: SIGIO and SIGURG."""

import errno
from functools import partial
from select import POLLERR, POLLHUP, POLLIN, POLLOUT

from blockwatt.engine.linux.abi.signals import SignalInfo
from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.common.waiting import HostQueue, OutsideQueue
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.hostfiles import Outside
from blockwatt.engine.linux.files.inotify import Inotify
from blockwatt.engine.linux.files.pipes import PipeEnd
from blockwatt.engine.linux.process.signalling import send_signal
from blockwatt.engine.linux.process.tasks import Kernel, Thread
from blockwatt.engine.linux.sockets.socket import Socket

THREAD, PROCESS, GROUP = range(3)
#: The `si_code` and `si_band` of each reason for SIGIO.
Reason = tuple[int, int]
INPUT, OUTPUT, MESSAGE, HANG_UP = (1, 0x41), (2, 0x304), (3, 0x441), (6, 0x18)


def set_owner(thread: Thread, file: File, kind: int, owner: int) -> None:
    kernel = thread.kernel
    if kind not in (THREAD, PROCESS, GROUP):
        raise error(errno.EINVAL)
    groups = (process.group_id for process in kernel.processes.values())
    if owner and not (owner in kernel.threads or owner in kernel.processes or owner in groups):
        raise error(errno.ESRCH)
    file.owner = kind, owner
    if isinstance(file, Socket):
        file.on_urgent = partial(_send, kernel, file, SignalInfo(kernel.abi.signals["SIGURG"]))


def set_owner_by_sign(thread: Thread, file: File, owner: int) -> None:
    set_owner(thread, file, GROUP if owner < 0 else PROCESS, abs(owner))


def signed_owner(file: File) -> int:
    kind, owner = file.owner
    return -owner if kind == GROUP else owner


def claim(thread: Thread, file: File) -> None:
    """For the caller, unless it has an owner."""
    if not file.owner[1]:
        set_owner(thread, file, PROCESS, thread.process.pid)


def _send(kernel: Kernel, file: File, info: SignalInfo) -> None:
    kind, owner = file.owner
    if kind == THREAD:
        if thread := kernel.threads.get(owner):
            send_signal(thread.process, info, thread)
        return
    for process in list(kernel.processes.values()):
        if owner == (process.group_id if kind == GROUP else process.pid):
            send_signal(process, info)


def signal_owner(kernel: Kernel, file: File, fd: int, reason: Reason) -> None:
    """Only a signal that F_SETSIG has chosen says which file it is from, and why."""
    code, band = reason
    if file.signal:
        _send(kernel, file, SignalInfo(file.signal, code, kernel.abi.pack("li", band, fd)))
    else:
        _send(kernel, file, SignalInfo(kernel.abi.signals["SIGIO"]))


def begin_signalling(thread: Thread, file: File, fd: int) -> bool:
    """For O_ASYNC. False for the kinds of file that take no notice of it."""
    if not (isinstance(file, Socket | PipeEnd | Inotify | Outside) or file.terminal):
        return False
    if any(type(queue) in (HostQueue, OutsideQueue) for queue in file.queues(POLLIN)):
        raise Unsupported("O_ASYNC for input from outside the run")
    if file.terminal:
        claim(thread, file)
    kernel = thread.kernel

    def on_input() -> None:
        events = file.poll()
        if events & (POLLIN | POLLHUP | POLLERR):
            hung_up = isinstance(file, Socket) and events & POLLHUP
            signal_owner(kernel, file, fd, HANG_UP if hung_up else INPUT)

    def on_output() -> None:
        # A pipe tells of all new room; other files only after a write has found none.
        if (file.was_full or isinstance(file, PipeEnd)) and file.poll() & POLLOUT:
            file.was_full = False
            signal_owner(kernel, file, fd, OUTPUT)

    listeners = [(queue, on_input) for queue in file.queues(POLLIN) if file.readable]
    listeners += [(queue, on_output) for queue in file.queues(POLLOUT) if file.writable]
    for queue, listener in listeners:
        queue.listeners[listener] = None

    def end() -> None:
        for queue, listener in listeners:
            del queue.listeners[listener]

    file.end_signalling = end
    file.on_release.append(end)
    return True


def end_signalling(file: File) -> None:
    if end := file.end_signalling:
        file.on_release.remove(end)
        file.end_signalling = None
        end()
