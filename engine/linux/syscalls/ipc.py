"""System V IPC, and `ipc`, through which i386 and MIPS programs make its calls."""

import errno

from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Long, Pointer, UInt, syscall
from blockwatt.engine.linux.syscalls.common.sysv import IPC_SET, IPC_STAT
from blockwatt.engine.linux.syscalls.message_queues import msgctl, msgget, msgrcv, msgsnd
from blockwatt.engine.linux.syscalls.semaphores import semctl, semget, semtimedop
from blockwatt.engine.linux.syscalls.shared_memory import shmat, shmctl, shmdt, shmget


@syscall("ipc")
async def ipc(
    thread: Thread, call: UInt, first: Int, second: Int, third: Int, address: Pointer, fifth: Long
) -> int | None:
    """The numbers are those of linux/ipc.h."""
    size, word = second & 0xFFFFFFFF, 0xFFFFFFFF
    if {3: third, 14: second, 24: second}.get(call & 0xFFFF) in (IPC_SET, IPC_STAT):
        raise Unsupported("a structure from before IPC_64")
    match call & 0xFFFF:
        case 1 | 4 as number:
            timeout = fifth & word if number == 4 else 0
            await semtimedop(thread, first, address, size, timeout, time64=False)
            return 0
        case 2:
            return semget(thread, first, second, third)
        case 3:
            return semctl(thread, first, second, third, *thread.memory.unpack("L", address))
        case 11:
            return await msgsnd(thread, first, address, size, third)
        case 12:
            if not call >> 16:
                address, fifth = thread.memory.unpack("Ll", address)
            return await msgrcv(thread, first, address, second, fifth, third)
        case 13:
            return msgget(thread, first, second)
        case 14:
            return msgctl(thread, first, second, address)
        case 21:
            thread.memory.pack("L", third & word, shmat(thread, first, address, second))
            return 0
        case 22:
            return shmdt(thread, address)
        case 23:
            return shmget(thread, first, size, third)
        case 24:
            return shmctl(thread, first, second, address)
    raise error(errno.ENOSYS)
