"""System calls that reach into another process. Of `ptrace`, what it takes to stop and look."""

import errno
import os

from blockwatt.engine.linux.abi.x86_floats import save_floats
from blockwatt.engine.linux.common.errors import Unsupported, check_flags, error, required
from blockwatt.engine.linux.process.credentials import REAL, Capability
from blockwatt.engine.linux.process.tasks import Process, Thread
from blockwatt.engine.linux.process.tracing import hold, let_go
from blockwatt.engine.linux.syscalls.common.buffers import read_vectors
from blockwatt.engine.linux.syscalls.common.lookup import install
from blockwatt.engine.linux.syscalls.common.registry import Int, Long, Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.eventfds import process_at
from blockwatt.engine.linux.syscalls.identity import process_named
from blockwatt.engine.linux.syscalls.sending import tgkill

PEEKTEXT, PEEKDATA, POKETEXT, POKEDATA, GETREGS, ATTACH, DETACH = 1, 2, 4, 5, 12, 16, 17
GETREGSET = 0x4204
_LACKING = {0: "PTRACE_TRACEME", 7: "PTRACE_CONT", 9: "PTRACE_SINGLESTEP", 0x4206: "PTRACE_SEIZE"}
_UNCOMPARED = {5: "KCMP_IO", 6: "KCMP_SYSVSEM", 7: "KCMP_EPOLL_TFD"}
NT_PRSTATUS, NT_PRFPREG, NT_X86_XSTATE = 1, 2, 0x202
_FSAVE_BYTES, _FXSAVE_BYTES = 108, 512


def _check_access(thread: Thread, target: Process) -> None:
    own, other = thread.process.credentials, target.credentials
    same = {*other.uids} == {own.uids[REAL]} and {*other.gids} == {own.gids[REAL]}
    privileged = own.can(Capability.SYS_PTRACE)
    if not (target is thread.process or (same and target.settings.dumpable) or privileged):
        raise error(errno.EPERM)


def _register_set(thread: Thread, target: Thread, kind: int) -> bytes:
    abi, machine = thread.abi, thread.kernel.machine
    if kind == NT_X86_XSTATE and abi.traced_floats:
        # As on any core without `xsave`.
        raise error(errno.ENODEV)
    if kind != NT_PRSTATUS and not (abi.traced_floats and kind in (abi.traced_floats, NT_PRFPREG)):
        raise Unsupported(f"the register set {kind:#x}")
    assert target.context
    own = machine.save()
    machine.restore(target.context)
    try:
        if kind != NT_PRSTATUS:
            # On i386 the older form comes first, and has the older number.
            floats = save_floats(machine, abi.word_size)
            return floats[-_FXSAVE_BYTES:] if kind == abi.traced_floats else floats[:_FSAVE_BYTES]
        number = machine.read_register(abi.call_registers[0]) if target.call else -1
        words = [number if r is None else machine.read_register(r) for r in abi.traced_registers]
        return abi.pack(f"{len(words)}L", *words)
    finally:
        machine.restore(own)


def _reach_word(thread: Thread, target: Thread, request: int, address: int, data: int) -> None:
    word_size, region = thread.abi.word_size, target.memory.regions.find(address)
    try:
        if request in (PEEKTEXT, PEEKDATA):
            word = target.memory.pages.read(address, word_size, 0)
        else:
            write = (
                target.memory.write if region and region.shared else target.memory.write_protected
            )
            write(address, thread.abi.pack("L", data))
            return
    except OSError:
        raise error(errno.EIO) from None
    thread.memory.write(data, word)


@syscall("ptrace")
def ptrace(thread: Thread, request: Long, tid: Int, address: Pointer, data: Pointer) -> None:
    known = (PEEKTEXT, PEEKDATA, POKETEXT, POKEDATA, ATTACH, DETACH, GETREGSET)
    if request not in known and not (request == GETREGS and thread.abi.answers_getregs()):
        raise Unsupported(_LACKING.get(request, f"the request {request:#x}"), errno.EIO)
    target = required(thread.kernel.threads.get(tid), errno.ESRCH)
    if request == ATTACH:
        _check_access(thread, target.process)
        if target.tracer or target.process is thread.process:
            raise error(errno.EPERM)
        hold(thread.process, target)
    elif target.tracer is not thread.process:
        raise error(errno.ESRCH)
    elif request == DETACH:
        if data > 8 * thread.abi.sigset_size:
            raise error(errno.EIO)
        let_go(target)
        tgkill(thread, target.process.pid, tid, data)
    elif request == GETREGS:
        thread.memory.write(data, _register_set(thread, target, NT_PRSTATUS))
    elif request == GETREGSET:
        buffer, size = thread.memory.unpack("LL", data)
        registers = _register_set(thread, target, address)[:size]
        thread.memory.write(buffer, registers)
        thread.memory.pack("LL", data, buffer, len(registers))
    else:
        _reach_word(thread, target, request, address, data)


@syscall("kcmp")
def kcmp(thread: Thread, pid: Int, other_pid: Int, kind: Int, fd: Size, other_fd: Size) -> int:
    """3 says that they differ, and have no order."""
    processes = [process_named(thread, number or -1) for number in (pid, other_pid)]
    for process in processes:
        _check_access(thread, process)
    if kind in _UNCOMPARED:
        raise Unsupported(_UNCOMPARED[kind], errno.EOPNOTSUPP)
    if kind not in range(5):
        raise error(errno.EINVAL)
    first, second = (
        (p.memory, p.descriptors, p.folders, p.actions)[kind - 1] if kind else p.descriptors.get(n)
        for p, n in zip(processes, (fd, other_fd), strict=True)
    )
    return 0 if first is second else 3


@syscall("process_vm_readv", writing=False)
@syscall("process_vm_writev", writing=True)
def process_vm_copy(
    thread: Thread,
    pid: Int,
    local: Pointer,
    local_count: Int,
    remote: Pointer,
    remote_count: Int,
    flags: Size,
    *,
    writing: bool,
) -> int:
    check_flags(flags, 0)
    here = read_vectors(thread, local, local_count)
    there = read_vectors(thread, remote, remote_count)
    other = process_named(thread, pid or -1)
    _check_access(thread, other)
    there.memory = other.memory
    (origin, target), done = (here, there) if writing else (there, here), 0
    try:
        while origin.left and target.left:
            data = origin.load(target.room())
            target.store(data)
            origin.skip(len(data))
            done += len(data)
    except OSError:
        if not done:
            raise
    return done


@syscall("pidfd_getfd")
def pidfd_getfd(thread: Thread, pidfd: Int, fd: Int, flags: UInt) -> int:
    check_flags(flags, 0)
    other = process_at(thread, pidfd)
    if other.ended:
        raise error(errno.ESRCH)
    _check_access(thread, other)
    return install(thread, other.descriptors.get(fd), os.O_CLOEXEC)
