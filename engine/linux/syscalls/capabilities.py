"""System calls on capabilities, and the options of `prctl` that belong to them."""

import errno
from dataclasses import replace

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.credentials import (
    ALL_CAPABILITIES,
    KEEP_CAPABILITIES,
    LAST_CAPABILITY,
    NO_AMBIENT_RAISE,
    Capability,
    Credentials,
)
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.registry import Pointer, syscall
from blockwatt.engine.linux.syscalls.identity import process_named

PR_GET_KEEPCAPS, PR_SET_KEEPCAPS, PR_CAPBSET_READ, PR_CAPBSET_DROP = 7, 8, 23, 24
PR_GET_SECUREBITS, PR_SET_SECUREBITS, PR_CAP_AMBIENT = 27, 28, 47
CAPABILITY_OPTIONS = (
    *(PR_GET_KEEPCAPS, PR_SET_KEEPCAPS, PR_CAPBSET_READ, PR_CAPBSET_DROP),
    *(PR_GET_SECUREBITS, PR_SET_SECUREBITS, PR_CAP_AMBIENT),
)
_IS_SET, _RAISE, _LOWER, _CLEAR_ALL = range(1, 5)
_SECURE_BITS, _SECURE_LOCKS = 0xFF, 0xAA
#: By the version in the header: the words of 32 bits that a set has.
_WORDS = {0x19980330: 1, 0x20071026: 2, 0x20080522: 2}


def _words(thread: Thread, header: int) -> int:
    """For an unknown version it is 0, and the header is given the newest."""
    (version,) = thread.memory.unpack("I", header)
    if version not in _WORDS:
        thread.memory.pack("I", header, max(_WORDS))
    return _WORDS.get(version, 0)


@syscall("capget")
def capget(thread: Thread, header: Pointer, data: Pointer) -> None:
    words = _words(thread, header)
    if not data:
        return
    (pid,) = thread.memory.unpack("i", header + 4)
    if not words or pid < 0:
        raise error(errno.EINVAL)
    held = process_named(thread, pid).credentials
    for word in range(words):
        sets = (held.effective, held.permitted, held.inheritable)
        thread.memory.pack("3I", data + 12 * word, *(bits >> 32 * word for bits in sets))


@syscall("capset")
def capset(thread: Thread, header: Pointer, data: Pointer) -> None:
    words, old = _words(thread, header), thread.process.credentials
    if not words:
        raise error(errno.EINVAL)
    if thread.memory.unpack("i", header + 4)[0] not in (0, thread.tid):
        raise error(errno.EPERM)
    halves = (*thread.memory.unpack("3I" * words, data), 0, 0, 0)
    effective, permitted, inheritable = (
        (halves[n] | halves[n + 3] << 32) & ALL_CAPABILITIES for n in range(3)
    )
    may_add = old.bounding & (ALL_CAPABILITIES if old.can(Capability.SETPCAP) else old.permitted)
    gains = inheritable & ~old.inheritable & ~may_add or permitted & ~old.permitted
    if gains or effective & ~permitted:
        raise error(errno.EPERM)
    ambient = old.ambient & permitted & inheritable
    thread.process.credentials = replace(
        old, effective=effective, permitted=permitted, inheritable=inheritable, ambient=ambient
    )


def _bit(capability: int) -> int:
    if capability > LAST_CAPABILITY:
        raise error(errno.EINVAL)
    return 1 << capability


def _allow(allowed: bool) -> None:
    if not allowed:
        raise error(errno.EPERM)


def _changed_ambient(old: Credentials, action: int, capability: int) -> int:
    if action == _CLEAR_ALL and not capability:
        return 0
    if action not in (_RAISE, _LOWER):
        raise error(errno.EINVAL)
    bit = _bit(capability)
    if action == _LOWER:
        return old.ambient & ~bit
    _allow(bool(bit & old.permitted & old.inheritable) and not old.secure_bits & NO_AMBIENT_RAISE)
    return old.ambient | bit


def _changed_secure_bits(old: Credentials, option: int, value: int) -> int:
    if option == PR_SET_SECUREBITS:
        _allow(old.can(Capability.SETPCAP) and not value & ~_SECURE_BITS)
        locks = old.secure_bits & _SECURE_LOCKS
        _allow(not (value ^ old.secure_bits) & (locks | locks >> 1))
        return value
    if value > 1:
        raise error(errno.EINVAL)
    _allow(not old.secure_bits & KEEP_CAPABILITIES << 1)
    return old.secure_bits & ~KEEP_CAPABILITIES | value * KEEP_CAPABILITIES


def control_capabilities(thread: Thread, option: int, value: int, extra: int, *unused: int) -> int:
    """`prctl` with one of CAPABILITY_OPTIONS."""
    process, old = thread.process, thread.process.credentials
    if option == PR_GET_KEEPCAPS:
        return int(bool(old.secure_bits & KEEP_CAPABILITIES))
    if option == PR_GET_SECUREBITS:
        return old.secure_bits
    if option == PR_CAPBSET_READ:
        return int(bool(old.bounding & _bit(value)))
    if option == PR_CAPBSET_DROP:
        _allow(old.can(Capability.SETPCAP))
        process.credentials = replace(old, bounding=old.bounding & ~_bit(value))
    elif option in (PR_SET_KEEPCAPS, PR_SET_SECUREBITS):
        process.credentials = replace(old, secure_bits=_changed_secure_bits(old, option, value))
    elif any(unused):
        raise error(errno.EINVAL)
    elif value == _IS_SET:
        return int(bool(old.ambient & _bit(extra)))
    else:
        process.credentials = replace(old, ambient=_changed_ambient(old, value, extra))
    return 0
