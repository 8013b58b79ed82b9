"""One Unicorn processor in user mode. A subclass an ISA adds what differs."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar

import unicorn

from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import ISAS, Isa, Mode
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.memory import EXECUTE, PAGE_SIZE, READ, WRITE, PageTable
from blockwatt.engine.cpu.stops import Reason, Trap
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.ulimits import translation_bytes


def _refusal(reason: str) -> BlockwattError:
    return BlockwattError(
        f"cannot use the Unicorn in {os.path.dirname(unicorn.__file__)}: {reason}; "
        f"install the wheel of unicorn {_probe.UNICORN_VERSION}"
    )


try:
    from unicorn.unicorn_py3.unicorn import Uc, uclib
except ImportError:
    raise _refusal("its Python binding is of another version") from None

Context = bytearray

#: Where the few instructions run that set the processor up. x86 needs it below 64 KiB.
BOOT_PAGE = 0x4000
#: A word in the boot page whose address is easy to find in a saved context.
BOOT_WORD = BOOT_PAGE + 0xAB8
_TRAPS: dict[int, Trap] = {
    Reason.BUDGET: Trap.NONE,
    Reason.PAGE_FAULT: Trap.PAGE_FAULT,
    Reason.ILLEGAL: Trap.ILLEGAL,
    Reason.RESTART: Trap.NONE,
    Reason.NO_MEMORY: Trap.NO_MEMORY,
    Reason.SYSCALL: Trap.SYSCALL,
    Reason.ALIGNMENT: Trap.ALIGNMENT,
}


class Machine(ABC):
    #: Names its row in probe/unicorn/isa_table.c too.
    isa: ClassVar[Isa]
    #: Unicorn's architecture, mode and model. The model is the most capable one, so that every
    #: program runs; what the guest is told of is the device's features.
    unicorn_cpu: ClassVar[tuple[int, int, int]]
    #: By QEMU's number. Any other exception is an illegal instruction.
    exceptions: ClassVar[Mapping[int, Trap]]
    #: Bytes of the address that a load-exclusive remembers; 0 where there is no such thing.
    monitor_size: ClassVar[int]
    #: Those that programs compute in.
    integer_registers: ClassVar[tuple[int, ...]]
    float_registers: ClassVar[tuple[int, ...]]
    #: Where HotSpot has the method that it enters, its frame pointer, and a return address that
    #: is not on the stack. Without them, Java's frames are not followed.
    hotspot_registers: ClassVar[tuple[int, ...]] = ()

    run = staticmethod(_probe.run)
    flush_tlb = staticmethod(_probe.flush_tlb)
    place_in_latest_block = staticmethod(_probe.place_in_latest_block)
    latest_block = staticmethod(_probe.latest_block)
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
        #: The guest's core that it stands for just now.
        self.cpu = 0
        architecture, mode, model = self.unicorn_cpu
        self.unicorn = Uc(architecture, mode)
        self.unicorn.ctl_set_cpu_model(model)
        self.configure()
        self.pc_register, self.sp_register = self._attach(options, frames, limit)
        self._modes = tuple(ISAS[self.isa].modes)
        self._monitor = slice(0, 0)
        self._boot_pages = PageTable(lambda address: None)
        self._boot_pages.populate(BOOT_PAGE, BOOT_PAGE + PAGE_SIZE, READ | WRITE | EXECUTE, 0)
        self._boot_pages.activate()
        self.boot()
        self._boot_pages.close()
        self._first_context = self.save()
        self.clear_monitor(self._first_context)

    def configure(self) -> None:
        """Make the settings that must come before the processor's first use."""
        self.unicorn.ctl_set_tcg_buffer_size(translation_bytes())

    def _attach(self, options: GuestOptions, frames: int, limit: int) -> tuple[int, int]:
        library = os.fspath(uclib._name), self.unicorn._uch.value or 0, self.isa
        wanted = options.follows_calls, options.calls, options.simulates
        try:
            return _probe.attach(*library, frames, limit, *wanted, options.without_mend)
        except NotImplementedError as gap:
            raise BlockwattError(str(gap)) from None
        except RuntimeError as reason:
            raise _refusal(str(reason)) from None
        except MemoryError:
            raise BlockwattError(
                f"the host refused {frames * PAGE_SIZE >> 20} MiB of address space; "
                "lower --memory-limit"
            ) from None

    @abstractmethod
    def boot(self) -> None:
        """Enable floating point, and drop to user mode."""

    def block_mode(self, word: int) -> tuple[Mode, int]:
        """A translation's mode and IT state, from the word that the probes give its namer."""
        return self._modes[word >> 8], word & 0xFF

    def write_boot_page(self, address: int, data: bytes) -> None:
        self._boot_pages.write(address, data, 0)

    def run_boot_code(self, code: str, expected: Trap = Trap.SYSCALL) -> None:
        self.write_boot_page(BOOT_PAGE, bytes.fromhex(code))
        self.write_register(self.pc_register, BOOT_PAGE)
        reason, number, _, _ = self.run(1000)
        if (_TRAPS.get(reason) or self.exceptions.get(number)) is not expected:
            raise _refusal(f"it failed to start the processor ({reason}, {number})")

    def find_in_context(self, what: str, places: Iterable[int]) -> int:
        """The first place at which a saved context seems to keep something."""
        for place in places:
            return place
        raise _refusal(f"it differs in where it keeps {what}")

    def find_monitor(self) -> None:
        """Call after a load-exclusive from `BOOT_WORD` that left the address in no register."""
        context, word = self.save(), BOOT_WORD.to_bytes(self.monitor_size, "little")
        places = (at for at in range(0, len(context), 4) if context.startswith(word, at))
        start = self.find_in_context("the address of a load-exclusive", places)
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

    @property
    def mode(self) -> Mode:
        """Of the code that stopped."""
        latest = self.latest_block()
        return self.block_mode(latest[0] if latest else 0)[0]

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
