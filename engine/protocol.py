"""What the emulator tells the recorder. `commands.py` has what comes back.

An id is announced before it is used, and is never used again for something else.
Text that came from a guest is decoded already, with undecodable bytes as escapes.
Rows come as bytes, which `layouts.py` describes.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from blockwatt.base.isas import Isa, Mode
from blockwatt.costs.devices.geometry import Unit
from blockwatt.engine.waits import Lock

BlockMode = Mode | Literal["kernel", "interpreted"]
ProcessState = Literal["running", "waiting", "stopped", "exited", "killed"]
#: Stands for a parent context or a calling block where there is none.
NO_ID = 2**32 - 1


class Started(NamedTuple):
    """The program is loaded. Always the first message, unless `Failed` comes in its place."""

    isa: Isa
    program_path: str
    environment: dict[str, str]


class Failed(NamedTuple):
    """The emulator cannot go on, for a reason of its own. The last message."""

    message: str


class Excerpt(NamedTuple):
    """The parts of an ELF file that name its code, as they were when that first ran."""

    size: int
    #: By offset.
    pieces: dict[int, bytes]
    #: Of the whole, unless it has a build id.
    sha256: str | None


class Image(NamedTuple):
    """A file that code ran from, or a process's anonymous memory (`host_path` None)."""

    image_id: int
    name: str
    host_path: str | None
    excerpt: Excerpt | None = None


class Chosen(NamedTuple):
    """The function that the resolver of an ifunc returned. All is by offset in one image."""

    image_id: int
    resolver: int
    start: int
    #: Where the next function begins.
    end: int


class Block(NamedTuple):
    """One of the kernel's has no instructions, and for code its system call and work: `a:b`.

    Nor has one that stands for an interpreted function. Its code is its name and its file, with a
    NUL between them, and its offset is its line. With another line for its PC, it stands for
    that one, from which calls are made.
    """

    block_id: int
    image_id: int
    #: Offset in the image's file; in anonymous memory, the address.
    offset: int
    pc: int
    mode: BlockMode
    instructions: int
    code: bytes
    #: Thumb's ITSTATE on entry, which is not 0 where a block begins inside an IT block.
    it_state: int


class Blocks(NamedTuple):
    """Blocks seen for the first time. Ids count up from 0."""

    blocks: list[Block]

    def __reduce__(self) -> tuple[object, ...]:
        # Pickle makes two Python calls for each named tuple, and a start-up has 100,000.
        return blocks_of, (list(map(tuple, self.blocks)),)


def blocks_of(rows: Iterable[tuple[object, ...]]) -> Blocks:
    return Blocks(list(map(partial(tuple.__new__, Block), rows)))


class SourceLine(NamedTuple):
    """That of some generated code, from this offset in its symbol on."""

    offset: int
    file: str
    line: int


class JitSymbols(NamedTuple):
    """Names that a runtime gave to its generated code, as (address, size, name).

    Each names the blocks there from `first_block` on, until another overlaps it.
    """

    image_id: int
    symbols: list[tuple[int, int, str]]
    first_block: int = 0
    #: Of its only symbol.
    lines: Sequence[SourceLine] = ()


class Interpreter(NamedTuple):
    """The blocks from one offset up to another are an interpreter's own code."""

    image_id: int
    start_offset: int
    end_offset: int


class Place(NamedTuple):
    """Where an instruction is."""

    pc: int
    image_id: int | None
    offset: int


class Process(NamedTuple):
    """A process as it is now. Replaces the earlier message with this `pid`."""

    pid: int
    parent_pid: int
    argv: tuple[str, ...]
    state: ProcessState
    started_ns: int
    ended_ns: int | None = None
    exit_code: int | None = None
    #: The signal that killed it, such as "SIGSEGV", and where it was then.
    signal: str | None = None
    place: Place | None = None


class Thread(NamedTuple):
    """A thread as it is now. Replaces the earlier message with this `tid`."""

    tid: int
    pid: int
    name: str


class Counts(NamedTuple):
    """What ran since the last `Counts`, all within one epoch.

    An epoch may arrive in several parts, which add up. Within an epoch the idle time comes first.
    Epochs count up from 0 and grow with the run, so that even a long one has few.
    """

    epoch: int
    #: The traced window, counted from 1; None while tracing is off, and then `rows` is empty.
    window: int | None
    #: Executed in this part, traced or not.
    instructions: int
    #: Guest time in this part during which no thread could run.
    idle_ns: int
    rows: bytes
    #: What the kernel did in this part, traced or not, in instructions' worth.
    kernel_work: int = 0


class Exits(NamedTuple):
    """Where the blocks of the batch's `Counts` led, as far as their code does not say."""

    window: int
    rows: bytes


class Progress(NamedTuple):
    """What threads did since the last `Progress`, traced or not. It comes after its `Counts`."""

    epoch: int
    #: A thread, its work, and the instructions among that.
    work: list[tuple[int, int, int]]
    waits: bytes


class Placement(NamedTuple):
    """Where a thread may run once it has done that much work, and its share of a core."""

    tid: int
    work: int
    #: A set of cores; None for any.
    cpus: int | None
    weight: int


class Locks(NamedTuple):
    """Each replaces the earlier one with its `lock_id`."""

    locks: list[Lock]


class Contexts(NamedTuple):
    """Nodes of the calling-context tree, seen for the first time. Ids count up from 0."""

    rows: bytes


class Calls(NamedTuple):
    """What was traced since the last `Calls`. It comes less often than `Counts`, and after it."""

    window: int
    context_counts: bytes
    calls: bytes


class Lines(NamedTuple):
    """An interpreter's instructions for each line, since the last `Lines`."""

    window: int
    rows: bytes


class Units(NamedTuple):
    """What is simulated, by id. Sent once, unless `cache` is "off"."""

    units: list[Unit]


class Simulated(NamedTuple):
    """What the units counted since the last `Simulated`. It comes when `Calls` does, and
    at the edges of spans.

    Where the run is sampled, each count is scaled up already, to an estimate of the true one.
    """

    window: int
    edges: bytes
    accesses: bytes
    events: bytes
    #: By unit: the standard error of all that it has counted in the run so far. 0 where exact.
    errors: list[float]
    #: As the table `coverage`.
    coverage: bytes = b""
    #: Within a span whose events are kept apart: the first epoch since any span began or ended.
    part: int | None = None


DataKind = Literal["global", "thread-local", "heap", "stack", "file", "anonymous"]


class Datum(NamedTuple):
    """What some addresses belong to, as the table `data`."""

    data_id: int
    kind: DataKind
    name: str | None
    image: str | None = None
    size_bytes: int | None = None
    tid: int | None = None
    context_id: int | None = None
    #: Never empty: DuckDB 1.0 cannot read a column of lists in which no row has an element.
    block_ids: Sequence[int] = (-1,)


class Data(NamedTuple):
    """What events have reached for the first time. It comes before their `Simulated`."""

    data: list[Datum]


class Heap(NamedTuple):
    """What was allocated and freed since the last `Heap`. A `realloc` is one of each.

    Only traced allocations are followed, but their frees are seen whether traced or not.
    """

    allocations: bytes
    frees: bytes
    #: For each heap, these add up to what was live at its peak so far.
    peaks: bytes = b""


class HeapLevels(NamedTuple):
    """For each process that used its heap in the latest `Counts`: at its end, and the most."""

    epoch: int
    rows: bytes


class Transfer(NamedTuple):
    """Reads, writes or syncs of one size that were made from one place."""

    tid: int
    context_id: int
    block_id: int
    operation: Literal["read", "write", "sync"]
    #: The first file that was met there.
    target: str
    #: As for allocations.
    size_class: int
    calls: int
    #: Those that only went on where the file's previous call had ended; all syncs.
    continuations: int
    bytes: int


class Violation(NamedTuple):
    """System calls that strict mode forbids. A leaked descriptor's is the one that made it."""

    tid: int
    context_id: int
    block_id: int
    policy: str
    syscall: str
    target: str
    calls: int


class Io(NamedTuple):
    """What was traced since the last `Io`. It comes after the `Contexts` that it names."""

    window: int
    transfers: list[Transfer]
    violations: list[Violation]


class Span(NamedTuple):
    """A named stretch of whole epochs. Replaces the earlier message with this `span_id`."""

    span_id: int
    name: str
    #: The thread that began it.
    tid: int
    #: Whether it covers every thread of that process, as a pause does, or the one alone.
    whole_process: bool
    first_epoch: int
    #: None while it is open; one less than the first if nothing ran in it.
    last_epoch: int | None


class SyscallTotal(NamedTuple):
    pid: int
    name: str
    calls: int
    errors: int
    bytes_read: int
    bytes_written: int
    #: Those of both that went over IP, to or from outside the run.
    network_bytes: int = 0


class Syscalls(NamedTuple):
    """Totals since the start, traced or not. Each replaces the one with its `pid` and `name`."""

    totals: list[SyscallTotal]


class Output(NamedTuple):
    """A copy of what guests wrote to the run's standard output (1) or error (2)."""

    stream: int
    data: bytes
    #: If not, it is for live viewers alone.
    stored: bool = True
    #: Bytes before it that were not sent, since more than a run keeps follows in this batch.
    skipped_bytes: int = 0


#: What tells one state of a file from another; empty if there is no such file.
Stamp = tuple[int, ...]
Use = Literal["looked", "listed", "read", "written"]


class FileUsed(NamedTuple):
    """The first use of this kind that a guest made of a path of the host."""

    host_path: str
    use: Use
    #: As the guest found it.
    stamp: Stamp


class Note(NamedTuple):
    """Something that the figures rest on, such as an unsupported system call. Sent once."""

    kind: str
    text: str


class Status(NamedTuple):
    """Closes each batch of messages: several times a second, and at once after a command."""

    state: Literal["running", "waiting", "paused"]
    tracing: bool
    instructions: int
    clock_ns: int


#: The exit status at a limit of time or instructions, as `timeout` gives it.
TIMED_OUT = 124


class Finished(NamedTuple):
    """The last message of a run that ended in order."""

    reason: Literal["exited", "killed", "stopped", "deadlock", "limit"]
    #: As a shell would give it for the first process: its exit code, or 128 plus a signal.
    exit_status: int
    #: The latest program to be started, by its host path, if it never left its loader.
    unloaded: str | None = None


Message = (
    Started
    | Failed
    | Image
    | Chosen
    | Blocks
    | JitSymbols
    | Interpreter
    | Process
    | Thread
    | Counts
    | Exits
    | Progress
    | Placement
    | Locks
    | Contexts
    | Calls
    | Lines
    | Units
    | Simulated
    | Data
    | Heap
    | HeapLevels
    | Io
    | Span
    | Syscalls
    | Output
    | FileUsed
    | Note
    | Status
    | Finished
)
