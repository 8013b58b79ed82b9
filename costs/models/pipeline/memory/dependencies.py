"""What each load of a trace waits for, and what waits for it. No device comes into this."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from blockwatt.costs.devices.timings import OPERATIONS
from blockwatt.costs.models.pipeline.memory.frames import Frames
from blockwatt.costs.models.pipeline.steps import steps_of
from blockwatt.costs.models.pipeline.steps.step import Step
from blockwatt.costs.models.pipeline.traces import Code

#: In a path, the way from a store to a load of the same address.
FORWARD = "forward"
#: For prices, a block's misses go to its loads in these proportions, by the address:
#: it was loaded; it was computed; it is beside an earlier one; it is on the stack or never changes.
_LOADED, _COMPUTED, _BESIDE, _FIXED = 1.0, 0.1, 0.01, 0.001
_LINE_BYTES = 64
#: A load or a branch is followed back to this many loads, and through this many operations.
_NEAREST, _LONGEST_PATH = 8, 32

_STACK = frozenset({"sp", "$sp"})
#: These are taken not to change: a frame has the same places whenever it is entered, and MIPS
#: code works out the same global pointer in every function.
_BASES = _STACK | {"$gp"}
_PREFETCH = re.compile(r"pld|prfu?m|pref")
_OFFSET = re.compile(r"(?:, #|(?<=[+-]) |^)(-?(?:0x[0-9a-f]+|\d+))(?=[](])")


def _kinds_of(root: str) -> frozenset[str]:
    def descends(name: str) -> bool:
        return name == root or (name != OPERATIONS[name] and descends(OPERATIONS[name]))

    return frozenset(filter(descends, OPERATIONS))


_LOADS, _BRANCHES = _kinds_of("load"), _kinds_of("branch")


@dataclass
class Load:
    #: The place of its block in the trace, and that of its instruction in the block.
    visit: int
    instruction: int
    likelihood: float = _FIXED
    #: The loads that it waits for. Those of the round before count back from -1.
    after: list[int] = field(default_factory=list)
    #: Whether it waits for itself in the round before.
    recurs: bool = False
    #: The operations from the result of the load before it to its own.
    path: list[str] = field(default_factory=list)
    #: Instructions before its result is first used.
    to_use: int = 0
    #: Loads with the same number all start before any of them is used.
    group: int = 0
    #: The visits that end in a branch which waits for it.
    branches: list[int] = field(default_factory=list)


class Reading(NamedTuple):
    loads: list[Load]
    #: In one round: prefetch instructions, and the bytes accessed at addresses that move.
    prefetches: int
    moving_bytes: float


class _Path(NamedTuple):
    length: int
    operation: str
    before: "_Path | None"


class _Value(NamedTuple):
    #: Equal for values that were computed alike.
    number: int
    #: A bit for each load that it was computed from, with no other load between.
    loads: int = 0
    path: _Path | None = None


class _Access(NamedTuple):
    """One round's execution of a load."""

    load: Load
    at: int
    #: Equal for equal addresses; None on the stack.
    address: int | None
    #: Bits of loads: those that it waits for directly, and all of them.
    parents: int
    ancestors: int
    path: _Path | None
    #: The first access to its line.
    leader: int


@lru_cache(maxsize=1 << 11)
def read(code: tuple[Code, ...], loops: bool) -> Reading:
    """A loop is followed for two rounds, of which the second shows what the first hands on."""
    flow = _Flow()
    flow.run(code)
    count, first_stores = len(flow.accesses), flow.stores
    if loops:
        flow.run(code)
    start, moving = len(flow.accesses) - count, 0
    for index, access in enumerate(flow.accesses):
        other = flow.accesses[(index + count) % len(flow.accesses)]
        if access.address is not None and not (loops and access.address == other.address):
            moving |= 1 << index
    for index, access in enumerate(flow.accesses[start:], start):
        load = access.load
        load.after = [parent - start for parent in _nearest(access.parents)]
        load.recurs = loops and bool(access.ancestors >> (index - start) & 1)
        if access.leader == index:
            load.path = _operations(access.path)
        if moving >> index & 1:
            own = _LOADED if access.ancestors & moving else _COMPUTED
            load.likelihood = own if access.leader == index else _BESIDE
    loads = [access.load for access in flow.accesses[start:]]
    for visit, waited_for in flow.branches:
        for index in {index % count for index in _nearest(waited_for)}:
            loads[index].branches.append(visit)
    moved = sum(size for index, size in enumerate(flow.load_bytes, start) if moving >> index & 1)
    for (address, size), (earlier, _) in zip(flow.stores, first_stores, strict=True):
        moved += size * (address is not None and not (loops and address == earlier))
    return Reading(loads, flow.prefetches, moved)


class _Flow:
    """Follows values through registers and memory."""

    def __init__(self) -> None:
        self.accesses: list[_Access] = []
        self._registers: dict[str, _Value] = {}
        self._memory: dict[tuple[int, int], _Value] = {}
        self._pushed: dict[str, list[_Value]] = {}
        #: By the rest of an address, the offset and the number of each first access to a line.
        self._lines: dict[int, list[tuple[int, int]]] = {}
        self._frames = Frames()
        self._at = self._block_at = self._group = 0
        #: Bits of loads: those that nothing has used yet, and those of the latest group.
        self._unused = self._grouped = 0

    def run(self, code: tuple[Code, ...]) -> None:
        self._earlier = [access.load for access in self.accesses]
        #: These four are of the latest round.
        self.branches: list[tuple[int, int]] = []
        self.stores: list[tuple[int | None, float]] = []
        self.load_bytes: list[float] = []
        self.prefetches = 0
        for visit, block in enumerate(code):
            self._block_at = self._at + 1
            for text, form in zip(block.text.split("\n"), block.forms, strict=False):
                self._at += 1
                if _PREFETCH.match(text):
                    self.prefetches += 1
                    continue
                steps = steps_of(text, form)
                if form.endswith("(i386)"):
                    steps = self._in_frame(steps, text)
                for step in steps:
                    self._step(step, text, visit)

    def _in_frame(self, steps: tuple[Step, ...], text: str) -> tuple[Step, ...]:
        placed = tuple(
            step._replace(place=self._frames.place(text, step.place))
            if "sp" in step.address
            else step
            for step in steps
        )
        self._frames.run(text)
        return placed

    def _step(self, step: Step, text: str, visit: int) -> None:
        value = self._combined(text, step.reads + step.late + step.address)
        if value.loads & self._unused:
            self._use(value.loads)
        if step.stores:
            self._store(step)
        elif step.operation in _LOADS:
            self._load(step, text, visit)
        else:
            if step.operation in _BRANCHES and value.loads:
                self.branches.append((visit, self._with_ancestors(value.loads)))
            value = _through(value, step.operation)
            for register in step.writes:
                self._set(register, value)

    def _value(self, register: str) -> _Value:
        return self._registers.get(register) or _Value(hash(register))

    def _set(self, register: str, value: _Value) -> None:
        if register not in _BASES:
            self._registers[register] = value

    def _combined(self, text: str, registers: tuple[str, ...]) -> _Value:
        number, loads, path = hash(text), 0, None
        for register in registers:
            own, from_loads, own_path = self._value(register)
            number, loads = hash((number, own)), loads | from_loads
            if own_path and (path is None or own_path.length > path.length):
                path = own_path
        return _Value(number, loads, path)

    def _use(self, loads: int) -> None:
        for index in _nearest(loads & self._unused):
            for waited_for in (index, self.accesses[index].leader):
                if self._unused >> waited_for & 1:
                    access = self.accesses[waited_for]
                    access.load.to_use = self._at - access.at - 1
                    self._unused ^= 1 << waited_for
        if loads & self._grouped:
            self._group, self._grouped = self._group + 1, 0

    def _store(self, step: Step) -> None:
        address = self._combined(step.place, step.address).number
        on_stack = not _STACK.isdisjoint(step.address)
        self.stores.append((None if on_stack or not step.address else address, 8 * step.beats))
        for part, register in enumerate(step.late):
            if step.place:
                self._memory[address, part] = self._value(register)
            elif on_stack:
                self._pushed.setdefault(register, []).append(self._value(register))

    def _load(self, step: Step, text: str, visit: int) -> None:
        index, place = len(self.accesses), len(self.load_bytes)
        self.load_bytes.append(8 * step.beats)
        if self._earlier:
            load = self._earlier[place]
        else:
            load = Load(visit, self._at - self._block_at, group=self._group)
        source = self._combined(step.place, step.address)
        on_stack = not _STACK.isdisjoint(step.address)
        leader = self._leader(step, index)
        parents = source.loads | (leader != index) << leader
        path = _Path(source.path.length + 1 if source.path else 1, step.operation, source.path)
        address = None if on_stack or not step.address else source.number
        ancestors = self._with_ancestors(parents)
        self.accesses.append(_Access(load, self._at, address, parents, ancestors, path, leader))
        self._unused |= 1 << index
        self._grouped |= 1 << index
        for part, register in enumerate(step.writes):
            stored = self._memory.get((source.number, part))
            if on_stack and not step.place and self._pushed.get(register):
                stored = self._pushed[register].pop()
            if stored is None:
                self._set(register, _Value(hash((text, source.number, part)), 1 << index))
            else:
                self._set(register, _through(_through(stored, FORWARD), step.operation))

    def _leader(self, step: Step, index: int) -> int:
        """The first load from the same line within a round, as far as the offsets show."""
        if not step.address:
            return index
        found = _OFFSET.search(step.place)
        offset = int(found[1], 0) * (-1 if "- " in step.place else 1) if found else 0
        line = self._lines.setdefault(self._combined("", step.address).number, [])
        oldest = index - len(self._earlier) if self._earlier else -1
        for other, leader in line:
            if leader > oldest and abs(offset - other) < _LINE_BYTES:
                return leader
        line.append((offset, index))
        return index

    def _with_ancestors(self, loads: int) -> int:
        for index in _nearest(loads):
            loads |= self.accesses[index].ancestors
        return loads


def _through(value: _Value, operation: str) -> _Value:
    if not value.loads:
        return value
    length = value.path.length + 1 if value.path else 1
    return _Value(value.number, value.loads, _Path(length, operation, value.path))


def _nearest(bits: int) -> list[int]:
    found: list[int] = []
    while bits and len(found) < _NEAREST:
        found.append(bits.bit_length() - 1)
        bits ^= 1 << found[-1]
    return found


def _operations(path: _Path | None) -> list[str]:
    found: list[str] = []
    while path and len(found) < _LONGEST_PATH:
        found.append(path.operation)
        path = path.before
    return found
