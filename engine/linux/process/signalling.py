"""Making signals pending, and what happens at once: stopping and continuing."""

from blockwatt.engine.linux.abi.base import Abi
from blockwatt.engine.linux.abi.signals import SIG_DFL, SIG_IGN, Action, SignalInfo, bit
from blockwatt.engine.linux.process.tasks import Kernel, Process, Thread
from blockwatt.engine.waits import WaitKind

SA_NOCLDSTOP = 1
CLD_EXITED, CLD_KILLED, CLD_STOPPED, CLD_CONTINUED = 1, 2, 5, 6
STATUS_CONTINUED = 0xFFFF
STOP_SIGNALS = ("SIGSTOP", "SIGTSTP", "SIGTTIN", "SIGTTOU")
_IGNORED_BY_DEFAULT = ("SIGCHLD", "SIGCONT", "SIGURG", "SIGWINCH")
_DEFAULT = Action()


def action_of(process: Process, number: int) -> Action:
    return process.actions.get(number, _DEFAULT)


def unblockable(abi: Abi) -> int:
    return bit(abi.signals["SIGKILL"]) | bit(abi.signals["SIGSTOP"])


def is_ignored(process: Process, number: int) -> bool:
    handler = action_of(process, number).handler
    name = process.kernel.abi.signal_name(number)
    return handler == SIG_IGN or (handler == SIG_DFL and name in _IGNORED_BY_DEFAULT)


def stops_process(process: Process, number: int) -> bool:
    name = process.kernel.abi.signal_name(number)
    return name in STOP_SIGNALS and action_of(process, number).handler == SIG_DFL


def discard_pending(process: Process, signals: int) -> None:
    for pending in process.all_pending:
        pending.discard(signals)


def sent_by(sender: Process, number: int, code: int) -> SignalInfo:
    details = sender.kernel.abi.pack("iI", sender.pid, sender.credentials.uids[0])
    return SignalInfo(number, code, details)


def send_signal(process: Process, info: SignalInfo, thread: Thread | None = None) -> None:
    """To one thread, or else to the first that does not block it."""
    if process.ended:
        return
    process.senders[info.number] = process.kernel.doer()
    _end_stop(process, info.number)
    candidates = [thread] if thread else process.threads
    taker = next((t for t in candidates if not t.blocked & bit(info.number)), None)
    if taker is None:
        (thread or process).pending.add(info)
    elif stops_process(process, info.number):
        stop_process(process, info.number)
    elif not is_ignored(process, info.number):
        taker.pending.add(info)
        if taker.wait:
            taker.wake()
    process.signalled.wake()


def raise_in_thread(thread: Thread, name: str) -> None:
    send_signal(thread.process, sent_by(thread.process, thread.abi.signals[name], 0), thread)


def signal_group(kernel: Kernel, group_id: int, name: str) -> None:
    for process in list(kernel.processes.values()):
        if process.group_id == group_id:
            send_signal(process, SignalInfo(kernel.abi.signals[name]))


def force_signal(thread: Thread, info: SignalInfo) -> None:
    """A fault cannot wait: if it is blocked or ignored, it kills."""
    process = thread.process
    if thread.blocked & bit(info.number) or action_of(process, info.number).handler == SIG_IGN:
        thread.blocked &= ~bit(info.number)
        process.actions.pop(info.number, None)
    thread.fault = info


def take_signal(thread: Thread, wanted: int) -> SignalInfo | None:
    return thread.pending.take(wanted) or thread.process.pending.take(wanted)


def accept_signal(thread: Thread, wanted: int) -> SignalInfo | None:
    """For a thread that asks for a signal, and might have had to wait for it."""
    if info := take_signal(thread, wanted):
        follow_sender(thread, info.number)
    return info


def follow_sender(thread: Thread, number: int) -> None:
    if sender := thread.process.senders.pop(number, None):
        thread.kernel.profiler.waits.follow(sender, WaitKind.SIGNAL)


def stop_process(process: Process, number: int) -> None:
    if not process.stopped:
        process.stopped = True
        _report_to_parent(process, number << 8 | 0x7F)


def _end_stop(process: Process, number: int) -> None:
    signals = process.kernel.abi.signals
    if number == signals["SIGCONT"]:
        discard_pending(process, sum(bit(signals[name]) for name in STOP_SIGNALS))
    if process.stopped and number in (signals["SIGCONT"], signals["SIGKILL"]):
        process.stopped = False
        for thread in process.threads:
            process.kernel.profiler.waits.make_follow(thread.tid, WaitKind.SIGNAL)
            thread.wake()
        if number == signals["SIGCONT"]:
            _report_to_parent(process, STATUS_CONTINUED)


def child_info(child: Process, status: int, number: int) -> SignalInfo:
    """The `siginfo_t` for a change of state that `wait4` encodes as `status`."""
    abi = child.kernel.abi
    if status == STATUS_CONTINUED:
        code, value = CLD_CONTINUED, abi.signals["SIGCONT"]
    elif status & 0xFF == 0x7F:
        code, value = CLD_STOPPED, status >> 8
    else:
        code, value = (CLD_KILLED, status & 0x7F) if status & 0x7F else (CLD_EXITED, status >> 8)
    user, whole = child.user_time, child.cpu_time
    ticks = map(child.kernel.clock.in_ticks, (user, whole - user))
    details = abi.pack("iIlll", child.pid, child.credentials.uids[0], value, *ticks)
    return SignalInfo(number, code, details)


def _report_to_parent(process: Process, status: int) -> None:
    process.wait_status, process.changed_by = status, process.kernel.doer()
    if parent := process.parent:
        number = process.kernel.abi.signals["SIGCHLD"]
        if not action_of(parent, number).flags & SA_NOCLDSTOP:
            send_signal(parent, child_info(process, status, number))
        parent.changed.wake()
