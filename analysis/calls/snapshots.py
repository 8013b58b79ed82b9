"""What is answered about functions. All of it is frozen, and equal when nothing has changed.

A `share` is a fraction of the selection's energy. None stands for what a run without calls cannot
tell. Text comes from guests as it is: whoever shows it must escape it.
"""

from dataclasses import dataclass

from blockwatt.analysis.run.snapshots import Cost, Misses

#: `self` and `inclusive` sort by a metric. All but `name` sort largest first.


@dataclass(frozen=True)
class FunctionRow:
    #: The same for as long as the run is open.
    function_id: int
    #: Demangled; <image> for all of an image's code that has no symbol.
    name: str
    image: str
    self_cost: Cost
    share: float
    #: Of the function and all that it calls. Recursion counts once.
    inclusive: Cost | None
    inclusive_share: float | None
    #: Recursive ones too.
    calls: int | None
    #: Of its own instructions. None if the run simulated no caches.
    misses: Misses | None = None

    @property
    def self_per_call(self) -> tuple[float, float, float, float] | None:
        """Instructions, cycles, seconds and joules; None if it was not called."""
        return _per_call(self.self_cost, self.calls)

    @property
    def inclusive_per_call(self) -> tuple[float, float, float, float] | None:
        return _per_call(self.inclusive, self.calls)


def _per_call(cost: Cost | None, calls: int | None) -> tuple[float, float, float, float] | None:
    if cost is None or not calls:
        return None
    return cost.instructions / calls, cost.cycles / calls, cost.seconds / calls, cost.joules / calls


@dataclass(frozen=True)
class Functions:
    rows: tuple[FunctionRow, ...]
    #: Rows that pass the filter, before the limit.
    matched: int


@dataclass(frozen=True)
class CallRow:
    """The other end of some calls: a caller or a callee."""

    function_id: int
    name: str
    image: str
    #: 0 for code that is jumped into, such as a PLT stub, or was entered before tracing began.
    calls: int
    #: The callee's inclusive cost in these calls. Calls of a function that is running already
    #: add nothing, so a function's callers never sum to more than its inclusive cost.
    cost: Cost
    share: float
    #: Whether some of the calls found the callee running already.
    recursive: bool


@dataclass(frozen=True)
class Neighbours:
    function: FunctionRow
    #: Both costliest first.
    callers: tuple[CallRow, ...]
    callees: tuple[CallRow, ...]


@dataclass(frozen=True)
class ImageRow:
    image: str
    #: How many of its functions ran.
    functions: int
    self_cost: Cost
    share: float
    #: While any of its functions was on the stack.
    inclusive: Cost | None
    inclusive_share: float | None
    #: From other images.
    calls: int | None


@dataclass(frozen=True)
class Frame:
    """A box of a flame graph: one function, reached by one path."""

    #: Function ids from a root down to this one. It stays the same as a live run grows.
    path: tuple[int, ...]
    name: str
    image: str
    self_cost: Cost
    inclusive: Cost
    calls: int | None
    #: Costliest first, without those too narrow to show.
    children: tuple["Frame", ...]


@dataclass(frozen=True)
class LineRow:
    #: As the compiler named it. None, with line 0, for all of a function's code that has no line.
    file: str | None
    line: int
    function_id: int
    function: str
    image: str
    cost: Cost
    share: float


@dataclass(frozen=True)
class Lines:
    rows: tuple[LineRow, ...]
    matched: int
    #: Which images have no lines, and why.
    notes: tuple[str, ...]


@dataclass(frozen=True)
class AnnotatedInstruction:
    pc: int
    text: str
    #: Executions.
    count: int
    cost: Cost
    file: str | None
    line: int


@dataclass(frozen=True)
class SourceLine:
    file: str
    line: int
    #: Tabs are expanded. None if the file cannot be read.
    text: str | None
    #: None for a line that is shown for context, where nothing ran.
    cost: Cost | None


@dataclass(frozen=True)
class Annotated:
    """A function's source beside the instructions of it that ran."""

    function: FunctionRow
    #: Its own file first, then files that were inlined; numbers skip over long idle stretches.
    lines: tuple[SourceLine, ...]
    #: In order of address, each once.
    instructions: tuple[AnnotatedInstruction, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class InstructionPlace:
    pc: int
    #: None without debug information.
    file: str | None
    line: int | None


@dataclass(frozen=True)
class Target:
    function_id: int
    #: With an offset, where the call does not lead to a symbol's start.
    name: str
    image: str
    calls: int
    #: Of the site's calls.
    share: float
    pc: int


@dataclass(frozen=True)
class IndirectSite:
    """An instruction that calls through a pointer."""

    #: The blocks that end with it, the most run first.
    block_ids: tuple[int, ...]
    #: Those whose branch picks the target: the same, or those of a runtime's dispatch stub.
    branch_block_ids: tuple[int, ...]
    function_id: int
    function: str
    #: The function and the instruction's offset in it.
    name: str
    image: str
    pc: int
    calls: int
    #: Of the call itself, with its mispredictions, and not of its targets.
    cost: Cost
    share: float
    #: None if the run simulated no predictor.
    mispredictions: int | None
    #: The most called first.
    targets: tuple[Target, ...]

    @property
    def shape(self) -> str:
        return {1: "one", 2: "two"}.get(len(self.targets), "many")
