"""One Unicorn processor in user mode. A subclass an ISA adds what differs."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar

from unicorn import unicorn_const as uc
from unicorn.unicorn_py3.unicorn import Uc, uclib

from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import Mode
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.stops import Reason, Trap
from blockwatt.engine.options import GuestOptions

Context = bytearray

PAGE_SIZE = 4096
READ, WRITE, EXECUTE = 1, 2, 4
#: Where the few instructions run that set the processor up. x86 needs it below 64 KiB.
BOOT_PAGE = 0x4000
#: A word in the boot page whose address is easy to find in a saved context.
BOOT_WORD = BOOT_PAGE + 0xAB8
#: Nodes of the calling-context tree.
MAX_CONTEXTS = 250_000
_TRANSLATION_BUFFER_BYTES = 512 << 20
_TRAPS: dict[int, Trap] = {
    Reason.BUDGET: Trap.NONE,
    Reason.PAGE_FAULT: Trap.PAGE_FAULT,
    Reason.ILLEGAL: Trap.ILLEGAL,
    Reason.RESTART: Trap.NONE,
    Reason.NO_MEMORY: Trap.NO_MEMORY,
    Reason.SYSCALL: Trap.SYSCALL,
    Reason.VEX: Trap.VEX,
}


class Machine(ABC):
    #: `Target` in probe/library.h.
    target: ClassVar[int]
    #: Unicorn's architecture, mode and model. The model is the most capable one, so that every
    #: program runs; what the guest is told of is the device's features.
    unicorn_cpu: ClassVar[tuple[int, int, int]]
    pc_register: ClassVar[int]
    sp_register: ClassVar[int]
    #: A C function's result, and its first three arguments.
    call_registers: ClassVar[tuple[int, ...]]
    #: By QEMU's number. Any other exception is an illegal instruction.
    exceptions: ClassVar[Mapping[int, Trap]]
    #: Bytes of the address that a load-exclusive remembers; 0 where there is no such thing.
    monitor_size: ClassVar[int] = 0

    run = staticmethod(_probe.run)
    flush_tlb = staticmethod(_probe.flush_tlb)
    place_in_latest_block = staticmethod(_probe.place_in_latest_block)
    read_register = staticmethod(_probe.read_register)
    write_register = staticmethod(_probe.write_register)
    read_registers = staticmethod(_probe.read_registers)
    dump_registers = staticmethod(_probe.dump_registers)
    load_registers = staticmethod(_probe.load_registers)
    save = staticmethod(_probe.save_context)
    restore = staticmethod(_probe.restore_context)

    def __init__(
        self, options: GuestOptions, frames: int, limit: int, now_ns: Callable[[int], int]
    ) -> None:
        """`now_ns` gives the guest's time a number of instructions after the last stop."""
        self.features = options.features
        self.now_ns = now_ns
        self.unicorn = self._open(options, frames, limit)
        self._monitor = slice(0, 0)
        self._boot_space = _probe.new_space(lambda address: None)
        _probe.populate(
            self._boot_space, BOOT_PAGE, BOOT_PAGE + PAGE_SIZE, READ | WRITE | EXECUTE, 0
        )
        _probe.switch_space(self._boot_space)
        self.boot()
        _probe.free_space(self._boot_space)
        _probe.start_profile(self.sp_register, self.call_registers, options.calls, MAX_CONTEXTS)
        self._first_context = self.save()
        self.clear_monitor(self._first_context)

    def _open(self, options: GuestOptions, frames: int, limit: int) -> Uc:
        architecture, mode, model = self.unicorn_cpu
        engine = Uc(architecture, mode)
        engine.ctl_set_cpu_model(model)
        if architecture in (uc.UC_ARCH_ARM, uc.UC_ARCH_ARM64):
            engine.ctl(uc.UC_CTL_UC_PAGE_SIZE, uc.UC_CTL_IO_WRITE, PAGE_SIZE)
        engine.ctl_set_tcg_buffer_size(_TRANSLATION_BUFFER_BYTES)
        try:
            library = os.fspath(uclib._name), engine._uch.value or 0, self.target
            _probe.attach(*library, frames, limit, options.follows_calls, options.simulates)
        except RuntimeError as problem:
            raise BlockwattError(f"{problem}; install the wheel of unicorn 2.1.4") from None
        except MemoryError:
            raise BlockwattError(
                f"the host refused {frames * PAGE_SIZE >> 20} MiB of address space; "
                "lower --memory-limit or raise `ulimit -v`"
            ) from None
        engine.ctl_set_tlb_mode(uc.UC_TLB_VIRTUAL)
        # With a list of exits, and none in it, no address ends the emulation.
        engine.ctl_exits_enabled(True)
        return engine

    @abstractmethod
    def boot(self) -> None:
        """Enable floating point, and drop to user mode."""

    @abstractmethod
    def block_mode(self, flags: int) -> tuple[Mode, int]:
        """A translation's mode and IT state, from QEMU's flags."""

    def write_boot_page(self, address: int, data: bytes) -> None:
        _probe.write(self._boot_space, address, data, 0)

    def run_boot_code(self, code: str, expected: Trap = Trap.SYSCALL) -> None:
        self.write_boot_page(BOOT_PAGE, bytes.fromhex(code))
        self.write_register(self.pc_register, BOOT_PAGE)
        reason, number, _, _ = _probe.run(1000)
        trap = _TRAPS.get(reason) or self.exceptions.get(number)
        if trap is not expected:
            raise BlockwattError(f"Unicorn failed to start the processor ({reason}, {number})")

    def find_monitor(self) -> None:
        """Call after a load-exclusive from `BOOT_WORD` that left the address in no register."""
        start = self.save().index(BOOT_WORD.to_bytes(self.monitor_size, "little"))
        self._monitor = slice(start, start + self.monitor_size)

    def monitor_is_set(self, context: Context) -> bool:
        return context[self._monitor] != b"\xff" * self.monitor_size

    def clear_monitor(self, context: Context) -> None:
        """QEMU's store-exclusive only compares values, and would miss a change and back."""
        context[self._monitor] = b"\xff" * self.monitor_size

    def reset(self) -> None:
        self.restore(self._first_context)

    @property
    def pc(self) -> int:
        return self.read_register(self.pc_register)

    @property
    def sp(self) -> int:
        return self.read_register(self.sp_register)

    def trap_of(self, reason: int, number: int) -> Trap:
        """After a system call's trap, PC is past the instruction."""
        if reason == Reason.EXCEPTION:
            return self.exceptions.get(number, Trap.ILLEGAL)
        return _TRAPS[reason]

    def examine(self, trap: Trap, fetch: Callable[[int, int], bytes]) -> Trap:
        """Look at a trap that is no system call, and do what the kernel would do unseen."""
        return trap

    def rewind(self, state: int) -> int:
        """Make a faulting instruction fit to repeat. Gives how many before it repeat with it."""
        return 0
