"""The processor of each ISA."""

import importlib

from blockwatt.base.isas import Isa
from blockwatt.engine.cpu.machine import Machine

MACHINES: dict[Isa, tuple[str, str]] = {
    "arm": ("arm", "Arm"),
    "aarch64": ("aarch64", "Aarch64"),
    "mipsel": ("mips", "Mips"),
    "i386": ("x86", "I386"),
    "x86_64": ("x86", "X86_64"),
}


def machine_for(isa: Isa) -> type[Machine]:
    module, name = MACHINES[isa]
    machine: type[Machine] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    return machine
