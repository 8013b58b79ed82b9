"""Reads a system call's arguments from registers, as its handler's annotations say."""

from collections.abc import Sequence

from blockwatt.engine.cpu.machine import Machine
from blockwatt.engine.linux.abi.base import Abi
from blockwatt.engine.linux.memory.space import Memory
from blockwatt.engine.linux.syscalls.common.registry import Handler


class Signature:
    def __init__(self, handler: Handler, abi: Abi) -> None:
        self._abi = abi
        self.function = function = handler.function
        names = function.__code__.co_varnames[1 : function.__code__.co_argcount]
        self.keywords = {k: value for k, value in handler.keywords.items() if k not in names}
        #: None for an argument that is fixed.
        self.kinds: list[str | None] = []
        #: For each argument: its register's position, a mask, its sign bit or 0, and an offset.
        self._fields: list[tuple[int, int, int, int]] = []
        #: Positions of the low halves of arguments that take two registers.
        self._pairs: list[int] = []
        position, declarations = 1, function.__annotations__ | handler.keywords
        for name in names:
            declared = declarations[name]
            if isinstance(declared, int):
                self.kinds.append(None)
                self._fields.append((0, 0, 0, declared))
                continue
            kind = declared.__metadata__[0]
            self.kinds.append(kind)
            bits = {"int": 32, "uint": 32, "wide": 64}.get(kind, 8 * abi.word_size)
            paired = bits > 8 * abi.word_size
            if paired:
                position += abi.aligned_pairs and position % 2 == 0
                self._pairs.append(position)
            sign = 1 << bits - 1 if kind in ("int", "long", "wide") else 0
            self._fields.append((position, (1 << bits) - 1, sign, -sign))
            position += 1 + paired
        self._on_stack = max(position - len(abi.call_registers), 0)

    def decode(self, registers: Sequence[int], machine: Machine, memory: Memory) -> list[int]:
        if self._on_stack:
            registers = (*registers, *self._abi.stack_arguments(machine, memory, self._on_stack))
        if self._pairs:
            registers = list(registers)
            for position in self._pairs:
                registers[position] |= registers[position + 1] << 32
        return [(registers[at] & mask ^ sign) + add for at, mask, sign, add in self._fields]
