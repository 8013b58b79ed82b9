"""Tells the recording what a call that had to wait was waiting for."""

from blockwatt.engine.linux.process.tasks import Thread, Waited
from blockwatt.engine.protocol import NO_LOCK, WaitKind

#: By the start of the call's name. Any other waits on a file.
_KINDS = {
    WaitKind.FUTEX: ("futex",),
    WaitKind.EXIT: ("wait", "clone", "vfork"),
    WaitKind.SIGNAL: ("pause", "sig", "rt_sig"),
    WaitKind.IPC: ("ipc", "msg", "sem", "mq_"),
    WaitKind.SOCKET: ("accept", "connect", "recv", "send", "socketcall"),
}
_known: dict[str, WaitKind] = {}


def _kind_of(call: str) -> WaitKind:
    if call not in _known:
        kinds = (kind for kind, starts in _KINDS.items() if call.startswith(starts))
        _known[call] = next(kinds, WaitKind.FILE)
    return _known[call]


def note_wake(thread: Thread, call: str, waited: Waited) -> None:
    """The call is over. Only its last wake counts, since the others did not let it end."""
    waits, cause = thread.kernel.profiler.waits, waited.cause
    lock_id = thread.lock_id if call.startswith("futex") else NO_LOCK
    if isinstance(cause, tuple):
        kind = WaitKind.SIGNAL if thread.has_signal() else _kind_of(call)
        if kind is WaitKind.FUTEX and cause[0] not in thread.kernel.threads:
            kind = WaitKind.EXIT
        waits.follow(cause, kind, lock_id)
    elif cause:
        waits.let_pass(cause, waited.delay_ns, waited.idle_ns, lock_id)
