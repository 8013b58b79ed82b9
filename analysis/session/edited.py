"""What a run is priced by now. A live run's recorder keeps that; a saved run, a file beside it."""

from collections.abc import Callable
from contextlib import suppress

from blockwatt.analysis.session.edit_lock import editing
from blockwatt.analysis.session.edits_file import Choice, EditsFile
from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices.device_file import from_run, to_toml
from blockwatt.engine.live.source import Source
from blockwatt.engine.store.read.run import recording
from blockwatt.engine.store.types import Pricing


class Edited:
    """The device and model of a run, with its edits and the way back from them."""

    def __init__(self, source: Source) -> None:
        self._source = source
        run = source.read(recording())
        self.isa, self.argv = run.isa, run.argv
        self.file = EditsFile(source.path, run.identity, run.isa)
        self._pricing = source.pricing()
        #: What the run itself holds. It changes no more once the run is saved.
        self._recorded = self.choice = _read(self._pricing)
        #: What the other viewers have. Only edits that could not be saved make `choice` differ.
        self._shared = self._recorded
        self._was_live = source.live
        #: This viewer's own edits, each as the choice before it and after it.
        self._history: list[tuple[Choice, Choice]] = []
        #: Why the edits are in memory only, if they are.
        self.unsaved: str | None = None
        if not source.live:
            self.sync()

    @property
    def can_undo(self) -> bool:
        return bool(self._history)

    @property
    def as_recorded(self) -> bool:
        return self.choice == self._recorded

    @property
    def has_recorded_model(self) -> bool:
        return self.choice.model == self._recorded.model

    def sync(self) -> None:
        """Take up what another viewer has changed."""
        if self._was_live:
            pricing = self._source.pricing()
            self._was_live = self._source.live
            if pricing != self._pricing:
                self._pricing, self._recorded = pricing, _read(pricing)
                self._take(self._recorded)
        if not self._was_live and self.file.changed():
            choice = self.file.load()
            # A file that is being mended by hand takes nothing away meanwhile.
            if choice or not self.file.problem:
                self._take(choice or self._recorded)
                self._tell_source()

    def change(self, edit: Callable[[Choice], Choice]) -> None:
        """Another viewer's latest edit is built on, not written over."""
        with editing(self._source.path, self.file.mode):
            self.sync()
            before, after = self.choice, edit(self.choice)
            if after != before:
                self._keep(after)
                self._history.append((before, after))

    def undo(self) -> bool:
        """Take back this viewer's last edit. False if others have replaced all of it since."""
        if not self._history:
            raise BlockwattError("there is nothing to undo")
        with editing(self._source.path, self.file.mode):
            self.sync()
            before, after = self._history[-1]
            undone = before.with_changes(after, self.choice)
            if changes := undone != self.choice:
                self._keep(undone)
            self._history.pop()
        return changes

    def notes(self) -> list[str]:
        found = [self.file.problem] if self.file.problem else []
        if self.unsaved:
            found.append(f"The edits are not saved: {self.unsaved}. Save the device elsewhere.")
        elif self.file.path:
            found.append(f"Priced with the edits in {self.file.path.name}, beside the run.")
        return found

    def _take(self, shared: Choice) -> None:
        unsaved = self._shared, self.choice
        self.choice = self._shared = shared
        with suppress(BlockwattError):
            self.choice = shared.with_changes(*unsaved)
        if self.choice == shared:
            self.unsaved = None

    def _tell_source(self) -> None:
        pricing = Pricing(to_toml(self.choice.device), self.choice.model)
        if pricing != self._pricing:
            self._source.set_pricing(pricing)
            self._pricing = pricing

    def _keep(self, choice: Choice) -> None:
        self.choice = choice
        self._tell_source()
        # Asked afterwards: the run may have ended just now.
        self._was_live = self._source.live
        if self._was_live:
            self._recorded = self._shared = choice
            return
        try:
            if self.choice == self._recorded:
                self.file.discard(self._recorded)
            else:
                self.file.save(self.choice)
            self._shared, self.unsaved = choice, None
        except BlockwattError as error:
            self.unsaved = str(error)


def apply_edits(source: Source) -> list[str]:
    """Make a saved run's SQL views follow the edits beside it. Returns notes that say so."""
    return [] if source.live else Edited(source).notes()


def _read(pricing: Pricing) -> Choice:
    return Choice(from_run(pricing.device_toml), pricing.model)
