"""System calls on the ids of processes, groups, sessions and users."""

import errno
import os
from dataclasses import replace

from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.process.credentials import (
    EFFECTIVE,
    REAL,
    SAVED,
    Capability,
    Credentials,
    Ids,
)
from blockwatt.engine.linux.process.tasks import INIT_PID, Process, Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, UInt, syscall

_UNCHANGED = 0xFFFFFFFF
_MAX_GROUPS = 65536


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
    return pid if pid == INIT_PID else process_named(thread, pid).group_id


@syscall("getsid")
def getsid(thread: Thread, pid: Int) -> int:
    return pid if pid == INIT_PID else process_named(thread, pid).session_id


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


def _ids(thread: Thread, group: bool) -> Ids:
    credentials = thread.process.credentials
    return credentials.gids if group else credentials.uids


def _may_take_any(thread: Thread, group: bool) -> bool:
    return thread.process.credentials.can(Capability.SETGID if group else Capability.SETUID)


def _become(thread: Thread, new: Credentials) -> None:
    process = thread.process
    old, process.credentials = process.credentials, new
    if old.acting_ids != new.acting_ids:
        process.settings.dumpable = process.parent_death_signal = 0
    if new.fsuid != os.geteuid():
        text = "a guest became another user, but still reaches files with your rights"
        thread.kernel.journal.note("unsupported", text)


@syscall("getuid", "getuid32", group=False, which=REAL)
@syscall("geteuid", "geteuid32", group=False, which=EFFECTIVE)
@syscall("getgid", "getgid32", group=True, which=REAL)
@syscall("getegid", "getegid32", group=True, which=EFFECTIVE)
def get_id(thread: Thread, *, group: bool, which: int) -> int:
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
    current, old = thread.process.credentials, _ids(thread, group)
    real, effective, saved = (
        before if value == _UNCHANGED else value
        for value, before in zip((real, effective, saved), old, strict=True)
    )
    new = (real, effective, saved)
    if not _may_take_any(thread, group) and not set(new) <= set(old):
        raise error(errno.EPERM)
    _become(
        thread, replace(current, gids=new, fsgid=effective) if group else current.with_uids(new)
    )


@syscall("setreuid", "setreuid32", group=False)
@syscall("setregid", "setregid32", group=True)
def set_real_and_effective(thread: Thread, real: UInt, effective: UInt, *, group: bool) -> None:
    old = _ids(thread, group)
    if real not in (_UNCHANGED, old[REAL], old[EFFECTIVE]) and not _may_take_any(thread, group):
        raise error(errno.EPERM)
    saved = _UNCHANGED
    if real != _UNCHANGED or effective not in (_UNCHANGED, old[REAL]):
        saved = old[EFFECTIVE] if effective == _UNCHANGED else effective
    set_ids(thread, real, effective, saved, group=group)


@syscall("setuid", "setuid32", group=False)
@syscall("setgid", "setgid32", group=True)
def set_id(thread: Thread, value: UInt, *, group: bool) -> None:
    if value == _UNCHANGED:
        raise error(errno.EINVAL)
    old, others = _ids(thread, group), value if _may_take_any(thread, group) else _UNCHANGED
    if value not in (old[REAL], old[SAVED], others):
        raise error(errno.EPERM)
    set_ids(thread, others, value, others, group=group)


@syscall("setfsuid", "setfsuid32", group=False)
@syscall("setfsgid", "setfsgid32", group=True)
def set_file_id(thread: Thread, value: UInt, *, group: bool) -> int:
    """Gives the id as it was, whether or not it changes."""
    old = thread.process.credentials
    if value in _ids(thread, group) or (value != _UNCHANGED and _may_take_any(thread, group)):
        _become(thread, replace(old, fsgid=value) if group else old.with_fsuid(value))
    return old.fsgid if group else old.fsuid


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
    if not _may_take_any(thread, group=True):
        raise error(errno.EPERM)
    if size > _MAX_GROUPS:
        raise error(errno.EINVAL)
    groups = memoryview(thread.memory.read(address, 4 * size)).cast("I")
    thread.process.credentials = replace(thread.process.credentials, groups=tuple(sorted(groups)))
