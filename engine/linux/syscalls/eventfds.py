"""Descriptors that stand for counts, timers, signals and processes."""

import errno
import os
import re
import struct
from collections.abc import Sequence
from select import POLLIN

from blockwatt.engine.linux.abi.signals import SI_KERNEL, SignalInfo
from blockwatt.engine.linux.common.errors import check_flags, error, required
from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.files.counters import Anonymous, EventCounter, TimerCounter
from blockwatt.engine.linux.files.file import would_block
from blockwatt.engine.linux.memory.structs import layout
from blockwatt.engine.linux.process.signalling import accept_signal
from blockwatt.engine.linux.process.tasks import Process, Thread
from blockwatt.engine.linux.procfs import caller_of
from blockwatt.engine.linux.syscalls.clocks import check_timer_clock
from blockwatt.engine.linux.syscalls.common import timespec
from blockwatt.engine.linux.syscalls.common.lookup import creation_flags, file_at, install
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.common.sigset import read_sigset
from blockwatt.engine.linux.syscalls.sending import kill, rt_sigqueueinfo

EFD_SEMAPHORE = 1
TFD_TIMER_ABSTIME, TFD_TIMER_CANCEL_ON_SET = 1, 2
#: The real, monotonic and boot clocks, and the two for alarms.
_TIMERFD_CLOCKS = (0, 1, 7, 8, 9)
#: Number, code; PID, user; descriptor, timer, band, overruns; status; value twice; times.
_SIGNALFD_INFO = struct.Struct("<I4xi6I4xIIQQQ56x")


@syscall("eventfd2")
@syscall("eventfd", flags=0)
def eventfd2(thread: Thread, count: UInt, flags: UInt) -> int:
    inode, single = thread.kernel.filesystem.inodes.anonymous(), bool(flags & EFD_SEMAPHORE)
    flags = creation_flags(thread, flags, EFD_SEMAPHORE)
    return install(thread, EventCounter(inode, flags, count, single), flags)


@syscall("timerfd_create")
def timerfd_create(thread: Thread, clock_id: Int, flags: UInt) -> int:
    if clock_id not in _TIMERFD_CLOCKS:
        raise error(errno.EINVAL)
    check_timer_clock(thread, clock_id)
    flags, inode = creation_flags(thread, flags), thread.kernel.filesystem.inodes.anonymous()
    return install(thread, TimerCounter(inode, flags, timespec.clock_origin_ns(clock_id)), flags)


@syscall("timerfd_gettime", "timerfd_gettime64")
def timerfd_gettime(thread: Thread, fd: Int, result: Pointer, *, time64: bool) -> None:
    timer = file_at(thread, fd, TimerCounter)
    timespec.write_itimerspec(thread, result, timer.interval_ns, timer.remaining_ns(), time64)


@syscall("timerfd_settime", "timerfd_settime64")
def timerfd_settime(
    thread: Thread, fd: Int, flags: UInt, new: Pointer, old: Pointer, *, time64: bool
) -> None:
    check_flags(flags, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET)
    timer = file_at(thread, fd, TimerCounter)
    interval_ns, value_ns = timespec.read_itimerspec(thread, new, time64)
    if old:
        timerfd_gettime(thread, fd, old, time64=time64)
    base_ns = -timer.origin_ns if flags & TFD_TIMER_ABSTIME else thread.kernel.clock.now_ns
    timer.start(base_ns + value_ns if value_ns else None, interval_ns)


class SignalReader(Anonymous):
    """Gives the signals of whichever thread reads it."""

    noun = "a signalfd"

    def __init__(self, thread: Thread, flags: int) -> None:
        super().__init__(thread.kernel.filesystem.inodes.anonymous(), flags, "signalfd")
        self.mask = 0
        self._kernel = thread.kernel

    @property
    def _reader(self) -> Thread:
        return caller_of(self._kernel)

    def poll(self) -> int:
        pending = self._reader.pending.bits | self._reader.process.pending.bits
        return POLLIN if pending & self.mask else 0

    def queues(self, events: int) -> Sequence[WaitQueue]:
        return self.readers, self._reader.process.signalled

    def read(self, size: int) -> bytes:
        if size < _SIGNALFD_INFO.size:
            raise error(errno.EINVAL)
        if not self.poll():
            raise would_block()
        data = b""
        while len(data) + _SIGNALFD_INFO.size <= size:
            if (info := accept_signal(self._reader, self.mask)) is None:
                break
            data += self._encode(info)
        return data

    def _encode(self, info: SignalInfo) -> bytes:
        abi = self._kernel.abi
        details = layout("II3L", abi.word_size).reader
        first, second, value, user, system = details.unpack_from(info.details.ljust(32, b"\0"))
        ids, rest = (first, second, 0, 0, 0, 0), (0, value & 0xFFFFFFFF, value, 0, 0)
        if info.code == abi.si_timer:
            ids = (0, 0, 0, first, 0, second)
        elif info.number == abi.signals["SIGCHLD"] and 0 < info.code < SI_KERNEL:
            rest = (value & 0xFFFFFFFF, 0, 0, user, system)
        elif 0 < info.code < SI_KERNEL:
            # A descriptor's signal: faults never wait to be read.
            fd = second if abi.word_size == 4 else value & 0xFFFFFFFF
            ids, rest = (0, 0, fd, 0, first, 0), (0,) * 5
        return _SIGNALFD_INFO.pack(info.number, info.code, *ids, *rest)


@syscall("signalfd4")
@syscall("signalfd", flags=0)
def signalfd4(thread: Thread, fd: Int, mask: Pointer, mask_size: Size, flags: UInt) -> int:
    flags, wanted = creation_flags(thread, flags), read_sigset(thread, mask, mask_size)
    file = SignalReader(thread, flags) if fd == -1 else file_at(thread, fd, SignalReader)
    file.mask = wanted
    file.readers.wake()
    return install(thread, file, flags) if fd == -1 else fd


class ProcessHandle(Anonymous):
    """A pidfd: readable once its process has ended."""

    noun = "the end of a process"

    def __init__(self, process: Process, flags: int) -> None:
        super().__init__(process.kernel.filesystem.inodes.anonymous(), flags, "pidfd")
        self.process = process

    def poll(self) -> int:
        return POLLIN if self.process.ended else 0

    def queues(self, events: int) -> Sequence[WaitQueue]:
        return (self.process.changed,)


def process_at(thread: Thread, fd: int) -> Process:
    return file_at(thread, fd, ProcessHandle, errno.EBADF).process


@syscall("pidfd_open")
def pidfd_open(thread: Thread, pid: Int, flags: UInt) -> int:
    flags = creation_flags(thread, flags)
    if pid <= 0 or flags & os.O_CLOEXEC:
        raise error(errno.EINVAL)
    is_thread = pid in thread.kernel.threads
    process = required(thread.kernel.processes.get(pid), errno.EINVAL if is_thread else errno.ESRCH)
    return install(thread, ProcessHandle(process, flags), os.O_CLOEXEC)


@syscall("pidfd_send_signal")
def pidfd_send_signal(thread: Thread, fd: Int, number: Int, info: Pointer, flags: UInt) -> None:
    check_flags(flags, 0)
    # A process's folder in /proc serves as well.
    folder = re.fullmatch(r"/proc/(\d+)", thread.process.descriptors.get(fd).path)
    pid = int(folder[1]) if folder else process_at(thread, fd).pid
    if info and thread.memory.unpack("i", info)[0] != number:
        raise error(errno.EINVAL)
    return rt_sigqueueinfo(thread, pid, number, info) if info else kill(thread, pid, number)
