"""AArch64."""

from collections.abc import Callable
from typing import Any

from unicorn import arm64_const as a64
from unicorn import unicorn_const as uc

from blockwatt.engine.cpu.isas.arm import COUNTER_HZ, ArmFamily
from blockwatt.engine.cpu.isas.arm_identity import cache_type, id_registers, midr
from blockwatt.engine.cpu.machine import BOOT_WORD
from blockwatt.engine.cpu.stops import Trap
from blockwatt.engine.options import GuestOptions

X = (
    *range(a64.UC_ARM64_REG_X0, a64.UC_ARM64_REG_X28 + 1),
    a64.UC_ARM64_REG_X29,
    a64.UC_ARM64_REG_X30,
)

#: As (op0, op1, CRn, CRm, op2).
_SCR_EL3, _HCR_EL2, _SCTLR_EL1 = (3, 6, 1, 1, 0), (3, 4, 1, 1, 0), (3, 0, 1, 0, 0)
#: User mode may use `dc zva`, maintain caches and wait, as under Linux.
_SCTLR_USER_ACCESS = 1 << 14 | 1 << 16 | 1 << 18 | 1 << 26
_MRS_ID, _MRS_CTR, _MRS_CNTFRQ, _MRS_CNTVCT = 0xD5380000, 0xD53B0020, 0xD53BE000, 0xD53BE040
_MRS_MIDR = _MRS_ID
#: Not 0 while the kernel takes tagged pointers from the thread. Programs cannot reach it, and it
#: is copied by `clone` and cleared by `execve` like any register. The probes read it too.
TAG_SWITCH = a64.UC_ARM64_REG_TPIDR_EL1


class Aarch64(ArmFamily):
    isa = "aarch64"
    unicorn_cpu = (uc.UC_ARCH_ARM64, uc.UC_MODE_ARM, a64.UC_CPU_ARM64_MAX)
    integer_registers = X
    hotspot_registers = X[12], X[29], X[30]
    float_registers = tuple(range(a64.UC_ARM64_REG_D0, a64.UC_ARM64_REG_D31 + 1))

    def __init__(self, options: GuestOptions, *rest: Any) -> None:
        super().__init__(options, *rest)
        self._options = options
        identity = id_registers(options.features).items()
        #: By the instruction that reads it, each register that is left to trap.
        self._constants = {_MRS_ID | crm << 8 | op2 << 5: value for (crm, op2), value in identity}
        self._constants |= {_MRS_CTR: cache_type(options), _MRS_CNTFRQ: COUNTER_HZ}

    def boot(self) -> None:
        self.write_register(a64.UC_ARM64_REG_CPACR_EL1, 3 << 20)
        self.write_register(a64.UC_ARM64_REG_PSTATE, 0)
        # Each level must declare the one below it 64 bits wide.
        self._set_system_bits(_SCR_EL3, 1 << 10)
        self._set_system_bits(_HCR_EL2, 1 << 31)
        self._set_system_bits(_SCTLR_EL1, _SCTLR_USER_ACCESS)
        self.write_register(X[0], BOOT_WORD)
        self.run_boot_code("007c5fc8 010000d4")  # ldxr x0, [x0]; svc 0
        self.find_monitor()

    def _set_system_bits(self, register: tuple[int, int, int, int, int], bits: int) -> None:
        op0, op1, crn, crm, op2 = register
        name = (crn, crm, op0, op1, op2)
        value = self.unicorn.reg_read(a64.UC_ARM64_REG_CP_REG, name)
        self.unicorn.reg_write(a64.UC_ARM64_REG_CP_REG, (*name, value | bits))

    def examine_illegal(self, fetch: Callable[[int, int], bytes]) -> Trap:
        instruction = int.from_bytes(fetch(self.pc, 4), "little")
        reading = instruction & ~31
        value = self._constants.get(reading)
        if reading == _MRS_CNTVCT:
            value = self.now_ns(0)
        elif reading == _MRS_MIDR:
            value = midr(self._options, self.cpu, self.isa)
        if value is None:
            return Trap.ILLEGAL
        if instruction & 31 < len(X):
            self.write_register(X[instruction & 31], value)
        self.write_register(self.pc_register, self.pc + 4)
        return Trap.EMULATED
