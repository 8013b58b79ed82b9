"""MIPS32 release 2, little-endian."""

import struct
from collections.abc import Callable, Sequence
from typing import ClassVar

from unicorn import mips_const as mips
from unicorn import unicorn_const as uc

from blockwatt.engine.cpu.machine import BOOT_PAGE, BOOT_WORD, Machine
from blockwatt.engine.cpu.stops import Trap

R = tuple(range(mips.UC_MIPS_REG_0, mips.UC_MIPS_REG_31 + 1))
_F = tuple(range(mips.UC_MIPS_REG_F0, mips.UC_MIPS_REG_F31 + 1))
_STATUS = mips.UC_MIPS_REG_CP0_STATUS
#: User mode, with the FPU and the DSP.
_STATUS_USER = 0x10 | 1 << 29 | 1 << 24
_STATUS_WIDE_FPU = 1 << 26
_CONFIG3_USER_LOCAL = 1 << 13
#: Of QEMU's `hflags`: the mode, a branch under way, its kind, and a bit for probe/mend/mips.c.
_MIPS16, _BRANCH, _BRANCH_KIND, _CONDITIONAL = 0x400, 0x87F800, 0x3800, 0x1000
_TRAPS_MISALIGNED = 0x8000000
#: `hflags`, and the target and the condition of the branch.
_FLOW = struct.Struct("3I")
#: The four HI registers and the four LO, and after a gap DSPControl.
_ACCUMULATORS, _DSP_CONTROL_OFFSET = struct.Struct("8I"), 48
_SPECIAL, _BREAK, _RT = 0, 0x0D, 31 << 16
_READ_CORE, _READ_COUNTER = 0x7C00003B, 0x7C00103B
#: The counter advances every second cycle, as `rdhwr` of its resolution says.
_NS_PER_COUNT = 2
#: The codes that compilers put in `break` and `teq`, as Linux reads them.
_TRAP_CODES = {6: Trap.OVERFLOW, 7: Trap.DIVIDE}


class Mips(Machine):
    isa = "mipsel"
    unicorn_cpu = (uc.UC_ARCH_MIPS, uc.UC_MODE_MIPS32, mips.UC_CPU_MIPS32_74KF)
    integer_registers, float_registers = R, _F
    TRAP_EXCEPTION = 22
    exceptions: ClassVar = {
        12: Trap.ALIGNMENT,
        13: Trap.ALIGNMENT,
        17: Trap.SYSCALL,
        18: Trap.BREAKPOINT,
        21: Trap.OVERFLOW,
        TRAP_EXCEPTION: Trap.BREAKPOINT,
        23: Trap.FLOAT,
    }
    monitor_size = 4

    def boot(self) -> None:
        config3 = self.read_register(mips.UC_MIPS_REG_CP0_CONFIG3)
        self.write_register(mips.UC_MIPS_REG_CP0_CONFIG3, config3 | _CONFIG3_USER_LOCAL)
        # `rdhwr` may read the thread pointer and the registers that every core has. The counter
        # and the core's number are left to trap, so that they can follow the guest's.
        self.write_register(R[2], 1 << 29 | 0b1010)
        self.run_boot_code("00388240 0c000000")  # mtc0 $2, HWREna; syscall
        self.write_register(_STATUS, _STATUS_USER)
        self._accumulators = self._find_accumulators()
        self.write_register(R[2], BOOT_WORD)
        self.run_boot_code("000042c0 0c000000")  # ll $2, 0($2); syscall
        self.find_monitor()
        self._flow = self._find_flow()

    def _find_accumulators(self) -> int:
        """Their place in a saved context, which marks in the first and the last of them show."""
        self.write_register(R[2], 0x5EED)
        # mthi $2; mtlo $2, $ac3; wrdsp $2, 1; syscall
        self.run_boot_code("11004000 13184000 f80c407c 0c000000")
        context, marks = self.save(), _ACCUMULATORS.pack(0x5EED, *[0] * 6, 0x5EED)
        places = [at for at in [context.find(marks)] if context[at + _DSP_CONTROL_OFFSET] == 0x2D]
        self._accumulators = self.find_in_context("the DSP's registers", places)
        self.accumulators = [0] * 9
        return self._accumulators

    def _find_flow(self) -> int:
        """Its place in a saved context: the word in which an odd PC sets the MIPS16 bit."""
        self.write_register(self.pc_register, BOOT_PAGE + 1)
        odd = memoryview(self.save()).cast("I")
        self.write_register(self.pc_register, BOOT_PAGE)
        even = memoryview(self.save()).cast("I")
        places = (4 * i for i in range(len(odd)) if odd[i] ^ even[i] == _MIPS16)
        return self.find_in_context("the state of a branch", places)

    def _read_flow(self) -> tuple[int, ...]:
        return _FLOW.unpack_from(self.save(), self._flow)

    def _set_flags(self, mask: int, flags: int) -> None:
        context = self.save()
        old, *branch = _FLOW.unpack_from(context, self._flow)
        _FLOW.pack_into(context, self._flow, old & ~mask | flags, *branch)
        self.restore(context)

    @property
    def traps_misaligned(self) -> bool:
        return bool(self._read_flow()[0] & _TRAPS_MISALIGNED)

    @traps_misaligned.setter
    def traps_misaligned(self, traps: bool) -> None:
        self._set_flags(_TRAPS_MISALIGNED, _TRAPS_MISALIGNED * traps)

    @property
    def accumulators(self) -> Sequence[int]:
        """The four HI registers, the four LO, and DSPControl."""
        context, at = self.save(), self._accumulators
        control = struct.unpack_from("I", context, at + _DSP_CONTROL_OFFSET)
        return _ACCUMULATORS.unpack_from(context, at) + control

    @accumulators.setter
    def accumulators(self, values: Sequence[int]) -> None:
        context, at = self.save(), self._accumulators
        _ACCUMULATORS.pack_into(context, at, *values[:-1])
        struct.pack_into("I", context, at + _DSP_CONTROL_OFFSET, values[-1])
        self.restore(context)

    @property
    def has_wide_floats(self) -> bool:
        """Whether each floating-point register has 64 bits, or a double takes a pair."""
        return bool(self.read_register(_STATUS) & _STATUS_WIDE_FPU)

    @has_wide_floats.setter
    def has_wide_floats(self, wide: bool) -> None:
        doubles = self.doubles
        self.write_register(_STATUS, _STATUS_USER | _STATUS_WIDE_FPU * wide)
        self.doubles = doubles

    @property
    def doubles(self) -> bytes:
        """What `sdc1` stores of each floating-point register; 0 for the second of a pair."""
        if self.has_wide_floats:
            return self.dump_registers(_F, 8)
        words = self.dump_registers(_F, 4)
        return b"".join(words[at : at + 8] + bytes(8) for at in range(0, len(words), 8))

    @doubles.setter
    def doubles(self, data: bytes) -> None:
        if self.has_wide_floats:
            self.load_registers(_F, 8, data)
        else:
            self.load_registers(
                _F, 4, b"".join(data[at : at + 8] for at in range(0, len(data), 16))
            )

    def trap_of(self, reason: int, number: int) -> Trap:
        trap = super().trap_of(reason, number)
        if trap is Trap.SYSCALL:
            self.write_register(self.pc_register, self.pc + 4)
        return trap

    def examine(self, trap: Trap, fetch: Callable[[int, int], bytes]) -> Trap:
        if trap not in (Trap.BREAKPOINT, Trap.ILLEGAL) or self.is_in_mips16:
            return trap
        instruction = int.from_bytes(fetch(self.pc, 4), "little")
        if instruction & ~_RT in (_READ_CORE, _READ_COUNTER):
            counts = instruction & ~_RT == _READ_COUNTER
            value = self.now_ns(0) // _NS_PER_COUNT & 0xFFFFFFFF if counts else self.cpu
            if register := (instruction & _RT) >> 16:
                self.write_register(R[register], value)
            self._go_on()
            return Trap.EMULATED
        if trap is Trap.ILLEGAL or instruction >> 26 != _SPECIAL:
            return trap
        code = instruction >> 6 & 0x3FF
        # Assemblers put the code of `break` in either half of its field.
        if instruction & 0x3F == _BREAK and (upper := instruction >> 16):
            code = code << 10 | upper
        return _TRAP_CODES.get(code, trap)

    @property
    def is_in_mips16(self) -> bool:
        return bool(self._read_flow()[0] & _MIPS16)

    def _go_on(self) -> None:
        """Past the instruction, which may be in a delay slot."""
        flags, target, condition = self._read_flow()
        taken = condition if flags & _BRANCH_KIND == _CONDITIONAL else flags & _BRANCH_KIND
        self._set_flags(_BRANCH, 0)
        self.write_register(self.pc_register, target if taken else self.pc + 4)

    def rewind(self, state: int) -> int:
        return self.leave_delay_slot() if state else 0

    def leave_delay_slot(self) -> bool:
        """A fault in one is the branch's, which runs again. Gives whether PC was in one."""
        if is_in_slot := bool(self._read_flow()[0] & _BRANCH):
            self._set_flags(_BRANCH, 0)
            self.write_register(self.pc_register, self.pc - 4)
        return is_in_slot
