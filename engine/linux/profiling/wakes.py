"""Tells the recording what a call that had to wait was waiting for."""

from functools import cache

from blockwatt.engine.linux.common.waiting import Waited
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.waits import NO_LOCK, WaitKind

#: By the start of the call's name. Any other waits on a file.
_KINDS = {
    WaitKind.FUTEX: ("futex",),
    WaitKind.EXIT: ("wait", "clone", "vfork"),
    WaitKind.SIGNAL: ("pause", "sig", "rt_sig"),
    WaitKind.IPC: ("ipc", "msg", "sem", "mq_"),
    WaitKind.SOCKET: ("accept", "connect", "recv", "send", "socketcall"),
}
_FUTEX = WaitKind.FUTEX


@cache
def _kind_of(call: str) -> WaitKind:
    return next((kind for kind, starts in _KINDS.items() if call.startswith(starts)), WaitKind.FILE)


def note_wake(thread: Thread, call: str, waited: Waited) -> None:
    """The call is over. Only its last wake counts, since the others did not let it end."""
    waits, cause, kind = thread.kernel.profiler.waits, waited.cause, _kind_of(call)
    lock_id = thread.lock_id if kind is _FUTEX else NO_LOCK
    if isinstance(cause, tuple):
        if thread.has_signal():
            kind = WaitKind.SIGNAL
        elif kind is _FUTEX and cause[0] not in thread.kernel.threads:
            kind = WaitKind.EXIT
        waits.follow(cause, kind, lock_id)
    elif waited.deadline:
        waits.meet_deadline(*waited.deadline, waited.since_ns, waited.idle_ns)
    elif cause:
        waits.let_pass(cause, waited.delay_ns, waited.idle_ns, lock_id)
