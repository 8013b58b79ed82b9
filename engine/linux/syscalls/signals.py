"""System calls on how a thread takes signals."""

import errno
from contextlib import suppress
from dataclasses import replace

from blockwatt.engine.linux.abi.base import SA_RESTORER, SS_DISABLE, SS_ONSTACK
from blockwatt.engine.linux.abi.signals import (
    Action,
    AltStack,
    SignalInfo,
    bit,
)
from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.process import signalling
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.signals.delivery import (
    SA_NODEFER,
    SA_ONSTACK,
    SA_RESETHAND,
    SA_RESTART,
    SS_AUTODISARM,
    is_on_alt_stack,
    packed_alt_stack,
)
from blockwatt.engine.linux.syscalls.common import sigset
from blockwatt.engine.linux.syscalls.common.registry import (
    NO_RESULT,
    Int,
    Pointer,
    Size,
    UInt,
    syscall,
)
from blockwatt.engine.linux.syscalls.common.timespec import deadline_from

#: With SA_THIRTYTWO and SA_EXPOSE_TAGBITS. Programs learn what Linux knows from what it keeps.
_ACTION_FLAGS = SA_ONSTACK | SA_RESTART | SA_NODEFER | SA_RESETHAND | SA_RESTORER | 0x02000800
_MINSIGSTKSZ = 2048
_LOW_HALF = 0xFFFFFFFF


def check_signal(thread: Thread, number: int, lowest: int = 1) -> None:
    # MIPS has 128 signals, but a wait status cannot name the last.
    if not lowest <= number <= min(8 * thread.abi.sigset_size, 127):
        raise error(errno.EINVAL)


def _exchange_action(thread: Thread, number: int, new: Action | None) -> Action:
    # Go sets the action of each, though the last on MIPS cannot be sent.
    if number != 8 * thread.abi.sigset_size:
        check_signal(thread, number)
    process, old = thread.process, signalling.action_of(thread.process, number)
    if new:
        abi, unblockable = thread.abi, signalling.unblockable(thread.abi)
        if bit(number) & unblockable:
            raise error(errno.EINVAL)
        known = _ACTION_FLAGS | signalling.SA_NOCLDSTOP | abi.sa_nocldwait | abi.sa_siginfo
        process.actions[number] = replace(
            new, flags=new.flags & known, mask=new.mask & ~unblockable
        )
        if signalling.is_ignored(process, number):
            signalling.discard_pending(process, bit(number))
    return old


@syscall("rt_sigaction")
def rt_sigaction(thread: Thread, number: Int, new: Pointer, old: Pointer, size: Size) -> None:
    sigset.check_sigset_size(thread, size)
    abi, memory = thread.abi, thread.memory
    before = _exchange_action(thread, number, abi.read_action(memory, new) if new else None)
    if old:
        abi.write_action(memory, old, before)


@syscall("sigaction")
def sigaction(thread: Thread, number: Int, new: Pointer, old: Pointer) -> None:
    action = None
    if new:
        handler, mask, flags, restorer = thread.memory.unpack("4L", new)
        action = Action(handler, flags, restorer, mask)
    before = _exchange_action(thread, number, action)
    if old:
        thread.memory.pack("4L", old, before.handler, before.mask, before.flags, before.restorer)


def _change_mask(thread: Thread, how: int, signals: int, kept: int = 0) -> None:
    old = thread.blocked
    choices = (old | signals, old & ~signals, old & kept | signals)
    if not 0 <= how - thread.abi.sig_block < len(choices):
        raise error(errno.EINVAL)
    thread.blocked = choices[how - thread.abi.sig_block] & ~signalling.unblockable(thread.abi)


@syscall("rt_sigprocmask")
def rt_sigprocmask(thread: Thread, how: Int, new: Pointer, old: Pointer, size: Size) -> None:
    sigset.check_sigset_size(thread, size)
    before = thread.blocked
    if new:
        _change_mask(thread, how, sigset.read_sigset(thread, new, size))
    if old:
        thread.memory.write(old, before.to_bytes(size, "little"))


@syscall("sigprocmask")
def sigprocmask(thread: Thread, how: Int, new: Pointer, old: Pointer) -> None:
    before = thread.blocked
    if new:
        _change_mask(thread, how, thread.memory.unpack("I", new)[0], kept=~_LOW_HALF)
    if old:
        thread.memory.pack("I", old, before)


@syscall("rt_sigpending")
def rt_sigpending(thread: Thread, address: Pointer, size: Size) -> None:
    if size > thread.abi.sigset_size:
        raise error(errno.EINVAL)
    pending = (thread.pending.bits | thread.process.pending.bits) & thread.blocked
    thread.memory.write(address, pending.to_bytes(thread.abi.sigset_size, "little")[:size])


@syscall("sigpending")
def sigpending(thread: Thread, address: Pointer) -> None:
    pending = (thread.pending.bits | thread.process.pending.bits) & thread.blocked
    thread.memory.pack("I", address, pending)


@syscall("pause")
async def pause(thread: Thread) -> None:
    await thread.wait_for(lambda: None, [], "a signal", restart=False)


@syscall("rt_sigsuspend")
async def rt_sigsuspend(thread: Thread, mask: Pointer, size: Size) -> None:
    thread.blocked, thread.saved_blocked = sigset.read_sigset(thread, mask, size), thread.blocked
    await pause(thread)


@syscall("old_sigsuspend")
async def sigsuspend(thread: Thread, unused: Int, also_unused: Int, mask: UInt) -> None:
    thread.saved_blocked = thread.blocked
    thread.blocked = mask & ~signalling.unblockable(thread.abi)
    await pause(thread)


@syscall("rt_sigtimedwait", "rt_sigtimedwait_time64")
async def rt_sigtimedwait(
    thread: Thread, signals: Pointer, info: Pointer, timeout: Pointer, size: Size, *, time64: bool
) -> int:
    wanted = sigset.read_sigset(thread, signals, size)
    taken = await thread.wait_for(
        lambda: signalling.accept_signal(thread, wanted),
        [thread.process.signalled],
        "a signal",
        deadline_ns=deadline_from(thread, timeout, time64),
        restart=False,
    )
    taken = required(taken, errno.EAGAIN)
    if info:
        thread.memory.write(info, thread.abi.pack_info(taken))
    return taken.number


def _set_alt_stack(thread: Thread, address: int) -> None:
    stack, flags = thread.abi.read_stack(thread.memory, address)
    mode = flags & ~SS_AUTODISARM
    if is_on_alt_stack(thread):
        raise error(errno.EPERM)
    if mode not in (0, SS_ONSTACK, SS_DISABLE):
        raise error(errno.EINVAL)
    if mode != SS_DISABLE and stack.size < _MINSIGSTKSZ:
        raise error(errno.ENOMEM)
    stack = AltStack() if mode == SS_DISABLE else stack
    thread.alt_stack = replace(stack, disarms=mode != flags)


@syscall("sigaltstack")
def sigaltstack(thread: Thread, new: Pointer, old: Pointer) -> None:
    before = packed_alt_stack(thread)
    if new:
        _set_alt_stack(thread, new)
    if old:
        thread.memory.write(old, before)


@syscall("sigreturn", realtime=False)
@syscall("rt_sigreturn", realtime=True)
def sigreturn(thread: Thread, *, realtime: bool) -> int:
    machine = thread.kernel.machine
    try:
        blocked, stack = thread.abi.leave_handler(machine, thread.memory, realtime)
    except OSError:
        signalling.force_signal(thread, SignalInfo(thread.abi.signals["SIGSEGV"]))
        return NO_RESULT
    thread.blocked = blocked & ~signalling.unblockable(thread.abi)
    if stack:
        with suppress(OSError):
            _set_alt_stack(thread, stack)
    # The handler may have changed a word between a load-exclusive and its store.
    context = machine.save()
    machine.clear_monitor(context)
    machine.restore(context)
    thread.kernel.profiler.left_handler(machine.pc)
    return NO_RESULT
