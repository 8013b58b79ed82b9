"""What differs by ISA between a program and Linux: one module an ISA."""

import importlib

from blockwatt.base.isas import Isa
from blockwatt.engine.linux.abi.base import Abi


def abi_for(isa: Isa) -> Abi:
    abi: Abi = importlib.import_module(f"{__name__}.{isa}").ABI
    return abi
