"""Turns a trap of the processor into a signal."""

from functools import lru_cache

from blockwatt.base.isas import Mode
from blockwatt.engine.cpu.memory import EXECUTE, READ, WRITE
from blockwatt.engine.cpu.stops import Trap
from blockwatt.engine.linux.abi.signals import SI_KERNEL, Fault, SignalInfo
from blockwatt.engine.linux.process.signalling import force_signal
from blockwatt.engine.linux.process.tasks import Thread

SEGV_MAPERR, SEGV_ACCERR, BUS_ADRERR = 1, 2, 2
#: The usual signal and its `si_code`. `Abi.refine_fault` knows better.
_SIGNALS = {
    Trap.ILLEGAL: ("SIGILL", 1),
    Trap.BREAKPOINT: ("SIGTRAP", 1),
    Trap.STEP: ("SIGTRAP", 2),
    Trap.DIVIDE: ("SIGFPE", 1),
    Trap.OVERFLOW: ("SIGFPE", 2),
    Trap.FLOAT: ("SIGFPE", 7),
    Trap.ALIGNMENT: ("SIGBUS", 1),
    Trap.PROTECTION: ("SIGSEGV", SI_KERNEL),
}
_LONGEST_INSTRUCTION = 15
#: Programs use these to get SIGILL.
_DELIBERATE = ("ud0", "ud1", "ud2", "udf", "udf.w", "trap", "dcps1")


def raise_fault(thread: Thread, trap: Trap, number: int, detail: int) -> None:
    """Takes the number and the address of a stop. Does nothing for a trap that is no fault."""
    abi, machine = thread.abi, thread.kernel.machine
    if trap is Trap.PAGE_FAULT:
        name, code = _page_fault_signal(thread, number, abi.untagged(detail))
        address = detail
    elif trap in _SIGNALS:
        name, code = _SIGNALS[trap]
        address = {Trap.PROTECTION: 0, Trap.ALIGNMENT: detail or machine.pc}.get(trap, machine.pc)
    else:
        return
    if trap is Trap.ILLEGAL:
        _note_illegal(thread)
    usual = Fault(trap, number, detail, name, code, address)
    if fault := abi.refine_fault(machine, thread.memory, usual):
        thread.kernel.profiler.kernel.enter("trap")
        thread.kernel.profiler.kernel.did("signal sent")
        details = abi.pack("L", fault.address)
        force_signal(thread, SignalInfo(abi.signals[fault.signal], fault.code, details, fault))


def _page_fault_signal(thread: Thread, access: int, address: int) -> tuple[str, int]:
    region = thread.memory.regions.find(address)
    if region is None:
        return "SIGSEGV", SEGV_MAPERR
    allowed = region.protection & access if access in (WRITE, EXECUTE) else region.protection
    # An allowed access fails only past the end of a mapped file.
    return ("SIGBUS", BUS_ADRERR) if allowed else ("SIGSEGV", SEGV_ACCERR)


def _note_illegal(thread: Thread) -> None:
    machine, memory = thread.kernel.machine, thread.memory
    pc = machine.pc
    if mode := thread.abi.refused_mode(machine):
        text = f"{mode} code at {pc:#x} raised SIGILL: Blockwatt cannot run it; build without it"
        thread.kernel.journal.note("instruction", text)
        return
    code = memory.read(pc, memory.pages.accessible_length(pc, _LONGEST_INSTRUCTION, READ))
    text = _disassembled(machine.mode, code)
    if text.partition(" ")[0] not in _DELIBERATE:
        thread.kernel.journal.note(
            "instruction",
            f"`{text}` at {pc:#x} raised SIGILL: the emulated processor has no such instruction. "
            "Unless the program only tries it out, build it for the device's features",
        )


@lru_cache(maxsize=256)
def _disassembled(mode: Mode, code: bytes) -> str:
    # Loading Capstone would slow every start.
    from blockwatt.costs.isa.decode import decode

    return decode(mode, code, 0, count=1)[0].text
