"""32-bit Arm: A32 and Thumb-2."""

from collections.abc import Callable

from unicorn import arm_const as arm
from unicorn import unicorn_const as uc

from blockwatt.base.isas import Mode
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.machine import BOOT_WORD, Machine
from blockwatt.engine.cpu.stops import Trap

CPSR_USER, CPSR_THUMB = 0x10, 0x20
#: AArch64 numbers them the same.
EXCEPTIONS = {2: Trap.SYSCALL, 3: Trap.ALIGNMENT, 4: Trap.ALIGNMENT, 7: Trap.BREAKPOINT}
#: The undefined instructions that Linux takes for breakpoints.
_A32_BREAKPOINT, _THUMB_BREAKPOINT = bytes.fromhex("f001f0e7"), bytes.fromhex("01de")


def stopped_at_yield(machine: Machine) -> bool:
    """Unicorn reports `yield` as an illegal instruction, but with PC past the block."""
    return _probe.place_in_latest_block(machine.pc) is None


class Arm(Machine):
    target = 0
    unicorn_cpu = (uc.UC_ARCH_ARM, uc.UC_MODE_ARM, arm.UC_CPU_ARM_MAX)
    pc_register = arm.UC_ARM_REG_PC
    sp_register = arm.UC_ARM_REG_SP
    call_registers = (arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_R2)
    exceptions = EXCEPTIONS
    monitor_size = 8

    def boot(self) -> None:
        self.write_register(arm.UC_ARM_REG_C1_C0_2, 0xF << 20)
        self.write_register(arm.UC_ARM_REG_FPEXC, 1 << 30)
        self.write_register(arm.UC_ARM_REG_CPSR, CPSR_USER)
        self.write_register(arm.UC_ARM_REG_R0, BOOT_WORD)
        self.run_boot_code("9f0f90e1 000000ef")  # ldrex r0, [r0]; svc 0
        self.find_monitor()

    def block_mode(self, flags: int) -> tuple[Mode, int]:
        return ("thumb", flags & 0xFF) if flags & 0x100 else ("a32", 0)

    @property
    def in_thumb(self) -> bool:
        return bool(self.read_register(arm.UC_ARM_REG_CPSR) & CPSR_THUMB)

    def examine(self, trap: Trap, fetch: Callable[[int, int], bytes]) -> Trap:
        if trap is not Trap.ILLEGAL:
            return trap
        if stopped_at_yield(self):
            return Trap.YIELD
        breakpoint_code = _THUMB_BREAKPOINT if self.in_thumb else _A32_BREAKPOINT
        return Trap.BREAKPOINT if fetch(self.pc, len(breakpoint_code)) == breakpoint_code else trap
