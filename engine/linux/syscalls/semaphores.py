"""System V semaphores."""

import errno
from collections.abc import Sequence
from functools import partial

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.ipc_objects import Semaphores
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common import sysv
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.common.timespec import deadline_from

SEM_UNDO = 0x1000
GETPID, GETVAL, GETALL, GETNCNT, GETZCNT, SETVAL, SETALL = range(11, 18)
_MAX_SEMAPHORES, _MAX_OPERATIONS, _MAX_VALUE = 32000, 500, 32767


@syscall("semget")
def semget(thread: Thread, key: Int, count: Int, flags: Int) -> int:
    if not 0 <= count <= _MAX_SEMAPHORES:
        raise error(errno.EINVAL)
    return sysv.get(thread, Semaphores(count, key), flags)


def _undo(group: Semaphores, pid: int) -> None:
    for key in [key for key in group.undo if key[0] == pid]:
        value = group.values.get(key[1], 0) + group.undo.pop(key)
        group.values[key[1]] = max(0, min(value, _MAX_VALUE))
    group.changed.wake()


def _operate(thread: Thread, group: Semaphores, steps: Sequence[tuple[int, ...]]) -> int | None:
    """All of the steps or none."""
    new: dict[int, int] = {}
    for index, change, flags in steps:
        value = new[index] = new.get(index, group.values.get(index, 0)) + change
        if value > _MAX_VALUE:
            raise error(errno.ERANGE)
        if value < 0 or (value and not change):
            if flags & sysv.IPC_NOWAIT:
                raise error(errno.EAGAIN)
            group.waiters[thread.tid] = index, not change
            return None
    pid = thread.process.pid
    group.values |= new
    group.last_pids |= dict.fromkeys(new, pid)
    group.operated_s = sysv.now_s(thread)
    for index, change, flags in steps:
        if flags & SEM_UNDO:
            group.undo[pid, index] = group.undo.get((pid, index), 0) - change
            thread.process.on_end[group] = partial(_undo, group, pid)
    return 0


@syscall("semtimedop", "semtimedop_time64")
@syscall("semop", timeout=0)
async def semtimedop(
    thread: Thread, number: Int, address: Pointer, count: UInt, timeout: Pointer, *, time64: bool
) -> int:
    if not 0 < count <= _MAX_OPERATIONS:
        raise error(errno.E2BIG if count else errno.EINVAL)
    group = sysv.find(thread, Semaphores, number)
    steps = [thread.memory.unpack("Hhh", address + 6 * step) for step in range(count)]
    if any(index >= group.size for index, _, _ in steps):
        raise error(errno.EFBIG)
    attempt = partial(_operate, thread, group, steps)
    deadline_ns = deadline_from(thread, timeout, time64)
    try:
        return await sysv.wait(thread, group, attempt, f"the semaphores {number}", deadline_ns)
    finally:
        group.waiters.pop(thread.tid, None)


def _set(thread: Thread, group: Semaphores, values: dict[int, int]) -> int:
    if any(value > _MAX_VALUE for value in values.values()):
        raise error(errno.ERANGE)
    group.values |= values
    group.last_pids |= dict.fromkeys(values, thread.process.pid)
    group.undo = {key: change for key, change in group.undo.items() if key[1] not in values}
    group.changed.wake()
    return 0


@syscall("semctl")
def semctl(thread: Thread, number: Int, index: Int, command: Int, argument: Size) -> int:
    group, command = sysv.find(thread, Semaphores, number), command & ~sysv.IPC_64
    if command == GETALL:
        values = (group.values.get(each, 0) for each in range(group.size))
        thread.memory.pack(f"{group.size}H", argument, *values)
        return 0
    if command == SETALL:
        given = thread.memory.unpack(f"{group.size}H", argument)
        return _set(thread, group, dict(enumerate(given)))
    if command not in (GETPID, GETVAL, GETNCNT, GETZCNT, SETVAL):
        layout = thread.abi.semaphores_status
        status = group.operated_s, group.created_s, group.size
        return sysv.control(thread, number, command, argument, layout, status)
    if not 0 <= index < group.size:
        raise error(errno.EINVAL)
    if command == SETVAL:
        return _set(thread, group, {index: argument & 0xFFFFFFFF})
    if command in (GETNCNT, GETZCNT):
        return list(group.waiters.values()).count((index, command == GETZCNT))
    return (group.values if command == GETVAL else group.last_pids).get(index, 0)
