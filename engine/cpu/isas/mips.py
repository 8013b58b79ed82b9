"""MIPS32 release 2, little-endian."""

import struct
from collections.abc import Callable
from typing import ClassVar

from unicorn import mips_const as mips
from unicorn import unicorn_const as uc

from blockwatt.engine.cpu.machine import BOOT_PAGE, BOOT_WORD, Machine
from blockwatt.engine.cpu.stops import Trap

R = tuple(range(mips.UC_MIPS_REG_0, mips.UC_MIPS_REG_31 + 1))
#: User mode, with the FPU and the DSP.
STATUS_USER = 0x10 | 1 << 29 | 1 << 24
STATUS_WIDE_FPU = 1 << 26
_CONFIG3_USER_LOCAL = 1 << 13
_HFLAGS_MIPS16 = 0x400
_BREAK = 0x0D
#: The codes that compilers put in `break` and `teq`, as Linux reads them.
_TRAP_CODES = {6: Trap.OVERFLOW, 7: Trap.DIVIDE}


class Mips(Machine):
    isa = "mipsel"
    unicorn_cpu = (uc.UC_ARCH_MIPS, uc.UC_MODE_MIPS32, mips.UC_CPU_MIPS32_74KF)
    exceptions: ClassVar = {
        12: Trap.ALIGNMENT,
        13: Trap.ALIGNMENT,
        17: Trap.SYSCALL,
        18: Trap.BREAKPOINT,
        21: Trap.OVERFLOW,
        22: Trap.BREAKPOINT,
        23: Trap.FLOAT,
    }
    monitor_size = 4

    def boot(self) -> None:
        config3 = self.read_register(mips.UC_MIPS_REG_CP0_CONFIG3)
        self.write_register(mips.UC_MIPS_REG_CP0_CONFIG3, config3 | _CONFIG3_USER_LOCAL)
        # `rdhwr` may read the thread pointer and the four registers that every core has.
        self.write_register(R[2], 1 << 29 | 0xF)
        self.run_boot_code("00388240 0c000000")  # mtc0 $2, HWREna; syscall
        self.write_register(mips.UC_MIPS_REG_CP0_STATUS, STATUS_USER)
        self.write_register(R[2], BOOT_WORD)
        self.run_boot_code("000042c0 0c000000")  # ll $2, 0($2); syscall
        self.find_monitor()
        self._hflags = self._find_hflags()

    def _find_hflags(self) -> int:
        """Its place in a saved context: the word in which an odd PC sets the MIPS16 bit."""
        self.write_register(self.pc_register, BOOT_PAGE + 1)
        odd = memoryview(self.save()).cast("I")
        self.write_register(self.pc_register, BOOT_PAGE)
        even = memoryview(self.save()).cast("I")
        places = (4 * i for i in range(len(odd)) if odd[i] ^ even[i] == _HFLAGS_MIPS16)
        return self.find_in_context("the state of a branch", places)

    def trap_of(self, reason: int, number: int) -> Trap:
        trap = super().trap_of(reason, number)
        if trap is Trap.SYSCALL:
            self.write_register(self.pc_register, self.pc + 4)
        return trap

    def examine(self, trap: Trap, fetch: Callable[[int, int], bytes]) -> Trap:
        if trap is not Trap.BREAKPOINT:
            return trap
        instruction = int.from_bytes(fetch(self.pc, 4), "little")
        code = instruction >> 6 & 0x3FF
        if instruction & 0x3F == _BREAK:
            code = instruction >> 16 & 0x3FF or code
        return _TRAP_CODES.get(code, trap)

    def rewind(self, state: int) -> int:
        """A fault in a delay slot is the branch's, which runs again."""
        if not state:
            return 0
        # The state is the bits of `hflags` that say a branch is under way.
        context = self.save()
        (hflags,) = struct.unpack_from("I", context, self._hflags)
        struct.pack_into("I", context, self._hflags, hflags & ~state)
        self.restore(context)
        self.write_register(self.pc_register, self.pc - 4)
        return 1
