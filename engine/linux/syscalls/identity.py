"""System calls on the ids of processes, groups, sessions and users."""

import errno
from dataclasses import replace

from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.process.tasks import Process, Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, UInt, syscall

_UNCHANGED = 0xFFFFFFFF
_MAX_GROUPS = 65536
_REAL, _EFFECTIVE = 0, 1
_Ids = tuple[int, int, int]


def process_named(thread: Thread, pid: int) -> Process:
    """By its PID or a thread's id; 0 is the caller."""
    if holder := thread.kernel.threads.get(pid or thread.tid):
        return holder.process
    return required(thread.kernel.processes.get(pid), errno.ESRCH)


@syscall("getpid")
def getpid(thread: Thread) -> int:
    return thread.process.pid


@syscall("gettid")
def gettid(thread: Thread) -> int:
    return thread.tid


@syscall("getppid")
def getppid(thread: Thread) -> int:
    return thread.process.parent_pid


@syscall("getpgid")
@syscall("getpgrp", pid=0)
def getpgid(thread: Thread, pid: Int) -> int:
    return process_named(thread, pid).group_id


@syscall("getsid")
def getsid(thread: Thread, pid: Int) -> int:
    return process_named(thread, pid).session_id


@syscall("setpgid")
def setpgid(thread: Thread, pid: Int, group: Int) -> None:
    if group < 0:
        raise error(errno.EINVAL)
    caller, target = thread.process, process_named(thread, pid)
    if caller not in (target, target.parent):
        raise error(errno.ESRCH)
    if target is not caller and target.has_executed:
        raise error(errno.EACCES)
    group = group or target.pid
    session = [p for p in thread.kernel.processes.values() if p.session_id == caller.session_id]
    joinable = group == target.pid or any(process.group_id == group for process in session)
    if target.session_id == target.pid or target not in session or not joinable:
        raise error(errno.EPERM)
    target.group_id = group


@syscall("setsid")
def setsid(thread: Thread) -> int:
    process = thread.process
    if any(other.group_id == process.pid for other in thread.kernel.processes.values()):
        raise error(errno.EPERM)
    process.group_id = process.session_id = process.pid
    return process.pid


def _ids(thread: Thread, group: bool) -> _Ids:
    credentials = thread.process.credentials
    return credentials.gids if group else credentials.uids


def _is_root(thread: Thread) -> bool:
    return thread.process.credentials.uids[_EFFECTIVE] == 0


@syscall("getuid", "getuid32", group=False, which=_REAL)
@syscall("geteuid", "geteuid32", group=False, which=_EFFECTIVE)
@syscall("getgid", "getgid32", group=True, which=_REAL)
@syscall("getegid", "getegid32", group=True, which=_EFFECTIVE)
@syscall("setfsuid", "setfsuid32", group=False, which=_EFFECTIVE)
@syscall("setfsgid", "setfsgid32", group=True, which=_EFFECTIVE)
def get_id(thread: Thread, *, group: bool, which: int) -> int:
    """`setfsuid` and `setfsgid` fail the way they do on Linux, by giving the id that stays."""
    return _ids(thread, group)[which]


@syscall("getresuid", "getresuid32", group=False)
@syscall("getresgid", "getresgid32", group=True)
def get_ids(
    thread: Thread, real: Pointer, effective: Pointer, saved: Pointer, *, group: bool
) -> None:
    for address, value in zip((real, effective, saved), _ids(thread, group), strict=True):
        thread.memory.pack("I", address, value)


@syscall("setresuid", "setresuid32", group=False)
@syscall("setresgid", "setresgid32", group=True)
def set_ids(thread: Thread, real: UInt, effective: UInt, saved: UInt, *, group: bool) -> None:
    process, old = thread.process, _ids(thread, group)
    real, effective, saved = (
        before if value == _UNCHANGED else value
        for value, before in zip((real, effective, saved), old, strict=True)
    )
    new = (real, effective, saved)
    if not _is_root(thread) and not set(new) <= set(old):
        raise error(errno.EPERM)
    current = process.credentials
    process.credentials = replace(current, gids=new) if group else replace(current, uids=new)


@syscall("setreuid", "setreuid32", group=False)
@syscall("setregid", "setregid32", group=True)
def set_real_and_effective(thread: Thread, real: UInt, effective: UInt, *, group: bool) -> None:
    old = _ids(thread, group)
    saved = _UNCHANGED
    if real != _UNCHANGED or effective not in (_UNCHANGED, old[_REAL]):
        saved = old[_EFFECTIVE] if effective == _UNCHANGED else effective
    set_ids(thread, real, effective, saved, group=group)


@syscall("setuid", "setuid32", group=False)
@syscall("setgid", "setgid32", group=True)
def set_id(thread: Thread, value: UInt, *, group: bool) -> None:
    if value == _UNCHANGED:
        raise error(errno.EINVAL)
    others = value if _is_root(thread) else _UNCHANGED
    set_ids(thread, others, value, others, group=group)


@syscall("getgroups", "getgroups32")
def getgroups(thread: Thread, size: Int, address: Pointer) -> int:
    groups = thread.process.credentials.groups
    if size and size < len(groups):
        raise error(errno.EINVAL)
    if size:
        thread.memory.write(address, b"".join(group.to_bytes(4, "little") for group in groups))
    return len(groups)


@syscall("setgroups", "setgroups32")
def setgroups(thread: Thread, size: UInt, address: Pointer) -> None:
    if not _is_root(thread):
        raise error(errno.EPERM)
    if size > _MAX_GROUPS:
        raise error(errno.EINVAL)
    groups = memoryview(thread.memory.read(address, 4 * size)).cast("I")
    thread.process.credentials = replace(thread.process.credentials, groups=tuple(sorted(groups)))


@syscall("capget")
def capget(thread: Thread, header: Pointer, data: Pointer) -> None:
    """Guests hold no capabilities."""
    sets_by_version = {0x19980330: 1, 0x20071026: 2, 0x20080522: 2}
    (version,) = thread.memory.unpack("I", header)
    if version not in sets_by_version:
        thread.memory.pack("I", header, max(sets_by_version))
        if data:
            raise error(errno.EINVAL)
    elif data:
        thread.memory.write(data, bytes(12 * sets_by_version[version]))
