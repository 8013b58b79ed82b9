"""The questions that can be asked of a live or saved run."""

import copy
import dataclasses
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from blockwatt.analysis.reports.kind import Answer, Kind, Row
from blockwatt.analysis.reports.processes import every_process, every_window
from blockwatt.analysis.reports.report import Report, kind_of, tabulate
from blockwatt.analysis.run.energy import elapsed
from blockwatt.analysis.run.errors import errors
from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.notes import notes
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.question import Parts, Question
from blockwatt.analysis.run.selection import Selection, check_images
from blockwatt.analysis.run.snapshots import EVERYTHING, Scope, Status
from blockwatt.analysis.run.timeline import Timeline, timeline
from blockwatt.analysis.session.edited import Edited
from blockwatt.analysis.session.overview import Overview
from blockwatt.analysis.table.model import Table, by_place
from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices import catalog
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.summaries import Summary, summaries
from blockwatt.costs.models.registry import ignored_settings
from blockwatt.engine.live.source import open_source
from blockwatt.engine.store.read.run import output
from blockwatt.engine.symbols.debuginfod import cache as debuginfod

if TYPE_CHECKING:
    from blockwatt.analysis.calls.graph import Graph
    from blockwatt.analysis.source.analysis import CallAnalysis

#: After a refresh that took more than a brief time, counts rest for this many times as long.
_BRIEF_SECONDS, _REST = 0.08, 10
_OUTPUT_BYTES = 256 * 1024


class Pricing(TypedDict, total=False):
    #: Taken exactly as given, with none of the viewer's edits or categories.
    device: Device | str | os.PathLike[str] | None
    model: str | None
    frequency: str | float | None
    settings: Iterable[str]
    cores: str | None
    cpus: int | None


class Viewer:
    """Use it from one thread. Only `refresh` brings in new counts."""

    _profile: Profile
    _selections: dict[Scope, Selection]
    _output: bytes | None
    _live_output = b""
    #: If not, what is downloaded comes with a later `refresh`.
    _waits_for_downloads = True

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        symbol_folders: Sequence[str | os.PathLike[str]] = (),
        only_images: Sequence[str] = (),
        native: bool = False,
        inlines: bool = False,
    ) -> None:
        self.source = open_source(path)
        try:
            self.facts = Facts(self.source)
            self._edited = Edited(self.source)
            self.part = Parts(self.source, self.facts)
            self._forget()
            self._only_images = self.facts.run.only_images
            if only_images:
                self.set_only_images(only_images)
            if native:
                self.set_native(True)
            if inlines:
                self.set_inlines(True)
            self._added_notes = self.source.notes()
            if symbol_folders:
                self.add_symbols(symbol_folders)
            self._uses_debuginfod = self._ask_debuginfod()
        except BaseException:
            self.source.close()
            raise
        #: On `time.monotonic`: until then, a large live run is not worth pricing again.
        self._rested = 0.0

    def close(self) -> None:
        """Detach. A live run goes on."""
        self.source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def interrupt(self) -> None:
        """End a long `sql` with an error. Unlike the rest, it may be called from any thread."""
        self.source.interrupt()

    def refresh(self, *, sparing: bool = True) -> bool:
        """Fetch what is new, following a live run into its file; whether anything changed.

        If `sparing`, a run that is slow to price gives new counts less often than it has them.
        """
        before = (self.facts.status, self._edited.choice, self._edited.notes())
        began = time.thread_time()
        due = not sparing or time.monotonic() >= self._rested
        fetched = self.facts.status.live and self.facts.refresh(counts=due)
        self._edited.sync()
        if self._uses_debuginfod and (found := self.calls.take_downloads()) is not None:
            self._renamed(found)
            fetched = True
        if fetched:
            self._forget()
        if fetched and sparing:
            self.priced()[0].lanes  # noqa: B018
            spent = time.thread_time() - began
            self._rested = time.monotonic() + _REST * spent if spent > _BRIEF_SECONDS else 0.0
        return fetched or before != (self.facts.status, self._edited.choice, self._edited.notes())

    def set_only_images(self, names: Sequence[str]) -> None:
        """Show these images alone: all if there are none, or one is "*"."""
        check_images(self.facts, _narrowing(names))
        self._only_images = tuple(names)

    def set_native(self, native: bool) -> None:
        """Show an interpreter's work as that of its own functions, or of those that it runs."""
        self.calls.native = native
        self._forget()

    def set_inlines(self, shown: bool) -> None:
        """Show inlined functions as rows and frames, or as parts of those that they are in."""
        if shown != self.calls.shows_inlines:
            self.calls.shows_inlines = shown
            self._selections = {}

    @contextmanager
    def without_inlines(self) -> Iterator[None]:
        shown = self.calls.shows_inlines
        self.set_inlines(False)
        try:
            yield
        finally:
            self.set_inlines(shown)

    def add_symbols(self, folders: Sequence[str | os.PathLike[str]]) -> list[str]:
        """Name code from the symbol files in these folders. Returns notes."""
        found = self.calls.add_symbols(folders)
        if self.source.live:
            found.append("SQL on a live run keeps the names that it is recorded with.")
        self._renamed(found)
        return found

    @property
    def is_downloading(self) -> bool:
        return self._uses_debuginfod and self.calls.files.downloads.pending

    def _ask_debuginfod(self) -> bool:
        """Whether it may have anything for this run."""
        wishes = (debuginfod.Wish(one.build_id) for one in self.facts.code.image_files.values())
        if not debuginfod.servers() and not any(map(debuginfod.cached, wishes)):
            return False
        self.calls.files.waits = self._waits_for_downloads
        # A live run's recorder asks for itself.
        if not self.source.live and (found := self.calls.files.ask_debuginfod()):
            self._renamed(found)
        return True

    def _renamed(self, notes: list[str]) -> None:
        self.source.set_names(*self.facts.code.names_as_stored())
        self._added_notes += notes
        self._forget()

    @property
    def calls(self) -> "CallAnalysis":
        from blockwatt.analysis.source.analysis import CallAnalysis

        return self.part(CallAnalysis)

    def graph(self, scope: Scope = EVERYTHING) -> "Graph":
        return self.calls.shown(*self.priced(scope))

    def own_notes(self) -> list[str]:
        """What this viewer adds to the run: edits and symbols."""
        return [*self._edited.notes(), *self._added_notes]

    def status(self) -> Status:
        status, edited = self.facts.status, self._edited
        return Status(
            path=str(self.source.path),
            command=edited.argv,
            isa=edited.isa,
            live=status.live,
            state=status.state.replace("_", " "),
            exit_status=status.exit_status,
            tracing=status.tracing,
            device=edited.choice.device.name,
            given_device=edited.choice.device.given_name,
            model=edited.choice.model,
            frequency_hz=edited.choice.device.frequency_hz,
            clocks=edited.choice.device.clocks,
            instructions=status.instructions,
            instructions_per_second=status.instructions_per_second,
            edits_path=str(edited.file.path) if edited.file.path else None,
            unsaved_edits=edited.unsaved is not None,
            can_undo=edited.can_undo,
            only_images=_narrowing(self._only_images),
        )

    def overview(self, scope: Scope = EVERYTHING) -> Overview:
        q = self.question(scope)
        return Overview(
            status=self.status(),
            totals=q.total,
            elapsed=elapsed(q.profile, q.selection),
            processes=every_process(q),
            windows=every_window(q),
            notes=(*self.own_notes(), *notes(q.profile, q.selection)),
            misses=q.profile.total_misses(q.selection),
            errors=errors(q.profile, q.selection),
        )

    def timeline(
        self, scope: Scope = EVERYTHING, *, columns: int = 100, series: int = 6
    ) -> Timeline:
        return timeline(*self.priced(scope), columns, series)

    def output(self) -> bytes:
        """The end of what the guests wrote to standard output and error."""
        if self._output is None:
            # A recorder's view also has what it does not store. That stays here when it has gone.
            self._output = self.source.read(output(_OUTPUT_BYTES))
            if self.source.live:
                self._live_output = self._output
            elif len(self._live_output) > len(self._output):
                self._output = self._live_output
        return self._output

    def sql(self, query: str, limit: int | None = 1000) -> Table:
        result = self.source.rows(query, None if limit is None else limit + 1)
        rows = tuple(map(tuple, result.rows))
        return Table(
            by_place(result.columns), rows[:limit], truncated=len(rows[:limit]) < len(rows)
        )

    def devices(self) -> Sequence[Summary]:
        """The bundled boards and cores that can run this guest."""
        return summaries(self._edited.isa)

    def question(
        self, scope: Scope = EVERYTHING, limit: int | None = None, **page: Any
    ) -> Question:
        """What reports are asked. `page` has its last fields."""
        return Question(self.source, *self.priced(scope), limit, self.part, **page)

    def answer(
        self, kind: Kind[Row], scope: Scope = EVERYTHING, limit: int | None = None, **page: Any
    ) -> Answer[Row]:
        """The rows of any kind of table."""
        return kind.answer(self.question(scope, limit, **page))

    def table(
        self,
        by: str,
        scope: Scope = EVERYTHING,
        *,
        top: int = 0,
        tabulate: Callable[[Kind[Any], Question], Table] = tabulate,
        **pricing: Unpack[Pricing],
    ) -> Table:
        """What `blockwatt report` prints. The pricing options hold for it alone."""
        kind = kind_of(by)
        if top < 0:
            raise BlockwattError(f"top is a number of rows, or 0 for all, not {top}")
        priced = self.priced(scope, **pricing)
        table = tabulate(kind, Question(self.source, *priced, top or None, self.part))
        # Edits may have chosen the model too.
        own_model = pricing.get("model") is not None or self._edited.has_recorded_model
        edits = () if own_model and pricing.get("device") is not None else self._edited.notes()
        return dataclasses.replace(table, notes=[*edits, *self._added_notes, *table.notes])

    def report(self, by: str, scope: Scope = EVERYTHING, **options: Any) -> Report:
        """As `table`, with a dict a row."""
        return Report.of(self.table(by, scope, **options))

    def priced(
        self,
        scope: Scope = EVERYTHING,
        *,
        device: Device | str | os.PathLike[str] | None = None,
        model: str | None = None,
        frequency: str | float | None = None,
        settings: Iterable[str] = (),
        cores: str | None = None,
        cpus: int | None = None,
    ) -> tuple[Profile, Selection]:
        """What every answer is worked out from. Pricing options hold for this pair alone."""
        if (self._profile.device, self._profile.model) != self._edited.choice:
            self._profile = self._new_profile()
        profile = self._profile
        chosen = profile.device if device is None else device
        if not isinstance(chosen, Device):
            chosen = catalog.load_device(chosen, self._edited.isa)
        chosen.require_isa(self._edited.isa)
        settings = tuple(settings)
        chosen = catalog.adjusted(chosen, settings, frequency, cores, cpus)
        model = model or profile.model
        if (chosen, chosen.name, model) != (profile.device, profile.device.name, profile.model):
            profile = Profile(self.facts, chosen, model)
        if ignored := ignored_settings(model, settings):
            profile = copy.copy(profile)
            profile.remarks = ignored
        return profile, self._selection(scope)

    def _selection(self, scope: Scope) -> Selection:
        check_images(self.facts, _narrowing(scope.images))
        scope = dataclasses.replace(scope, images=_narrowing(scope.images or self._only_images))
        if scope not in self._selections:
            # Each holds arrays as long as the run's, and a viewer walks through many.
            whole = Scope(images=scope.images)
            kept = {s: selection for s, selection in self._selections.items() if s == whole}
            self._selections = kept | {scope: Selection(self.facts, scope)}
        return self._selections[scope]

    def _new_profile(self) -> Profile:
        return Profile(self.facts, *self._edited.choice, as_stored=self._edited.as_recorded)

    def _forget(self) -> None:
        """Drop what was worked out from earlier facts."""
        self._profile = self._new_profile()
        self._selections = {}
        self._output = None


def _narrowing(images: Sequence[str]) -> tuple[str, ...]:
    return () if "*" in images else tuple(images)
