"""Turns a trap of the processor into a signal."""

from blockwatt.engine.cpu.memory import EXECUTE, WRITE
from blockwatt.engine.cpu.stops import Trap
from blockwatt.engine.linux.abi.signals import SI_KERNEL, SignalInfo
from blockwatt.engine.linux.process.lifecycle import kill_process
from blockwatt.engine.linux.process.signalling import force_signal
from blockwatt.engine.linux.process.tasks import Thread

SEGV_MAPERR, SEGV_ACCERR, BUS_ADRERR = 1, 2, 2
#: The signal and its `si_code`.
_SIGNALS = {
    Trap.ILLEGAL: ("SIGILL", 1),
    Trap.BREAKPOINT: ("SIGTRAP", 1),
    Trap.DIVIDE: ("SIGFPE", 1),
    Trap.OVERFLOW: ("SIGFPE", 2),
    Trap.FLOAT: ("SIGFPE", 7),
    Trap.ALIGNMENT: ("SIGBUS", 1),
    Trap.PROTECTION: ("SIGSEGV", SI_KERNEL),
}


def raise_fault(thread: Thread, trap: Trap, access: int, address: int) -> None:
    """Does nothing for a trap that is no fault."""
    if trap is Trap.PAGE_FAULT:
        name, code = _page_fault_signal(thread, access, address)
    elif trap in _SIGNALS:
        name, code = _SIGNALS[trap]
        address, access = 0 if trap is Trap.PROTECTION else thread.kernel.machine.pc, 0
    else:
        return
    number, details = thread.abi.signals[name], thread.abi.pack("L", address)
    info = SignalInfo(number, code, details, address if access else None, access == WRITE)
    force_signal(thread, info)


def _page_fault_signal(thread: Thread, access: int, address: int) -> tuple[str, int]:
    region = thread.memory.regions.find(address)
    if region is None:
        return "SIGSEGV", SEGV_MAPERR
    allowed = region.protection & access if access in (WRITE, EXECUTE) else region.protection
    # An allowed access fails only past the end of a mapped file.
    return ("SIGBUS", BUS_ADRERR) if allowed else ("SIGSEGV", SEGV_ACCERR)


def refuse_vex(thread: Thread, address: int) -> None:
    thread.kernel.journal.note(
        "unsupported",
        f"process {thread.process.pid} reached an AVX or BMI instruction at {address:#x}, which "
        "Unicorn cannot run; build the program without them (-march=x86-64-v2 or older)",
    )
    kill_process(thread.process, thread.abi.signals["SIGILL"], address)
