"""What a pane may ask of the app, and through it of the run."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.overview import Overview
from blockwatt.base.errors import BlockwattError
from blockwatt.tui.widgets.dialogs import Choice, Question

if TYPE_CHECKING:
    from blockwatt.analysis.session.session import Session

Result = TypeVar("Result")


@dataclass(frozen=True)
class Watch(Generic[Result]):
    """A question that is asked again whenever the run changes."""

    fetch: Callable[["Session"], Result]
    show: Callable[[Result], object]
    #: Names the question, less its scope. Its answer is then kept until the run or a price changes.
    key: Hashable = None
    #: Whether the first frame waits for it. Such watches come first.
    quick: bool = False


@dataclass(frozen=True)
class Job(Generic[Result]):
    """Something to do once. `work` runs on the thread; `done` or `failed` follows in the app."""

    work: Callable[["Session"], Result]
    done: Callable[[Result], object] = lambda _: None
    #: By default the user is told.
    failed: Callable[[BlockwattError], object] | None = None
    #: Whether the guest's answer to it is awaited.
    eager: bool = False
    #: A user's query, which may take any time. It gives way to commands and to quitting.
    cancellable: bool = False
    #: Names the switch that it sets. Of those that wait for one switch, only the last is done.
    switch: Hashable = None


@dataclass(frozen=True)
class Place:
    """What the Source pane is to show. Without a line or a PC, it starts on the costliest line."""

    function_id: int
    file: str | None = None
    line: int = 0
    pc: int | None = None


@dataclass(frozen=True)
class AtPeak:
    """Has the flame graph show the heap at its peak, and start on a function if one is given."""

    function_id: int | None = None


class Host(Protocol):
    scope: Scope
    #: None until the first snapshot.
    overview: Overview | None

    def say(self, message: str) -> None: ...

    def complain(self, error: object) -> None: ...

    def ask(self, question: Question) -> None: ...

    def choose(self, title: str, choices: Sequence[Choice], cursor: int = 0) -> None: ...

    def submit(self, job: Job[Any]) -> None: ...

    def cancel_query(self) -> None: ...

    def rewatch(self) -> None:
        """Asks the pane for its `watches` anew, as is done after every key."""

    def narrow(self, scope: Scope) -> None: ...

    def visit(self, name: str, subject: object = None) -> None:
        """Opens another pane, which is told of `subject`. Esc comes back."""

    def copy(self, content: str) -> None: ...
