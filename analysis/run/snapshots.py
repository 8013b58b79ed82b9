"""What a `Session` answers with. All of it is frozen, and equal when nothing has changed.

A `share` is a fraction of the selection's energy, from 0 to 1, unless its comment says otherwise.
`misses` are None in a run that simulated no caches.
Text comes from guests and users as it is: whoever shows it must escape it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Metric = Literal["joules", "cycles", "instructions"]


@dataclass(frozen=True)
class Scope:
    """The part of a run to look at. None means all."""

    pid: int | None = None
    window: int | None = None
    #: Names or patterns. With none, a viewer uses its own choice.
    images: tuple[str, ...] = ()


EVERYTHING = Scope()
#: Typed in place of a category's figure, it leaves that to the model again.
BY_MODEL = "model"


@dataclass(frozen=True)
class Cost:
    instructions: int
    cycles: float
    #: CPU time on the device.
    seconds: float
    joules: float


#: By the name of every event: its count in the simulated units that stand for the device's, or None
#: if the device has no such unit or the run did not simulate it.
Misses = Mapping[str, int | None]
#: The relative standard errors of the whole run's `Misses`; 0 where they are exact.
MissErrors = Mapping[str, float | None]


@dataclass(frozen=True)
class Status:
    path: str
    command: tuple[str, ...]
    isa: str
    live: bool
    #: running, waiting or paused while live; then exited, killed, stopped, deadlock, limit,
    #: failed, or "cut short" if the recorder never finished the file.
    state: str
    exit_status: int | None
    tracing: bool
    device: str
    #: Without the mark of edits.
    given_device: str
    model: str
    frequency_hz: float
    #: Executed so far, traced or not.
    instructions: int
    #: Emulation speed: recent while live, the mean of a saved run.
    instructions_per_second: float
    #: The device file beside a saved run, if its edits are in force.
    edits_path: str | None
    #: Whether edits would be lost on leaving: they could not be written beside a saved run.
    unsaved_edits: bool
    can_undo: bool
    #: The images that the viewer shows; all if there are none.
    only_images: tuple[str, ...] = ()


@dataclass(frozen=True)
class ProcessRow:
    pid: int
    parent_pid: int
    #: The name of its main thread, as `ps` shows.
    name: str
    command: str
    state: str
    exit_code: int | None
    #: The signal that killed it, and the instruction that it was at.
    signal: str | None
    pc: int | None
    symbol: str | None
    threads: int
    cost: Cost
    share: float
    misses: Misses | None = None


@dataclass(frozen=True)
class ThreadRow:
    tid: int
    pid: int
    name: str
    cost: Cost
    share: float
    misses: Misses | None = None


@dataclass(frozen=True)
class WindowRow:
    """A stretch during which tracing was on. Times are on the `elapsed_seconds` axis."""

    window: int
    start_seconds: float
    end_seconds: float
    cost: Cost
    share: float
    misses: Misses | None = None


@dataclass(frozen=True)
class SpanRow:
    """One instance of a span. Times are on the `elapsed_seconds` axis."""

    span_id: int
    name: str
    pid: int
    tid: int
    whole_process: bool
    start_seconds: float
    end_seconds: float
    #: Whether it had not ended yet.
    open: bool
    #: Of its thread, or of its whole process.
    cost: Cost


@dataclass(frozen=True)
class Overview:
    """What every pane shows around itself."""

    status: Status
    #: Of the scope.
    totals: Cost
    elapsed_seconds: float
    #: Every process by PID, whatever the scope's `pid`; costs are of the scope's window.
    processes: tuple[ProcessRow, ...]
    #: Every window, whatever the scope's `window`; costs are of the scope's process.
    windows: tuple[WindowRow, ...]
    notes: tuple[str, ...]
    #: Of the scope.
    misses: Misses | None = None
    miss_errors: MissErrors | None = None


@dataclass(frozen=True)
class Part:
    """What cycles were spent on: issue, stalls, misses, mispredictions or typed figures."""

    name: str
    cycles: float
    joules: float


@dataclass(frozen=True)
class Breakdown:
    """Parts add up to the totals, and come in the same order everywhere."""

    parts: tuple[Part, ...]
    #: PID, name and parts; costliest first.
    processes: tuple[tuple[int, str, tuple[Part, ...]], ...]
    #: The same joules by term of the energy model, such as "static" or "dram".
    terms: tuple[tuple[str, float], ...]


@dataclass(frozen=True)
class SweepRow:
    frequency_hz: float
    cycles: float
    seconds: float
    joules: float
    #: Whether this is the clock that prices the run.
    current: bool


@dataclass(frozen=True)
class BlockRow:
    """One block in one process."""

    pid: int
    block_id: int
    pc: int
    #: symbol+offset, or <image>+offset where there is no symbol.
    name: str
    image: str
    mode: str
    count: int
    #: Of one execution.
    each: Cost
    cost: Cost
    share: float
    misses: Misses | None = None

    @property
    def key(self) -> tuple[int, int]:
        """The same for this row as long as the run exists."""
        return (self.pid, self.block_id)


@dataclass(frozen=True)
class Blocks:
    rows: tuple[BlockRow, ...]
    #: Rows that pass the filter, before the limit.
    matched: int


@dataclass(frozen=True)
class InstructionRow:
    pc: int
    code: bytes
    text: str
    #: What `Session.move` takes.
    form: str
    category: str
    #: Of one execution.
    each: Cost
    cost: Cost


@dataclass(frozen=True)
class Disassembly:
    #: `pid` is 0 if the scope has several processes.
    block: BlockRow
    instructions: tuple[InstructionRow, ...]


@dataclass(frozen=True)
class Series:
    #: None for the sum of the processes that have no series of their own.
    pid: int | None
    name: str
    #: Mean power in each column; never NaN.
    watts: tuple[float, ...]


@dataclass(frozen=True)
class Timeline:
    """Power in equal columns from `start_seconds` to `end_seconds` of elapsed device time."""

    start_seconds: float
    end_seconds: float
    #: The middle of each column.
    seconds: tuple[float, ...]
    #: Costliest first.
    series: tuple[Series, ...]
    total_watts: tuple[float, ...]
    #: Whether tracing was off for most of each column.
    untraced: tuple[bool, ...]
    #: Start and end of each untraced stretch; its length assumes the flat model's CPI.
    gaps: tuple[tuple[float, float], ...]
    windows: tuple[WindowRow, ...]


@dataclass(frozen=True)
class FormRow:
    """An instruction as it is categorized: ARM and Thumb forms of a mnemonic are distinct."""

    #: Unique, fit to show, and what `Session.move` takes.
    form: str
    #: Shared by all the forms of one instruction.
    mnemonic: str
    mode: str
    category: str
    #: Without misses and mispredictions.
    cost: Cost
    #: Of the selection's instructions.
    share: float
    energy_share: float


@dataclass(frozen=True)
class CategoryRow:
    name: str
    #: For one instruction: as typed, or else the model's mean. None if there is neither.
    cycles_each: float | None
    power_w: float | None
    cycles_typed: bool
    power_typed: bool
    #: How many executed forms belong to it.
    forms: int
    #: Without misses and mispredictions.
    cost: Cost
    #: Of the selection's instructions.
    share: float
    energy_share: float
    #: What its instructions' misses and mispredictions add.
    penalty_cycles: float | None
    penalty_joules: float | None


@dataclass(frozen=True)
class Categories:
    """The instruction mix. Every category of the device is here, most executed first."""

    rows: tuple[CategoryRow, ...]
    #: Instructions with no category.
    undefined: CategoryRow
    #: Misses and mispredictions, which come on top of all these.
    penalties: tuple[CategoryRow, ...] = ()


@dataclass(frozen=True)
class SyscallRow:
    """Counted from the start, traced or not."""

    pid: int
    process: str
    name: str
    calls: int
    errors: int
    bytes_read: int
    bytes_written: int


@dataclass(frozen=True)
class DeviceRow:
    name: str
    description: str
    isas: tuple[str, ...]
    frequency_hz: float


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: tuple[tuple[object, ...], ...]
    #: Whether there were more rows than were asked for.
    truncated: bool = False
