"""What readers of a run get, whether it is saved or live. Imports neither DuckDB nor NumPy."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar

if TYPE_CHECKING:
    from numpy.typing import NDArray

T_co = TypeVar("T_co", covariant=True)

#: A result by column. A column with NULLs is a masked array; text, blobs and lists are objects.
#: Cast sums of integers (`sum(count)::BIGINT`), or they arrive as floats.
Columns: TypeAlias = "dict[str, NDArray[Any]]"

#: The first three are the states of a live run.
RunState = Literal[
    "running", "waiting", "paused", "exited", "killed", "stopped", "deadlock", "limit", "cut_short"
]
LIVE_STATES = ("running", "waiting", "paused")
#: Those that mean a fault, unlike the SIGPIPE or SIGTERM that ends many a sound process.
CRASH_SIGNALS = {"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP", "SIGSYS"}

#: What follows a run's name in those of the logs that DuckDB keeps beside it.
LOG_SUFFIXES = (".wal", ".wal.checkpoint", ".wal.recovery")

INTERRUPTED = "the query was interrupted"


class Rows(NamedTuple):
    """A result by row, as it is computed. Values are JSON's; a blob is hexadecimal text."""

    columns: list[str]
    rows: Iterator[list[Any]]


class RunStatus(NamedTuple):
    """How far the run has come, as of its last commit."""

    state: RunState
    #: As a shell would give it; None until the run has ended in order.
    exit_status: int | None
    tracing: bool
    #: Traced or not.
    instructions: int
    #: The guest's clock.
    clock_ns: int
    wall_seconds: float
    #: Of late while the run is live; over all of it afterwards.
    instructions_per_second: float
    #: Guest output that came before what the run still holds.
    output_dropped_bytes: int
    #: Grows with every commit that changed more than the status and the prices.
    revision: int
    #: Grows when epochs were merged: rows of `epochs` and `timeline` read earlier are stale.
    timeline_revision: int
    #: Grows when the device or model changed.
    pricing_revision: int
    #: Grows when calls, edges, misses or mispredictions came, which is less often than counts.
    details_revision: int = 0
    #: Grows when one of their tables was summed. Until then, they only gain rows at their end.
    sums_revision: int = 0

    @property
    def live(self) -> bool:
        return self.state in LIVE_STATES


class Pricing(NamedTuple):
    """What a run's SQL views are priced by. The frequency is part of the device."""

    device_toml: str
    model: str


class Naming(NamedTuple):
    """How a recording's code is named and shown. It changes nothing that is counted."""

    #: Searched for symbol files.
    symbol_folders: tuple[str, ...] = ()
    #: The images that the run shows unless it is asked for others; all if there are none.
    only_images: tuple[str, ...] = ()


class Query(Generic[T_co]):
    """What a function of `store/read` gives: some SQL, and what to make of its results."""

    def __init__(self, build: Callable[..., T_co], *sql: str) -> None:
        self.build, self.sql = build, sql


class Answers:
    """To several queries, all as of one commit."""

    def __init__(self, status: RunStatus, results: dict[Query[Any], list[Columns]]) -> None:
        self.status, self._results = status, results

    def __getitem__(self, query: Query[T_co]) -> T_co:
        return query.build(*self._results[query])


class Readable(ABC):
    """A run, saved or live, whose tables are those of today's format."""

    @abstractmethod
    def snapshot(self, queries: list[str]) -> tuple[RunStatus, list[Columns]]:
        """The status and the results of the store's own SQL, all as of one commit."""

    def status(self) -> RunStatus:
        return self.snapshot([])[0]

    def read(self, query: Query[T_co]) -> T_co:
        return self.read_together(query)[query]

    def read_together(self, *queries: Query[Any]) -> Answers:
        status, results = self.snapshot([sql for query in queries for sql in query.sql])
        each = iter(results)
        return Answers(status, {query: [next(each) for _ in query.sql] for query in queries})
