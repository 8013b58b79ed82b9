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
#: The undefined instructions that Linux takes for breakpoints.
_A32_BREAKPOINT, _THUMB_BREAKPOINT = bytes.fromhex("f001f0e7"), bytes.fromhex("01de")


class ArmFamily(Machine):
    """What AArch64 has in common with 32-bit Arm."""

    exceptions: ClassVar = {
        2: Trap.SYSCALL,
        3: Trap.ALIGNMENT,
        4: Trap.ALIGNMENT,
        7: Trap.BREAKPOINT,
    }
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

    def boot(self) -> None:
        self.write_register(arm.UC_ARM_REG_C1_C0_2, 0xF << 20)
        self.write_register(arm.UC_ARM_REG_FPEXC, 1 << 30)
        self.write_register(arm.UC_ARM_REG_CPSR, CPSR_USER)
        self.write_register(arm.UC_ARM_REG_R0, BOOT_WORD)
        self.run_boot_code("9f0f90e1 000000ef")  # ldrex r0, [r0]; svc 0
        self.find_monitor()

    def examine_illegal(self, fetch: Callable[[int, int], bytes]) -> Trap:
        in_thumb = self.read_register(arm.UC_ARM_REG_CPSR) & CPSR_THUMB
        code = _THUMB_BREAKPOINT if in_thumb else _A32_BREAKPOINT
        return Trap.BREAKPOINT if fetch(self.pc, len(code)) == code else Trap.ILLEGAL
