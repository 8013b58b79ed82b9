"""The questions that can be asked of a live or saved run."""

import os
from collections.abc import Iterable
from typing import Self

from blockwatt.analysis import blocks, mix, tasks, timeline
from blockwatt.analysis import snapshots as shots
from blockwatt.analysis.edited import Edited
from blockwatt.analysis.facts import Facts
from blockwatt.analysis.notes import notes
from blockwatt.analysis.profile import Profile
from blockwatt.analysis.report import Report, report
from blockwatt.analysis.selection import Selection
from blockwatt.analysis.snapshots import EVERYTHING, Scope
from blockwatt.analysis.syscalls import read_syscalls
from blockwatt.costs import catalog, edits
from blockwatt.costs.pricing import MODELS
from blockwatt.costs.units import parse_frequency
from blockwatt.engine.live.source import open_source
from blockwatt.errors import BlockwattError

_OUTPUT_BYTES = 256 * 1024
_OUTPUT = f"""
    SELECT coalesce(string_agg(hex(data), '' ORDER BY position), '') AS digits FROM _raw.output
    WHERE position + octet_length(data)
        > (SELECT max(position + octet_length(data)) FROM _raw.output) - {_OUTPUT_BYTES}"""


class Viewer:
    """Use it from one thread. Only `refresh` brings in new counts."""

    def __init__(self, path: str | os.PathLike[str], *, timeline: bool = True) -> None:
        self._source = open_source(path)
        try:
            self._facts = Facts(self._source, timeline=timeline)
            self._edited = Edited(self._source)
        except BaseException:
            self._source.close()
            raise
        self._priced = Profile(self._facts, *self._edited.choice)
        self._selections: dict[Scope, Selection] = {}
        self._listing: tuple[int, blocks.Listing] | None = None
        self._syscalls: tuple[int | None, tuple[shots.SyscallRow, ...]] | None = None
        self._output: bytes | None = None

    def close(self) -> None:
        """Detach. A live run goes on."""
        self._source.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def interrupt(self) -> None:
        """End a long `sql` with an error. Unlike the rest, it may be called from any thread."""
        self._source.interrupt()

    def refresh(self) -> bool:
        """Fetch what is new, following a live run into its file; whether anything changed."""
        before = (self._facts.status, self._edited.choice, self._edited.notes())
        if self._facts.status.live and self._facts.refresh():
            self._priced = self._priced.caught_up()
            self._selections.clear()
            self._syscalls = self._output = None
        self._edited.sync()
        return before != (self._facts.status, self._edited.choice, self._edited.notes())

    def status(self) -> shots.Status:
        status, edited = self._facts.status, self._edited
        return shots.Status(
            path=str(self._source.path),
            command=edited.argv,
            isa=edited.isa,
            live=status.live,
            state=status.state.replace("_", " "),
            exit_status=status.exit_status,
            tracing=status.tracing,
            device=edited.choice.device.name,
            model=edited.choice.model,
            frequency_hz=edited.choice.device.frequency_hz,
            instructions=status.instructions,
            instructions_per_second=status.instructions_per_second,
            edits_path=str(edited.file.path) if edited.file.path else None,
            unsaved_edits=edited.unsaved is not None,
            can_undo=edited.can_undo,
        )

    def overview(self, scope: Scope = EVERYTHING) -> shots.Overview:
        profile, selection = self._at(scope)
        start, end = timeline.span(profile, scope.window)
        return shots.Overview(
            status=self.status(),
            totals=tasks.totals(profile, selection),
            elapsed_seconds=end - start,
            processes=tasks.processes(profile, selection),
            windows=timeline.windows(profile, selection),
            notes=(*self._edited.notes(), *notes(profile, selection)),
        )

    def threads(self, scope: Scope = EVERYTHING) -> tuple[shots.ThreadRow, ...]:
        return tasks.threads(*self._at(scope))

    def blocks(
        self,
        scope: Scope = EVERYTHING,
        *,
        order: shots.BlockOrder = "joules",
        text: str = "",
        limit: int = 200,
        keep: tuple[int, int] | None = None,
    ) -> shots.Blocks:
        """`text` filters by symbol, image or 0xADDRESS. The row keyed `keep` outlasts `limit`."""
        return blocks.top_blocks(*self._at(scope), order=order, limit=limit, text=text, keep=keep)

    def disassembly(self, block_id: int, scope: Scope = EVERYTHING) -> shots.Disassembly:
        if not 0 <= block_id < len(self._facts.code):
            raise BlockwattError(f"the run has no block {block_id}")
        if self._listing is None or self._listing[0] != block_id:
            self._listing = block_id, blocks.read_listing(self._source, block_id)
        return blocks.disassembly(*self._at(scope), *self._listing)

    def timeline(
        self, scope: Scope = EVERYTHING, *, columns: int = 100, series: int = 6
    ) -> shots.Timeline:
        return timeline.timeline(*self._at(scope), columns, series)

    def categories(self, scope: Scope = EVERYTHING) -> shots.Categories:
        return mix.categories(*self._at(scope))

    def forms(self, scope: Scope = EVERYTHING, *, text: str = "") -> tuple[shots.FormRow, ...]:
        """Executed forms that contain `text`, heaviest first; a few thousand at most."""
        return mix.forms(*self._at(scope), text)

    def syscalls(self, scope: Scope = EVERYTHING) -> tuple[shots.SyscallRow, ...]:
        if self._syscalls is None or self._syscalls[0] != scope.pid:
            self._syscalls = scope.pid, read_syscalls(self._source, self._facts, scope.pid)
        return self._syscalls[1]

    def output(self) -> bytes:
        """The end of what the guests wrote to standard output and error."""
        if self._output is None:
            (digits,) = self._source.columns(_OUTPUT)["digits"]
            self._output = bytes.fromhex(digits)[-_OUTPUT_BYTES:]
        return self._output

    def sql(self, query: str, limit: int | None = 1000) -> shots.Table:
        result = self._source.rows(query, None if limit is None else limit + 1)
        rows = tuple(map(tuple, result.rows))
        kept = rows[:limit]
        return shots.Table(tuple(result.columns), kept, truncated=len(kept) < len(rows))

    def devices(self) -> tuple[shots.DeviceRow, ...]:
        """The bundled devices that can run this guest."""
        return tuple(
            shots.DeviceRow(device.name, device.description, device.isas, device.frequency_hz)
            for device in catalog.bundled_devices(self._edited.isa)
        )

    def models(self) -> tuple[str, ...]:
        return MODELS

    def report(
        self,
        by: str,
        scope: Scope = EVERYTHING,
        *,
        top: int = 0,
        device: str | os.PathLike[str] | None = None,
        model: str | None = None,
        frequency: str | float | None = None,
        settings: Iterable[str] = (),
    ) -> Report:
        """The device, model, frequency and settings hold for this report alone."""
        profile, selection = self._at(scope)
        chosen = profile.device if device is None else catalog.load_device(device, self._edited.isa)
        if frequency is not None:
            chosen = edits.set_frequency(chosen, parse_frequency(frequency))
        chosen = edits.apply_settings(chosen, settings)
        if (chosen, model or profile.model) != self._edited.choice:
            profile = Profile(self._facts, chosen, model or profile.model)
        result = report(self._source, profile, selection, by, top)
        if device is None:
            result.notes[:0] = self._edited.notes()
        return result

    def _at(self, scope: Scope) -> tuple[Profile, Selection]:
        if (self._priced.device, self._priced.model) != self._edited.choice:
            self._priced = Profile(self._facts, *self._edited.choice)
        if scope not in self._selections:
            # Each holds arrays as long as the run's, and a viewer walks through many.
            kept = {s: selection for s, selection in self._selections.items() if s == EVERYTHING}
            self._selections = kept | {scope: Selection(self._facts, scope)}
        return self._priced, self._selections[scope]
