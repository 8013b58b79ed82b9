"""32-bit Arm: A32 and Thumb-2."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

from unicorn import arm_const as arm
from unicorn import unicorn_const as uc

from blockwatt.engine.cpu.machine import BOOT_WORD, Machine
from blockwatt.engine.cpu.memory import PAGE_SIZE
from blockwatt.engine.cpu.stops import Trap

CPSR_USER, CPSR_THUMB = 0x10, 0x20
#: The generic timer counts the nanoseconds of the guest's clock.
COUNTER_HZ = 10**9
R = (
    *range(arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R12 + 1),
    arm.UC_ARM_REG_SP,
    arm.UC_ARM_REG_LR,
    arm.UC_ARM_REG_PC,
)
#: The undefined instructions that Linux takes for breakpoints.
_A32_BREAKPOINT, _THUMB_BREAKPOINTS = 0xE7F001F0, (0xDE01, 0xF7F0A000)
#: Without a condition and registers; the same in A32 and Thumb.
_MRC_CNTFRQ, _MRRC_CNTVCT = 0x0E1E0F10, 0x0C500F1E


class ArmFamily(Machine):
    """What AArch64 has in common with 32-bit Arm."""

    exceptions: ClassVar = {2: Trap.SYSCALL, 7: Trap.BREAKPOINT}
    monitor_size = 8

    def configure(self) -> None:
        super().configure()
        # It would be 1 KiB.
        self.unicorn.ctl(uc.UC_CTL_UC_PAGE_SIZE, uc.UC_CTL_IO_WRITE, PAGE_SIZE)

    def examine(self, trap: Trap, fetch: Callable[[int, int], bytes]) -> Trap:
        if trap is not Trap.ILLEGAL:
            return trap
        # Unicorn reports `yield` as an illegal instruction, but with PC past the block.
        return self.examine_illegal(fetch) if self.place_in_latest_block(self.pc) else Trap.YIELD

    @abstractmethod
    def examine_illegal(self, fetch: Callable[[int, int], bytes]) -> Trap: ...


class Arm(ArmFamily):
    isa = "arm"
    unicorn_cpu = (uc.UC_ARCH_ARM, uc.UC_MODE_ARM, arm.UC_CPU_ARM_MAX)
    integer_registers = R[:15]
    hotspot_registers = R[9], R[11], R[14]
    float_registers = tuple(range(arm.UC_ARM_REG_D0, arm.UC_ARM_REG_D31 + 1))

    def boot(self) -> None:
        self.write_register(arm.UC_ARM_REG_C1_C0_2, 0xF << 20)
        self.write_register(arm.UC_ARM_REG_FPEXC, 1 << 30)
        self.write_register(arm.UC_ARM_REG_CPSR, CPSR_USER)
        self.write_register(arm.UC_ARM_REG_R0, BOOT_WORD)
        self.run_boot_code("9f0f90e1 000000ef")  # ldrex r0, [r0]; svc 0
        self.find_monitor()

    def examine_illegal(self, fetch: Callable[[int, int], bytes]) -> Trap:
        cpsr = self.read_register(arm.UC_ARM_REG_CPSR)
        word = self._instruction(fetch, bool(cpsr & CPSR_THUMB))
        if word in (_THUMB_BREAKPOINTS if cpsr & CPSR_THUMB else (_A32_BREAKPOINT,)):
            return Trap.BREAKPOINT
        results = self._read_timer(word)
        if not results or R[15] in results:
            return Trap.ILLEGAL
        for register, value in results.items():
            self.write_register(register, value)
        self.write_register(arm.UC_ARM_REG_CPSR, _after_instruction(cpsr))
        self.write_register(R[15], self.pc + 4 | bool(cpsr & CPSR_THUMB))
        return Trap.EMULATED

    def _instruction(self, fetch: Callable[[int, int], bytes], in_thumb: bool) -> int:
        """In Thumb, the first of two halves is the upper one."""
        first = int.from_bytes(fetch(self.pc, 2 if in_thumb else 4), "little")
        if not in_thumb or first < 0xE800:
            return first
        return first << 16 | int.from_bytes(fetch(self.pc + 2, 2), "little")

    def _read_timer(self, word: int) -> dict[int, int]:
        """What it puts in registers. The cores that can divide are those with a generic timer."""
        if "idiva" not in self.features or word >> 28 == 0xF:
            return {}
        low, high = R[word >> 12 & 15], R[word >> 16 & 15]
        if word & 0x0FF00FFF == _MRRC_CNTVCT:
            return dict(zip((high, low), divmod(self.now_ns(0), 1 << 32), strict=True))
        return {low: COUNTER_HZ} if word & 0x0FFF0FFF == _MRC_CNTFRQ else {}


def _after_instruction(cpsr: int) -> int:
    """With the state of an IT block moved on by one."""
    state = cpsr >> 8 & 0xFC | cpsr >> 25 & 3
    state = state & 0xE0 | state << 1 & 0x1F if state & 7 else 0
    return cpsr & ~0x0600FC00 | (state & 0xFC) << 8 | (state & 3) << 25
