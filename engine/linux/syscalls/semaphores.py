"""System V semaphores."""

import errno
from functools import partial

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.common.flow import Flow
from blockwatt.engine.linux.process.ipc_objects import (
    MAX_OPERATIONS,
    MAX_SEMAPHORES,
    MAX_SETS,
    Operation,
    Semaphores,
)
from blockwatt.engine.linux.process.tasks import Kernel, Thread
from blockwatt.engine.linux.syscalls.common import sysv
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.common.timespec import deadline_from
from blockwatt.engine.waits import WaitKind

SEM_UNDO = 0x1000
GETPID, GETVAL, GETALL, GETNCNT, GETZCNT, SETVAL, SETALL = range(11, 18)
SEM_STAT, SEM_INFO, SEM_STAT_ANY = range(18, 21)
_MAX_VALUE = 32767


@syscall("semget")
def semget(thread: Thread, key: Int, count: Int, flags: Int) -> int:
    if not 0 <= count <= MAX_SEMAPHORES:
        raise error(errno.EINVAL)
    return sysv.get(thread, thread.kernel.ipc.semaphores, Semaphores(count, key), flags, count)


def _attempt(kernel: Kernel, group: Semaphores, operation: Operation) -> int | None:
    """All of the steps or none. Gives the outcome, if there is one yet."""
    pid, new, undo = operation.pid, dict[int, int](), dict[tuple[int, int], int]()
    for step in operation.steps:
        index, change, flags = step
        value = new[index] = new.get(index, group.values.get(index, 0)) + change
        if value < 0 or (value and not change):
            operation.stuck_at = step
            return errno.EAGAIN if flags & sysv.IPC_NOWAIT else None
        if flags & SEM_UNDO:
            undo[pid, index] = undo.get((pid, index), group.undo.get((pid, index), 0)) - change
        if value > _MAX_VALUE or not ~_MAX_VALUE <= undo.get((pid, index), 0) <= _MAX_VALUE:
            return errno.ERANGE
    group.values |= new
    group.undo |= undo
    group.last_pids |= dict.fromkeys(new, pid)
    group.operated_s = sysv.now_s(kernel)
    return 0


def _serve_waiters(kernel: Kernel, group: Semaphores) -> None:
    """At once, so that nobody can take their turn, or make them miss a zero."""
    while True:
        for operation in group.waiting:
            operation.outcome = _attempt(kernel, group, operation)
            if operation.outcome is not None:
                group.waiting.remove(operation)
                group.changed.wake()
                break
        else:
            return


def _undo(kernel: Kernel, group: Semaphores, pid: int) -> None:
    for key in [key for key in group.undo if key[0] == pid]:
        value = group.values.get(key[1], 0) + group.undo.pop(key)
        group.values[key[1]] = max(0, min(value, _MAX_VALUE))
    _serve_waiters(kernel, group)


@syscall("semtimedop", "semtimedop_time64")
@syscall("semop", timeout=0)
async def semtimedop(
    thread: Thread, number: Int, address: Pointer, count: UInt, timeout: Pointer, *, time64: bool
) -> None:
    kernel, pid = thread.kernel, thread.process.pid
    if not 0 < count <= MAX_OPERATIONS:
        raise error(errno.E2BIG if count else errno.EINVAL)
    steps = [thread.memory.unpack("Hhh", address + 6 * step) for step in range(count)]
    deadline_ns = deadline_from(thread, timeout, time64)
    group = kernel.ipc.semaphores.find(number)
    if any(index >= group.size for index, _, _ in steps):
        raise error(errno.EFBIG)
    sysv.permitted(thread, group, sysv.MAY_WRITE if any(s[1] for s in steps) else sysv.MAY_READ)
    if any(flags & SEM_UNDO for _, _, flags in steps):
        thread.process.on_end[group] = partial(_undo, kernel, group, pid)
    operation = Operation(pid, steps)
    operation.outcome = _attempt(kernel, group, operation)
    if operation.outcome is None:
        await _wait(thread, group, operation, deadline_ns)
        _note_order(thread, group, operation)
    else:
        _note_order(thread, group, operation)
        _serve_waiters(kernel, group)
    if operation.outcome != 0:
        raise error(operation.outcome or (errno.EIDRM if group.removed else errno.EAGAIN))


def _note_order(thread: Thread, group: Semaphores, operation: Operation) -> None:
    """Who takes a unit follows who gave it, unless it is a lock, which either might get first."""
    for index, change, _ in operation.steps if operation.outcome == 0 else ():
        if index not in group.flows:
            group.flows[index] = Flow(thread.kernel.profiler.waits, WaitKind.IPC), set()
        flow, takers = group.flows[index]
        if change < 0:
            takers.add(thread.tid)
            flow.take(-change)
        elif change and thread.tid not in takers:
            flow.put(change)


async def _wait(
    thread: Thread, group: Semaphores, operation: Operation, deadline_ns: int | None
) -> None:
    group.waiting.append(operation)
    try:
        await thread.wait_for(
            lambda: operation.outcome is not None or group.removed or None,
            [group.changed],
            f"the semaphores {group.number}",
            deadline_ns=deadline_ns,
            restart=False,
        )
    finally:
        if operation.outcome is None:
            group.waiting.remove(operation)


def _set(thread: Thread, group: Semaphores, values: dict[int, int]) -> int:
    if any(value > _MAX_VALUE for value in values.values()):
        raise error(errno.ERANGE)
    group.values |= values
    group.last_pids |= dict.fromkeys(values, thread.process.pid)
    group.undo = {key: change for key, change in group.undo.items() if key[1] not in values}
    group.changed_s = sysv.now_s(thread.kernel)
    _serve_waiters(thread.kernel, group)
    return 0


def _control_values(
    thread: Thread, group: Semaphores, index: int, command: int, argument: int
) -> int:
    sysv.permitted(thread, group, sysv.MAY_WRITE if command >= SETVAL else sysv.MAY_READ)
    if command == GETALL:
        values = (group.values.get(each, 0) for each in range(group.size))
        thread.memory.pack(f"{group.size}H", argument, *values)
        return 0
    if command == SETALL:
        given = thread.memory.unpack(f"{group.size}H", argument)
        return _set(thread, group, dict(enumerate(given)))
    if not 0 <= index < group.size:
        raise error(errno.EINVAL)
    if command == SETVAL:
        return _set(thread, group, {index: argument & 0xFFFFFFFF})
    if command in (GETNCNT, GETZCNT):
        stuck = (operation.stuck_at for operation in group.waiting)
        return sum(at == index and (not change) == (command == GETZCNT) for at, change, _ in stuck)
    return (group.values if command == GETVAL else group.last_pids).get(index, 0)


def _describe(thread: Thread, address: int, use: bool) -> int:
    """A `seminfo`: the limits, two of which give way to what is in `use`."""
    table, total = thread.kernel.ipc.semaphores, MAX_SETS * MAX_SEMAPHORES
    sets, semaphores = 20, _MAX_VALUE
    if use:
        sets, semaphores = len(table.by_index), sum(group.size for group in table.by_index.values())
    limits = total, MAX_SETS, total, total, MAX_SEMAPHORES, MAX_OPERATIONS, MAX_OPERATIONS
    thread.memory.pack("10i", address, *limits, sets, _MAX_VALUE, semaphores)
    return table.last_index


@syscall("semctl")
def semctl(thread: Thread, number: Int, index: Int, command: Int, argument: Size) -> int:
    table, command = thread.kernel.ipc.semaphores, command & ~sysv.IPC_64
    if command in (sysv.IPC_INFO, SEM_INFO) and number >= 0:
        return _describe(thread, argument, use=command == SEM_INFO)
    if GETPID <= command <= SETALL:
        return _control_values(thread, table.find(number), index, command, argument)
    if command == sysv.IPC_RMID:
        table.remove(sysv.owned(thread, table.find(number)))
    elif command == sysv.IPC_SET:
        sysv.set_owner_and_mode(thread, sysv.owned(thread, table.find(number)), argument)
    else:
        group = sysv.find_for_status(thread, table, number, command, (SEM_STAT, SEM_STAT_ANY))
        layout = thread.abi.semaphores_status
        status = group.operated_s, group.changed_s, group.size
        return sysv.write_status(thread, group, command, argument, layout, status)
    return 0
