"""Restartable sequences: code that starts over if another thread or a handler runs in its midst."""

from contextlib import suppress

from blockwatt.engine.linux.abi.signals import SignalInfo
from blockwatt.engine.linux.process.signalling import force_signal
from blockwatt.engine.linux.process.tasks import Thread

#: In `struct rseq`, after the two fields that name the core.
_SECTION_OFFSET = 8


def publish_cpu(thread: Thread) -> None:
    assert thread.rseq
    thread.published_cpu = thread.cpu
    with suppress(OSError):
        thread.memory.pack("II", thread.rseq.address, thread.cpu, thread.cpu)


def abort_sequence(thread: Thread) -> None:
    """If it is in one. Its registers must be in the processor."""
    assert thread.rseq
    try:
        if _leave_section(thread, thread.rseq.address + _SECTION_OFFSET, thread.rseq.signature):
            return
    except OSError:
        pass
    force_signal(thread, SignalInfo(thread.abi.signals["SIGSEGV"]))


def _leave_section(thread: Thread, pointer: int, signature: int) -> bool:
    """False if what the thread declared is not valid."""
    memory, machine = thread.memory, thread.kernel.machine
    (section,) = memory.unpack("Q", pointer)
    if not section:
        return True
    version, _, start, length, abort = memory.unpack("IIQQQ", section)
    inside = range(start, start + length)
    if version or abort in inside or memory.unpack("I", abort - 4) != (signature,):
        return False
    memory.pack("Q", pointer, 0)
    if machine.pc in inside:
        thread.abi.jump(machine, abort)
    return True
