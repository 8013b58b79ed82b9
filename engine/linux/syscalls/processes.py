"""System calls that start programs, and that end threads and processes."""

import errno
import os
import stat

from blockwatt.engine.counting.journal import readable
from blockwatt.engine.linux.common.errors import check_flags, error
from blockwatt.engine.linux.exec import executable
from blockwatt.engine.linux.exec.executable import BadProgram, Executable, ForeignProgram
from blockwatt.engine.linux.exec.loader import load
from blockwatt.engine.linux.exec.starting import replace_program
from blockwatt.engine.linux.files.hostfiles import HostFile
from blockwatt.engine.linux.process import lifecycle
from blockwatt.engine.linux.process.credentials import EFFECTIVE
from blockwatt.engine.linux.process.tasks import Process, SequenceArea, Thread
from blockwatt.engine.linux.syscalls.common import lookup
from blockwatt.engine.linux.syscalls.common.registry import (
    NO_RESULT,
    Int,
    Pointer,
    Text,
    UInt,
    syscall,
)

RSEQ_FLAG_UNREGISTER, _RSEQ_BYTES = 1, 32
_MAX_STRING_BYTES, _MAX_ARGUMENT_BYTES = 128 << 10, 6 << 20


def _read_strings(thread: Thread, address: int) -> list[bytes]:
    memory, strings, size = thread.memory, list[bytes](), 0
    # A quarter of the stack's limit, within bounds.
    most = min(max(thread.process.limits["STACK"][0] // 4, _MAX_STRING_BYTES), _MAX_ARGUMENT_BYTES)
    while address and (pointer := memory.unpack("L", address + len(strings) * memory.word_size)[0]):
        try:
            strings.append(memory.read_string(pointer, _MAX_STRING_BYTES))
        except OSError as problem:
            raise error(errno.E2BIG) if problem.errno == errno.ENAMETOOLONG else problem from None
        size += len(strings[-1]) + 1 + memory.word_size
        if size > most:
            raise error(errno.E2BIG)
    return strings


def _is_open_for_writing(thread: Thread, path: str) -> bool:
    """A memfd has no name, and may be run while it is open."""
    files = (f for p in thread.kernel.processes.values() for f in p.descriptors.files.values())
    written = (file.inode for file in files if isinstance(file, HostFile) and file.writable)
    return any(inode.path == path and not inode.removed for inode in written)


def _note_set_id(process: Process, main: Executable) -> None:
    file, ids = os.stat(main.host_path), process.credentials
    other_user = file.st_mode & stat.S_ISUID and file.st_uid != ids.uids[EFFECTIVE]
    other_group = file.st_mode & stat.S_ISGID and file.st_gid != ids.gids[EFFECTIVE]
    if (other_user or other_group) and not process.settings.no_new_privileges:
        text = f"{readable(main.path)} is set-id, and ran without its owner's rights"
        process.kernel.journal.note("exec", text)


@syscall("execveat")
@syscall("execve", dirfd=lookup.AT_FDCWD, flags=0)
def execveat(
    thread: Thread, dirfd: Int, path: Text, argv: Pointer, envp: Pointer, flags: Int
) -> int:
    kernel, process = thread.kernel, thread.process
    check_flags(flags, lookup.AT_EMPTY_PATH | lookup.AT_SYMLINK_NOFOLLOW)
    name = thread.memory.read_string(path)
    found = lookup.find_program(thread, dirfd, name, flags)
    if _is_open_for_writing(thread, found[0]):
        raise error(errno.ETXTBSY)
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
        loaded = load(kernel, program, loader, environment, process.credentials, process.limits)
    except BadProgram as problem:
        if not isinstance(problem, ForeignProgram):
            raise error(problem.code) from None
        kernel.journal.note("exec", f"an exec failed: {problem}")
        # On ENOEXEC a shell would go on to read the program as a script.
        raise error(errno.ELIBBAD if problem.code == errno.ENOEXEC else problem.code) from None
    _note_set_id(process, program.main)
    replace_program(thread, program, loaded)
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
    # A C library calls it once the first thread has its thread pointer, which may take no call.
    if thread.tid == thread.process.pid:
        pointer = thread.abi.thread_pointer(thread.kernel.machine, thread.segments)
        thread.kernel.profiler.data.thread_placed(thread.tid, thread.memory, 0, pointer)
    return thread.tid


@syscall("rseq")
def rseq(thread: Thread, address: Pointer, size: UInt, flags: Int, signature: UInt) -> None:
    known = thread.rseq
    check_flags(flags, RSEQ_FLAG_UNREGISTER)
    is_other = known.address != address if known else flags
    if is_other or size != _RSEQ_BYTES or address % _RSEQ_BYTES:
        raise error(errno.EINVAL)
    if known and known.signature != signature:
        raise error(errno.EPERM)
    if known and not flags:
        raise error(errno.EBUSY)
    cpus = (0, -1) if flags else (thread.cpu,) * 2
    thread.memory.pack("II", address, *cpus)
    thread.published_cpu = thread.cpu
    thread.rseq = None if flags else SequenceArea(address, signature)


@syscall("set_tls")
def set_thread_pointer(thread: Thread, value: Pointer) -> None:
    thread.abi.set_thread_pointer(thread.kernel.machine, thread.memory, thread.segments, value)


@syscall("arch_prctl")
def arch_prctl(thread: Thread, code: Int, address: Pointer) -> None:
    thread.abi.arch_prctl(thread.kernel.machine, thread.memory, code, address)
