"""System calls that start threads and processes."""

import errno
import os
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from blockwatt.engine.cpu.machine import Context
from blockwatt.engine.cpu.memory import PAGE_SIZE
from blockwatt.engine.linux.abi.signals import SIG_IGN, Action
from blockwatt.engine.linux.common.errors import Unsupported, check_flags, error
from blockwatt.engine.linux.common.waiting import Wait
from blockwatt.engine.linux.process import lifecycle
from blockwatt.engine.linux.process.joins import note_joins
from blockwatt.engine.linux.process.limits import check_room_for_task
from blockwatt.engine.linux.process.signalling import unblockable
from blockwatt.engine.linux.process.tasks import Process, Thread
from blockwatt.engine.linux.syscalls.common import lookup
from blockwatt.engine.linux.syscalls.common.registry import Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.eventfds import ProcessHandle

CLONE_VM, CLONE_FS, CLONE_FILES, CLONE_SIGHAND, CLONE_PIDFD = (1 << n for n in range(8, 13))
CLONE_VFORK, CLONE_PARENT, CLONE_THREAD, CLONE_NEWNS = (1 << n for n in range(14, 18))
CLONE_SETTLS, CLONE_PARENT_SETTID, CLONE_CHILD_CLEARTID = 1 << 19, 1 << 20, 1 << 21
CLONE_DETACHED, CLONE_CHILD_SETTID = 1 << 22, 1 << 24
CLONE_CLEAR_SIGHAND, CLONE_INTO_CGROUP = 1 << 32, 1 << 33
_NAMESPACES, _SIGNAL_BITS = 0x7E020080, 0xFF
_CONTRADICTIONS = (
    CLONE_NEWNS | CLONE_FS,
    CLONE_SIGHAND | CLONE_CLEAR_SIGHAND,
    CLONE_PIDFD | CLONE_THREAD,
    CLONE_PIDFD | CLONE_DETACHED,
)
_ARGUMENTS_SIZES = 64, 88


class _Request(NamedTuple):
    flags: int
    exit_signal: int
    stack: int = 0
    tls: int = 0
    #: Where the new id, and the pidfd, are stored.
    parent_tid: int = 0
    child_tid: int = 0
    pidfd: int = 0


def _check(thread: Thread, request: _Request) -> None:
    flags = request.flags
    lacks_handlers = flags & CLONE_THREAD and not flags & CLONE_SIGHAND
    lacks_memory = flags & CLONE_SIGHAND and not flags & CLONE_VM
    if lacks_handlers or lacks_memory or any(flags & both == both for both in _CONTRADICTIONS):
        raise error(errno.EINVAL)
    if flags & _NAMESPACES:
        raise Unsupported("a new namespace", errno.EPERM)
    check_room_for_task(thread.process)
    if flags & CLONE_PIDFD:
        lookup.free_descriptor(thread)
        thread.memory.pack("i", request.pidfd, -1)
    if flags & CLONE_THREAD and ~flags & (CLONE_FILES | CLONE_FS):
        text = "a thread was cloned without CLONE_FILES or CLONE_FS, and shares both all the same"
        thread.kernel.journal.note("unsupported", text)


def _new_process(parent: Process, pid: int, flags: int, exit_signal: int) -> Process:
    if flags & CLONE_VM:
        parent.memory.users += 1
    else:
        parent.kernel.profiler.kernel.did("address space forked")
        parent.kernel.profiler.kernel.did("mappings forked", len(parent.memory.regions))
    limits, actions = dict(parent.limits), parent.actions
    if flags & CLONE_CLEAR_SIGHAND:
        actions = {n: Action(SIG_IGN) for n, action in actions.items() if action.handler == SIG_IGN}
    process = Process(
        parent.kernel,
        pid,
        parent.parent if flags & CLONE_PARENT else parent,
        parent.memory if flags & CLONE_VM else parent.memory.fork(limits),
        parent.descriptors if flags & CLONE_FILES else parent.descriptors.copy(),
        parent.folders if flags & CLONE_FS else parent.folders.copy(),
        parent.group_id,
        parent.session_id,
        limits,
        parent.kernel.clock.now_ns,
        parent.credentials,
        parent.argv,
        parent.auxv,
        parent.executable,
        actions=actions if flags & CLONE_SIGHAND else dict(actions),
        exit_signal=parent.exit_signal if flags & CLONE_PARENT else exit_signal,
        settings=replace(parent.settings),
    )
    lifecycle.add_process(process)
    return process


def _first_registers(thread: Thread, child: Thread, request: _Request) -> Context:
    abi, machine = thread.abi, thread.kernel.machine
    own = machine.save()
    abi.set_result(machine, 0)
    if request.stack:
        machine.write_register(machine.sp_register, request.stack)
    if request.flags & CLONE_SETTLS:
        # Loading a segment register reads the thread's own memory.
        child.memory.pages.activate()
        with suppress(OSError):
            abi.set_thread_pointer(machine, child.memory, child.segments, request.tls)
        thread.memory.pages.activate()
        abi.install_segments(thread.memory, thread.segments)
    data = thread.kernel.profiler.data
    if not request.flags & CLONE_VM:
        data.forked(thread.tid, child.tid, child.memory)
    elif request.flags & CLONE_SETTLS:
        pointer = abi.thread_pointer(machine, child.segments)
        # Only a threads library's stack, which is joined, can be taken to fill its mapping.
        top = request.stack if request.flags & CLONE_CHILD_CLEARTID else 0
        data.thread_placed(child.tid, child.memory, top, pointer)
    context = machine.save()
    machine.restore(own)
    return context


async def _clone(thread: Thread, request: _Request) -> int:
    kernel, process, flags = thread.kernel, thread.process, request.flags
    _check(thread, request)
    note_joins(thread)
    tid = kernel.new_id()
    if not flags & CLONE_THREAD:
        process = _new_process(process, tid, flags, request.exit_signal)
    child = Thread(process, tid, thread.name, thread.scheduling.inherited())
    # Behind its parent, or a chain of forks would stay ahead of everyone else.
    child.served = thread.served + kernel.cores.longest_notice
    child.creator_tid = thread.tid
    child.blocked, child.segments = thread.blocked, dict(thread.segments)
    child.context = _first_registers(thread, child, request)
    if not flags & CLONE_VM or flags & CLONE_VFORK:
        child.alt_stack = thread.alt_stack
    if not flags & CLONE_VM:
        child.rseq = thread.rseq
    if flags & CLONE_CHILD_CLEARTID:
        child.clear_tid_address = request.child_tid
    if flags & CLONE_PIDFD:
        fd = lookup.install(thread, ProcessHandle(process, os.O_RDWR), os.O_CLOEXEC)
        thread.memory.pack("i", request.pidfd, fd)
    with suppress(OSError):
        if flags & CLONE_PARENT_SETTID:
            thread.memory.pack("i", request.parent_tid, tid)
        if flags & CLONE_CHILD_SETTID:
            child.memory.pack("i", request.child_tid, tid)
    lifecycle.add_thread(child, on_callers_stack=request.stack in (0, kernel.machine.sp))
    # The child is on the parent's stack, so no handler may run here before it lets go.
    while flags & CLONE_VFORK and not (process.has_executed or process.ended):
        if thread.pending.bits & unblockable(thread.abi):
            break
        await Wait(f"process {tid} to exec or exit", [process.changed], None)
    return tid


@syscall("clone")
async def clone(
    thread: Thread, flags: UInt, stack: Pointer, parent_tid: Pointer, a: Pointer, b: Pointer
) -> int:
    tls, child_tid = (a, b) if thread.abi.clone_tls_first else (b, a)
    signal, flags = flags & _SIGNAL_BITS, flags & ~_SIGNAL_BITS
    if (flags & CLONE_PIDFD and flags & CLONE_PARENT_SETTID) or signal > 8 * thread.abi.sigset_size:
        raise error(errno.EINVAL)
    return await _clone(
        thread, _Request(flags, signal, stack, tls, parent_tid, child_tid, parent_tid)
    )


@syscall("clone3")
async def clone3(thread: Thread, address: Pointer, size: Size) -> int:
    least, known = _ARGUMENTS_SIZES
    if size < least:
        raise error(errno.EINVAL)
    if size > PAGE_SIZE or any((data := thread.memory.read(address, size))[known:]):
        raise error(errno.E2BIG)
    fields = memoryview(data.ljust(known, b"\0")[:known]).cast("Q")
    flags, pidfd, child_tid, parent_tid, signal, stack, length, tls, ids, id_count, _ = fields
    known_flags = 0xFFFFFF80 & ~CLONE_DETACHED | CLONE_CLEAR_SIGHAND
    check_flags(flags, known_flags, {CLONE_INTO_CGROUP: "CLONE_INTO_CGROUP"})
    most_signal = 0 if flags & (CLONE_THREAD | CLONE_PARENT) else 8 * thread.abi.sigset_size
    if signal > most_signal or bool(stack) != bool(length) or bool(ids) != bool(id_count):
        raise error(errno.EINVAL)
    if ids:
        raise Unsupported("set_tid", errno.EPERM)
    request = _Request(flags, signal, stack + length, tls, parent_tid, child_tid, pidfd)
    return await _clone(thread, request)


@syscall("fork", flags=0)
@syscall("vfork", flags=CLONE_VM | CLONE_VFORK)
async def fork(thread: Thread, *, flags: int) -> int:
    return await _clone(thread, _Request(flags, thread.abi.signals["SIGCHLD"]))


@syscall("unshare")
def unshare(thread: Thread, flags: UInt) -> None:
    process = thread.process
    if flags & _NAMESPACES:
        raise Unsupported("a new namespace", errno.EPERM)
    whole_process = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD
    check_flags(flags, CLONE_FS | CLONE_FILES | whole_process, {1 << 18: "CLONE_SYSVSEM"})
    if flags & whole_process and (len(process.threads) > 1 or process.memory.users > 1):
        raise error(errno.EINVAL)
    if flags and len(process.threads) > 1:
        raise Unsupported("a thread's own table of files or working folder")
    if flags & CLONE_FS:
        process.folders = process.folders.copy()
    if flags & CLONE_FILES and lifecycle.shares_descriptors(process):
        process.descriptors = process.descriptors.copy()
