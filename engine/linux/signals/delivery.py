"""Acting on pending signals, as a thread is about to return to its own code."""

from dataclasses import replace

from blockwatt.engine.linux.abi.base import SS_DISABLE, SS_ONSTACK, Delivery
from blockwatt.engine.linux.abi.signals import SIG_DFL, SIG_IGN, AltStack, SignalInfo, bit
from blockwatt.engine.linux.process import signalling
from blockwatt.engine.linux.process.lifecycle import kill_process
from blockwatt.engine.linux.process.sequences import abort_sequence
from blockwatt.engine.linux.process.tasks import Thread

SA_ONSTACK, SA_RESTART, SA_NODEFER, SA_RESETHAND = 1 << 27, 1 << 28, 1 << 30, 1 << 31
SS_AUTODISARM = 1 << 31


def call_is_repeated(thread: Thread, restartable: bool) -> bool:
    """Whether an interrupted call starts again after the next signal, or fails with EINTR."""
    ready = thread.pending.bits & ~thread.blocked or thread.process.pending.bits & ~thread.blocked
    action = signalling.action_of(thread.process, (ready & -ready).bit_length())
    return action.handler in (SIG_DFL, SIG_IGN) or (restartable and bool(action.flags & SA_RESTART))


def is_on_alt_stack(thread: Thread) -> bool:
    return not thread.alt_stack.disarms and thread.alt_stack.holds(thread.kernel.machine.sp)


def packed_alt_stack(thread: Thread) -> bytes:
    stack = thread.alt_stack
    state = SS_ONSTACK * is_on_alt_stack(thread) if stack.size else SS_DISABLE
    return thread.abi.pack_stack(stack, state | SS_AUTODISARM * stack.disarms)


def deliver_signals(thread: Thread) -> None:
    """The thread's registers must be in the processor."""
    process = thread.process
    while not thread.ended and not process.stopped:
        fault, thread.fault = thread.fault, None
        killed = thread.pending.take(signalling.unblockable(thread.abi))
        info = killed or fault or signalling.take_signal(thread, ~thread.blocked)
        if info is None:
            break
        if signalling.is_ignored(process, info.number):
            continue
        if signalling.stops_process(process, info.number):
            signalling.stop_process(process, info.number)
        elif signalling.action_of(process, info.number).handler == SIG_DFL:
            signalling.follow_sender(thread, info.number)
            kill_process(process, info.number, thread.kernel.machine.pc)
        else:
            # Otherwise it would not have waited for the signal, but gone on with its work.
            if thread.saved_blocked is not None:
                signalling.follow_sender(thread, info.number)
            _enter_handler(thread, info)
    thread.restore_mask()


def _enter_handler(thread: Thread, info: SignalInfo) -> None:
    abi, machine, process = thread.abi, thread.kernel.machine, thread.process
    action, stack = signalling.action_of(process, info.number), thread.alt_stack
    thread.kernel.profiler.kernel.enter("signal delivery")
    if thread.rseq:
        abort_sequence(thread)
    top = machine.sp - abi.red_zone
    if action.flags & SA_ONSTACK and stack.size and not is_on_alt_stack(thread):
        top = stack.base + stack.size
    blocked = thread.blocked if thread.saved_blocked is None else thread.saved_blocked
    delivery = Delivery(info, action, top, blocked, packed_alt_stack(thread))
    interrupted = machine.pc, machine.sp
    try:
        abi.enter_handler(machine, thread.memory, delivery)
    except OSError:
        # There is no room for the frame, as when the stack has overflowed.
        segv = abi.signals["SIGSEGV"]
        if info.number == segv:
            process.actions.pop(segv)
        signalling.force_signal(thread, SignalInfo(segv))
        return
    # Once SP is above its frame, the handler has returned or was jumped out of.
    lowest_sp = stack.base if stack.holds(machine.sp) else 0
    thread.kernel.profiler.entered_handler(*interrupted, lowest_sp, machine.sp + 2 * abi.word_size)
    if stack.disarms:
        thread.alt_stack = AltStack()
    thread.saved_blocked = None
    thread.blocked |= action.mask | (0 if action.flags & SA_NODEFER else bit(info.number))
    thread.blocked &= ~signalling.unblockable(abi)
    if action.flags & SA_RESETHAND:
        process.actions[info.number] = replace(action, handler=SIG_DFL)
