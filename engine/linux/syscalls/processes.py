"""System calls that start and end threads, processes and programs."""

import errno
from contextlib import suppress

from blockwatt.engine.counting.journal import readable
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.common.waiting import Wait
from blockwatt.engine.linux.exec import executable
from blockwatt.engine.linux.exec.executable import BadProgram, ForeignProgram
from blockwatt.engine.linux.exec.loader import load
from blockwatt.engine.linux.exec.starting import replace_program
from blockwatt.engine.linux.process import lifecycle
from blockwatt.engine.linux.process.signalling import unblockable
from blockwatt.engine.linux.process.tasks import Process, Thread
from blockwatt.engine.linux.syscalls.common import lookup
from blockwatt.engine.linux.syscalls.common.registry import (
    NO_RESULT,
    Int,
    Pointer,
    Size,
    Text,
    UInt,
    syscall,
)

CLONE_VM, CLONE_FS, CLONE_FILES, CLONE_SIGHAND, CLONE_PIDFD = (1 << n for n in range(8, 13))
CLONE_VFORK, CLONE_PARENT, CLONE_THREAD = 1 << 14, 1 << 15, 1 << 16
CLONE_SETTLS, CLONE_PARENT_SETTID, CLONE_CHILD_CLEARTID = 1 << 19, 1 << 20, 1 << 21
CLONE_CHILD_SETTID = 1 << 24
_CLONE_NAMESPACES = 0x7E020000
_MAX_STRING_BYTES, _MAX_ARGUMENT_BYTES = 128 << 10, 2 << 20


def _new_process(parent: Process, pid: int, flags: int, exit_signal: int) -> Process:
    if flags & CLONE_VM:
        parent.memory.users += 1
    process = Process(
        parent.kernel,
        pid,
        parent.parent if flags & CLONE_PARENT else parent,
        parent.memory if flags & CLONE_VM else parent.memory.fork(),
        parent.descriptors if flags & CLONE_FILES else parent.descriptors.copy(),
        parent.folders if flags & CLONE_FS else parent.folders.copy(),
        parent.group_id,
        parent.session_id,
        dict(parent.limits),
        parent.kernel.clock.now_ns,
        parent.credentials,
        parent.argv,
        parent.environment,
        parent.auxv,
        parent.executable,
        actions=parent.actions if flags & CLONE_SIGHAND else dict(parent.actions),
        exit_signal=exit_signal,
        nice=parent.nice,
    )
    lifecycle.add_process(process)
    return process


async def _clone(
    thread: Thread, flags: int, signal: int, stack: int, parent_tid: int, child_tid: int, tls: int
) -> int:
    kernel, machine = thread.kernel, thread.kernel.machine
    if flags & _CLONE_NAMESPACES:
        raise error(errno.EPERM)
    lacks_handlers = flags & CLONE_THREAD and not flags & CLONE_SIGHAND
    lacks_memory = flags & CLONE_SIGHAND and not flags & CLONE_VM
    if lacks_handlers or lacks_memory or flags & CLONE_PIDFD:
        raise error(errno.EINVAL)
    lifecycle.check_task_limit(kernel)
    tid, parent = kernel.new_id(), thread.process
    process = parent if flags & CLONE_THREAD else _new_process(parent, tid, flags, signal)
    child = Thread(process, tid, thread.name)
    child.context = machine.save()
    child.blocked, child.segments = thread.blocked, dict(thread.segments)
    if not flags & CLONE_VM or flags & CLONE_VFORK:
        child.alt_stack = thread.alt_stack
    if flags & CLONE_CHILD_CLEARTID:
        child.clear_tid_address = child_tid
    with suppress(OSError):
        if flags & CLONE_PARENT_SETTID:
            thread.memory.pack("i", parent_tid, tid)
        if flags & CLONE_CHILD_SETTID:
            child.memory.pack("i", child_tid, tid)

    def begin() -> None:
        child.abi.set_result(machine, 0)
        if stack:
            machine.write_register(machine.sp_register, stack)
        if flags & CLONE_SETTLS:
            with suppress(OSError):
                child.abi.set_thread_pointer(machine, child.memory, child.segments, tls)

    child.on_resume = begin
    lifecycle.add_thread(child, on_callers_stack=stack in (0, machine.sp))
    if flags & CLONE_SETTLS and child.segments:
        # i386's descriptor lies on the parent's stack, so the child must read it first.
        kernel.runnable.rotate(1)
        thread.end_turn()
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
    return await _clone(thread, flags, flags & 0x7F, stack, parent_tid, child_tid, tls)


@syscall("clone3")
async def clone3(thread: Thread, address: Pointer, size: Size) -> int:
    if size < 64:
        raise error(errno.EINVAL)
    fields = thread.memory.unpack("8Q", address)
    flags, _, child_tid, parent_tid, signal, stack, length, tls = fields
    if flags >> 32 or signal > 64:
        raise error(errno.EINVAL)
    return await _clone(thread, flags, signal, stack + length, parent_tid, child_tid, tls)


@syscall("fork", flags=0)
@syscall("vfork", flags=CLONE_VM | CLONE_VFORK)
async def fork(thread: Thread, *, flags: int) -> int:
    return await _clone(thread, flags, thread.abi.signals["SIGCHLD"], 0, 0, 0, 0)


def _read_strings(thread: Thread, address: int) -> list[bytes]:
    memory, strings, size = thread.memory, list[bytes](), 0
    while address and (pointer := memory.unpack("L", address + len(strings) * memory.word_size)[0]):
        try:
            strings.append(memory.read_string(pointer, _MAX_STRING_BYTES))
        except OSError as problem:
            raise error(errno.E2BIG) if problem.errno == errno.ENAMETOOLONG else problem from None
        size += len(strings[-1]) + 1 + memory.word_size
        if size > _MAX_ARGUMENT_BYTES:
            raise error(errno.E2BIG)
    return strings


@syscall("execveat")
@syscall("execve", dirfd=lookup.AT_FDCWD, flags=0)
def execveat(
    thread: Thread, dirfd: Int, path: Text, argv: Pointer, envp: Pointer, flags: Int
) -> int:
    kernel, process = thread.kernel, thread.process
    name = thread.memory.read_string(path)
    found = lookup.find_program(thread, dirfd, name, flags)
    if dirfd != lookup.AT_FDCWD and not name.startswith(b"/"):
        name = b"/dev/fd/%d/%s" % (dirfd, name) if name else b"/dev/fd/%d" % dirfd
    arguments, environment = _read_strings(thread, argv) or [b""], _read_strings(thread, envp)

    def find(other: bytes) -> tuple[str, str]:
        return lookup.find_program(thread, lookup.AT_FDCWD, other, 0)

    try:
        program = executable.find_program(name, found, arguments, find)
        if program.main.isa != kernel.abi.isa:
            raise ForeignProgram(
                f"{readable(name)} is built for {program.main.isa}, and this run executes "
                f"{kernel.abi.isa}; pass a --sysroot that has the program"
            )
        loader = executable.find_loader(program, find)
        stack_size = process.limits["STACK"][0]
        loaded = load(kernel, program, loader, environment, process.credentials, stack_size)
    except BadProgram as problem:
        if not isinstance(problem, ForeignProgram):
            raise error(problem.code) from None
        kernel.journal.note("exec", f"an exec failed: {problem}")
        # On ENOEXEC a shell would go on to read the program as a script.
        raise error(errno.ELIBBAD if problem.code == errno.ENOEXEC else problem.code) from None
    replace_program(thread, program, environment, loaded)
    return NO_RESULT


@syscall("exit")
def exit_thread(thread: Thread, code: Int) -> int:
    lifecycle.exit_thread(thread, code)
    return NO_RESULT


@syscall("exit_group")
def exit_group(thread: Thread, code: Int) -> int:
    lifecycle.exit_process(thread.process, code)
    return NO_RESULT


@syscall("set_tid_address")
def set_tid_address(thread: Thread, address: Pointer) -> int:
    thread.clear_tid_address = address
    return thread.tid


@syscall("set_tls")
def set_thread_pointer(thread: Thread, value: Pointer) -> None:
    thread.abi.set_thread_pointer(thread.kernel.machine, thread.memory, thread.segments, value)


@syscall("arch_prctl")
def arch_prctl(thread: Thread, code: Int, address: Pointer) -> None:
    thread.abi.arch_prctl(thread.kernel.machine, thread.memory, code, address)
