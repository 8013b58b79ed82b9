"""Turns a trap of the processor into a signal, and takes back what did not run."""

from blockwatt.engine.cpu.memory import EXECUTE, WRITE
from blockwatt.engine.cpu.stops import Trap
from blockwatt.engine.linux.lifecycle import kill_process
from blockwatt.engine.linux.profiling.tally import Tally
from blockwatt.engine.linux.signals.sending import force_signal
from blockwatt.engine.linux.signals.state import SI_KERNEL, SignalInfo
from blockwatt.engine.linux.tasks import Thread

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


def handle_trap(thread: Thread, tally: Tally, trap: Trap, access: int, address: int) -> Trap:
    """Gives what the trap turned out to be."""
    kernel, machine = thread.kernel, thread.kernel.machine
    if trap is Trap.VEX:
        _refuse_vex(thread, address)
        return trap
    between_blocks = trap in (Trap.PAGE_FAULT, Trap.NO_MEMORY) and access == EXECUTE
    place = None if between_blocks else machine.place_in_latest_block(machine.pc)
    trap = machine.examine(trap, thread.memory.read)
    if place:
        block_id, done, state = place
        done += 1 if trap is Trap.EMULATED else -machine.rewind(state)
        tally.cut_short(thread, block_id, max(done, 0), machine.pc)
    if trap is Trap.NO_MEMORY:
        raise kernel.physical.exhausted()
    if trap is Trap.PAGE_FAULT:
        _raise(thread, *_page_fault_signal(thread, access, address), address, access)
    elif trap in _SIGNALS:
        _raise(thread, *_SIGNALS[trap], 0 if trap is Trap.PROTECTION else machine.pc, 0)
    return trap


def _page_fault_signal(thread: Thread, access: int, address: int) -> tuple[str, int]:
    region = thread.memory.regions.find(address)
    if region is None:
        return "SIGSEGV", SEGV_MAPERR
    allowed = region.protection & access if access in (WRITE, EXECUTE) else region.protection
    # An allowed access fails only past the end of a mapped file.
    return ("SIGBUS", BUS_ADRERR) if allowed else ("SIGSEGV", SEGV_ACCERR)


def _raise(thread: Thread, name: str, code: int, address: int, access: int) -> None:
    number, details = thread.abi.signals[name], thread.abi.pack("L", address)
    force_signal(
        thread, SignalInfo(number, code, details, address if access else None, access == WRITE)
    )


def _refuse_vex(thread: Thread, address: int) -> None:
    thread.kernel.journal.note(
        "unsupported",
        f"process {thread.process.pid} reached an AVX or BMI instruction at {address:#x}, which "
        "Unicorn cannot run; build the program without them (-march=x86-64-v2 or older)",
    )
    kill_process(thread.process, thread.abi.signals["SIGILL"], address)
