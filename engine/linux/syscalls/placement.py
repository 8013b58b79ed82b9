"""NUMA policies and protection keys, on a machine with one node and no keys."""

import errno
from dataclasses import replace

from blockwatt.engine.cpu.memory import PAGE_SIZE
from blockwatt.engine.linux.common.errors import Unsupported, check_flags, error, required
from blockwatt.engine.linux.memory.space import page_up
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.mappings import mprotect

_DEFAULT, _PREFERRED, _BIND, _INTERLEAVE, _LOCAL, _PREFERRED_MANY = range(6)
#: Added to a mode: NUMA_BALANCING, RELATIVE_NODES and STATIC_NODES.
_MODE_FLAGS = 0xE000
_F_NODE, _F_ADDRESS, _F_MEMS_ALLOWED = 1, 2, 4
_MOVE_FLAGS = 7
_ONLY_NODE = 1


def _read_policy(thread: Thread, mode: int, address: int, bits: int) -> tuple[int, int]:
    """Linux reads one bit fewer than it is told."""
    kind, nodes = mode & ~_MODE_FLAGS, 0
    if kind > _PREFERRED_MANY or bits > 8 * PAGE_SIZE + 1:
        raise error(errno.EINVAL)
    if address and bits > 1:
        data = thread.memory.read(address, (bits + 6) // 8)
        nodes = int.from_bytes(data, "little") & (1 << bits - 1) - 1
    if not nodes and kind in (_DEFAULT, _PREFERRED, _LOCAL):
        return _LOCAL if kind else _DEFAULT, 0
    if kind in (_DEFAULT, _LOCAL) or not nodes & _ONLY_NODE:
        raise error(errno.EINVAL)
    return mode, _ONLY_NODE


@syscall("set_mempolicy")
def set_mempolicy(thread: Thread, mode: UInt, nodes: Pointer, bits: Size) -> None:
    policy = _read_policy(thread, mode, nodes, bits)
    thread.scheduling = replace(thread.scheduling, memory_policy=policy)


@syscall("get_mempolicy")
def get_mempolicy(
    thread: Thread, result: Pointer, nodes: Pointer, bits: Size, address: Pointer, flags: Size
) -> None:
    check_flags(flags, _F_MEMS_ALLOWED if flags & _F_MEMS_ALLOWED else _F_NODE | _F_ADDRESS)
    mode, chosen = (0, _ONLY_NODE) if flags == _F_MEMS_ALLOWED else thread.scheduling.memory_policy
    if flags & _F_ADDRESS:
        required(thread.memory.regions.find(thread.abi.untagged(address)), errno.EFAULT)
        if nodes or not flags & _F_NODE:
            raise Unsupported("asking for a mapping's policy")
    elif (address and flags != _F_MEMS_ALLOWED) or (flags == _F_NODE and mode != _INTERLEAVE):
        raise error(errno.EINVAL)
    if nodes and not 0 < bits <= 8 * PAGE_SIZE:
        raise error(errno.EINVAL)
    if result:
        thread.memory.pack("i", result, 0 if flags & _F_NODE else mode)
    if nodes and (size := (bits + 62) // 64 * 8):
        thread.memory.write(nodes, chosen.to_bytes(size, "little"))


@syscall("mbind")
def mbind(
    thread: Thread, start: Pointer, size: Size, mode: UInt, nodes: Pointer, bits: Size, flags: UInt
) -> None:
    """Every valid policy leads to the one node, where the pages are already."""
    start = thread.abi.untagged(start)
    _read_policy(thread, mode, nodes, bits)
    check_flags(flags, _MOVE_FLAGS)
    if start % PAGE_SIZE:
        raise error(errno.EINVAL)
    if not thread.memory.regions.covers(start, start + page_up(size)):
        raise error(errno.EFAULT)


@syscall("pkey_alloc", code=errno.ENOSPC)
@syscall("pkey_free", code=errno.EINVAL)
def refuse_key(thread: Thread, *, code: int) -> None:
    """As Linux does on any processor without keys."""
    raise error(code)


@syscall("pkey_mprotect")
def pkey_mprotect(thread: Thread, address: Pointer, size: Size, protection: UInt, key: Int) -> None:
    if key not in (-1, 0):
        raise error(errno.EINVAL)
    mprotect(thread, address, size, protection)
