"""A process's settings: `prctl` and `personality`."""

import errno
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.memory.space import NAMED_BY_GUEST
from blockwatt.engine.linux.process.tasks import MAX_NAME_BYTES, Thread
from blockwatt.engine.linux.syscalls import aarch64, mips
from blockwatt.engine.linux.syscalls.capabilities import CAPABILITY_OPTIONS, control_capabilities
from blockwatt.engine.linux.syscalls.common.registry import Int, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.mappings import mapped_range
from blockwatt.engine.linux.syscalls.signals import check_signal

#: The requests of blockwatt.h.
_PR_MARKER = 0x42574154
_QUERY = 0xFFFFFFFF
ADDR_COMPAT_LAYOUT, ADDR_LIMIT_3GB = 0x200000, 0x8000000
_MAX_REGION_NAME_BYTES = 80
_NAME_BYTES = frozenset(range(0x20, 0x7F)) - frozenset(b"\\`$[]")
#: The options that Linux 6.1 has beside those below. Any other fails there too, at least on these
#: cores, which have no scalable vectors and no pointer authentication.
_LACKING = {
    22: "PR_SET_SECCOMP",
    25: "PR_GET_TSC",
    26: "PR_SET_TSC",
    33: "PR_MCE_KILL",
    34: "PR_MCE_KILL_GET",
    35: "PR_SET_MM",
    52: "PR_GET_SPECULATION_CTRL",
    53: "PR_SET_SPECULATION_CTRL",
    57: "PR_SET_IO_FLUSHER",
    58: "PR_GET_IO_FLUSHER",
    59: "PR_SET_SYSCALL_USER_DISPATCH",
    62: "PR_SCHED_CORE",
}

_Option = Callable[..., int | None]
_OPTIONS: dict[int, _Option] = {45: mips.set_fp_mode, 46: mips.get_fp_mode}
_OPTIONS |= {55: aarch64.set_tag_control, 56: aarch64.get_tag_control}


def _option(number: int) -> Callable[[_Option], _Option]:
    """The function is given the thread, and the four arguments that follow the option."""
    return partial(_OPTIONS.setdefault, number)


def _require(condition: object) -> None:
    if not condition:
        raise error(errno.EINVAL)


@syscall("prctl")
def prctl(thread: Thread, option: Int, a: Size, b: Size, c: Size, d: Size) -> int | None:
    if option in _LACKING:
        raise Unsupported(_LACKING[option])
    if option in CAPABILITY_OPTIONS:
        return control_capabilities(thread, option, a, b, c, d)
    _require(option in _OPTIONS)
    return _OPTIONS[option](thread, a, b, c, d)


@_option(_PR_MARKER)
def _marker(thread: Thread, request: int, name: int, *_: int) -> None:
    """It fails as on real Linux, so that the guest runs the same instructions there and here."""
    thread.kernel.profiler.requested(request, partial(thread.memory.read_name, name))
    raise error(errno.EINVAL)


@_option(1)
def _set_pdeathsig(thread: Thread, number: int, *_: int) -> None:
    check_signal(thread, number, lowest=0)
    thread.process.parent_death_signal = number


@_option(2)
def _get_pdeathsig(thread: Thread, address: int, *_: int) -> None:
    thread.memory.pack("i", address, thread.process.parent_death_signal)


@_option(3)
def _get_dumpable(thread: Thread, *_: int) -> int:
    return thread.process.settings.dumpable


@_option(4)
def _set_dumpable(thread: Thread, value: int, *_: int) -> None:
    _require(value <= 1)
    thread.process.settings.dumpable = value


@_option(13)
@_option(21)
def _get_timing_or_seccomp(thread: Thread, *_: int) -> int:
    """Neither can be changed."""
    return 0


@_option(14)
def _set_timing(thread: Thread, value: int, *_: int) -> None:
    _require(value == 0)


@_option(15)
def _set_name(thread: Thread, address: int, *_: int) -> None:
    thread.rename(thread.memory.read_name(address, MAX_NAME_BYTES))


@_option(16)
def _get_name(thread: Thread, address: int, *_: int) -> None:
    thread.memory.write(address, thread.name.ljust(MAX_NAME_BYTES + 1, b"\0"))


@_option(29)
def _set_timerslack(thread: Thread, slack_ns: int, *_: int) -> None:
    scheduling = thread.scheduling
    thread.scheduling = replace(scheduling, slack_ns=slack_ns or scheduling.default_slack_ns)


@_option(30)
def _get_timerslack(thread: Thread, *_: int) -> int:
    return thread.scheduling.slack_ns


@_option(31)
@_option(32)
def _switch_perf_events(thread: Thread, *_: int) -> None:
    """It has none to switch."""


@_option(36)
def _set_child_subreaper(thread: Thread, value: int, *_: int) -> None:
    thread.process.is_subreaper = bool(value)


@_option(37)
def _get_child_subreaper(thread: Thread, address: int, *_: int) -> None:
    thread.memory.pack("i", address, thread.process.is_subreaper)


@_option(38)
def _set_no_new_privs(thread: Thread, value: int, *unused: int) -> None:
    _require(value == 1 and not any(unused))
    thread.process.settings.no_new_privileges = 1


@_option(39)
def _get_no_new_privs(thread: Thread, *unused: int) -> int:
    _require(not any(unused))
    return thread.process.settings.no_new_privileges


@_option(40)
def _get_tid_address(thread: Thread, address: int, *_: int) -> None:
    thread.memory.pack("L", address, thread.clear_tid_address)


@_option(41)
def _set_thp_disable(thread: Thread, value: int, *unused: int) -> None:
    _require(not any(unused))
    thread.process.settings.no_huge_pages = int(bool(value))


@_option(42)
def _get_thp_disable(thread: Thread, *unused: int) -> int:
    _require(not any(unused))
    return thread.process.settings.no_huge_pages


@_option(0x59616D61)
def _set_ptracer(thread: Thread, pid: int, *_: int) -> None:
    """Any process of the same user may trace it already."""
    is_any = pid & _QUERY == _QUERY
    _require(pid == 0 or is_any or pid in thread.kernel.threads)


@_option(0x53564D41)
def _set_vma(thread: Thread, kind: int, address: int, size: int, text: int) -> None:
    memory = thread.memory
    name = memory.read_name(text, _MAX_REGION_NAME_BYTES) if text else b""
    _require(kind == 0 and len(name) < _MAX_REGION_NAME_BYTES and _NAME_BYTES.issuperset(name))
    for part in list(memory.regions.within(*mapped_range(memory, address, size))):
        if not part.is_private_anonymous:
            raise error(errno.EBADF)
        # As on Linux, the heap and the stack keep their own names.
        if not part.name or part.name.startswith(NAMED_BY_GUEST):
            memory.rename(part.start, part.end, f"{NAMED_BY_GUEST}{name.decode()}]" if text else "")


@syscall("personality")
def personality(thread: Thread, wanted: UInt) -> int:
    settings = thread.process.settings
    before = settings.personality
    if wanted != _QUERY:
        is_above_3gb = 3 << 30 < thread.abi.stack_top < 4 << 30
        if wanted & ADDR_COMPAT_LAYOUT or (wanted & ADDR_LIMIT_3GB and is_above_3gb):
            raise Unsupported("another layout of the address space")
        settings.personality = wanted
    return before
