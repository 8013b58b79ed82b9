"""A run as the TUI drives it: a viewer that can also steer the guest, edit prices and export."""

from collections.abc import Callable, Iterable
from functools import reduce

from blockwatt.analysis.run.snapshots import BY_MODEL, EVERYTHING, Scope
from blockwatt.analysis.session.outputs import export_destination
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.analysis.table import csv_text
from blockwatt.analysis.table.model import Table, by_place
from blockwatt.base import files
from blockwatt.base.cpu_lists import CPUS
from blockwatt.base.errors import BlockwattError, about
from blockwatt.costs.devices import carry, catalog, category_xml, clusters, edits
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.device_file import to_toml
from blockwatt.costs.models.registry import check_model, model_named
from blockwatt.engine.live.client import Action

_TIMELINE_ROWS = 1000
_TIMELINE_SERIES = 20
_IDLE_REFRESHES = 3
#: Beyond this, the model's first pass would hold up keys for too long to do it unasked.
_WARMED_BLOCKS = 300_000


class Session(Viewer):
    """Whatever a user can get wrong raises BlockwattError and changes nothing.

    Edits and exports return one line that says what was done.
    """

    _idle_refreshes = 0
    _waits_for_downloads = False

    def refresh(self, *, sparing: bool = True) -> bool:
        changed = super().refresh(sparing=sparing)
        if not changed and len(self.facts.code) < _WARMED_BLOCKS:
            self._idle_refreshes += 1
            if self._idle_refreshes == _IDLE_REFRESHES:
                # A saved run is shown by its stored prices; this readies the model for an edit.
                self.priced()[0].prices.blocks  # noqa: B018
        return changed

    def control(self, action: Action) -> None:
        self.source.control(action)

    def send_input(self, data: bytes) -> None:
        self.source.send_input(data)

    def set_device(self, name_or_path: str) -> str:
        """Switch to a bundled device or a file's. The user's categories go along."""
        other = catalog.load_device(name_or_path.strip(), self._edited.isa)
        self._change_device(lambda device: carry.switched(device, other))
        chosen = self._edited.choice.device
        kept = ", with your categories" * (chosen != other)
        return self._done(f"Priced for {chosen.name}{kept}")

    def use_device(self, device: Device) -> str:
        """Exactly as it is, with its clocks and categories."""
        return self._edit(lambda _: device, f"Priced for {device.name} at {device.clocks}")

    def load_device(self, path: str) -> str:
        """Replace the whole device, its categories too."""
        device = catalog.load_device(path.strip(), self._edited.isa)
        return self._edit(lambda _: device, f"Priced for {device.name}")

    def reset_categories(self) -> str:
        def reset(device: Device) -> Device:
            original = device.original
            if original is None or not original.categories:
                return edits.plain_categories(device)
            return device.with_categories_of(original)

        return self._edit(reset, "Went back to the device's own categories")

    def set_model(self, model: str) -> str:
        check_model(model)
        self._edited.change(lambda choice: choice._replace(model=model))
        return self._done(f"Priced by the {model} model")

    def set_frequency(self, text: str) -> str:
        self._change_device(lambda device: edits.set_frequencies(device, text))
        return self._done(f"Priced at {self._edited.choice.device.clocks}")

    def set_cores(self, text: str) -> str:
        """What `--cores` takes; or for a bare core, how many there are."""

        def confine(device: Device) -> Device:
            if device.board:
                return clusters.confine(device, text)
            with about("cores"):
                return clusters.confine(device, "all", CPUS.read_int(text))

        self._change_device(confine)
        return self._done(f"Priced at {self._edited.choice.device.clocks}")

    def move(self, forms: Iterable[str], category: str) -> str:
        """The name of `Categories.undefined` takes forms out of their category."""
        chosen = list(forms)
        return self._edit(
            lambda device: edits.move_forms(device, chosen, category),
            f"Moved {_some(chosen, 'forms')} to {category}",
        )

    def move_mnemonics(self, mnemonics: Iterable[str], category: str) -> str:
        chosen = list(dict.fromkeys(mnemonics))
        return self._edit(
            lambda first: reduce(lambda d, m: edits.move_mnemonic(d, m, category), chosen, first),
            f"Moved every form of {_some(chosen, 'mnemonics')} to {category}",
        )

    def create_category(self, name: str, cycles: str = "", power: str = "") -> str:
        """Figures are as typed, such as "3" and "113 mW"; the model's where left empty."""
        return self._edit(
            lambda device: _with_figures(edits.create_category(device, name), name, cycles, power),
            f"Created {name.strip()}",
        )

    def rename_category(self, name: str, new_name: str) -> str:
        return self._edit(
            lambda device: edits.rename_category(device, name, new_name),
            f"Renamed {name} to {new_name.strip()}",
        )

    def delete_category(self, name: str) -> str:
        return self._edit(
            lambda device: edits.delete_category(device, name),
            f"Deleted {name}; its forms are now undefined",
        )

    def set_category(self, name: str, cycles: str = "", power: str = "") -> str:
        """An empty figure stays as it is, and `BY_MODEL` leaves one to the model again.

        The name of `Categories.undefined` sets the default.
        """
        done = self._edit(lambda d: _with_figures(d, name, cycles, power), f"Re-priced {name}")
        if not model_named(model := self._edited.choice.model).uses_categories:
            return f"{done} The {model} model takes no account of categories."
        return done

    def undo(self) -> str:
        if self._edited.undo():
            return self._done("Undid the last change")
        return "Another viewer has replaced your last change, so there was nothing to take back."

    def save_device(self, path: str, *, replace: bool = False) -> str:
        """Raises `FileInTheWay` unless `replace`, as do the exports."""
        path = export_destination(path, self.source, replace=replace)
        files.write_text(path, to_toml(self._edited.choice.device))
        self._edited.unsaved = None
        return f"Saved the device as {path}."

    def export_xml(self, path: str, *, replace: bool = False) -> str:
        path = export_destination(path, self.source, replace=replace)
        files.write_text(path, category_xml.to_xml(self._edited.choice.device))
        return f"Wrote the categories to {path}."

    def import_xml(self, path: str) -> str:
        return self._edit(
            lambda device: category_xml.import_xml(device, path.strip()),
            f"Imported the categories of {path.strip()}",
        )

    def export_csv(
        self, path: str, what: str | Table, scope: Scope = EVERYTHING, *, replace: bool = False
    ) -> str:
        """`what` is a table, "timeline", or what `report --by` takes: all its rows are written."""
        path = export_destination(path, self.source, replace=replace)
        table = self._table(what, scope) if isinstance(what, str) else what
        heading, *lines = csv_text.render(table)
        files.write_bytes(path, "".join([heading, *lines]).encode(errors="backslashreplace"))
        rows = "1 row" if len(lines) == 1 else f"{len(lines):,} rows"
        return f"Wrote {'the first ' if table.truncated else ''}{rows} to {path}."

    def _table(self, what: str, scope: Scope) -> Table:
        if what != "timeline":
            return self.table(what, scope)
        plot = self.timeline(scope, columns=_TIMELINE_ROWS, series=_TIMELINE_SERIES)
        names = ("other_watts" if s.pid is None else f"pid_{s.pid}_watts" for s in plot.series)
        watts = (plot.total_watts, *(s.watts for s in plot.series), plot.idle_watts)
        columns = (plot.seconds, plot.untraced, *watts)
        fields = by_place(("elapsed_seconds", "untraced", "watts", *names, "idle_watts"))
        return Table(fields, zip(*columns, strict=True))

    def _edit(self, change: Callable[[Device], Device], done: str) -> str:
        self._change_device(change)
        return self._done(done)

    def _change_device(self, change: Callable[[Device], Device]) -> None:
        self._edited.change(lambda choice: choice._replace(device=change(choice.device)))

    def _done(self, done: str) -> str:
        if self._edited.unsaved:
            return f"{done}, but not saved: {self._edited.unsaved}. Save the device elsewhere."
        return f"{done}."


def _with_figures(device: Device, category: str, cycles: str, power: str) -> Device:
    name = device.category(category).name
    if cycles.strip():
        device = edits.set_cycles(device, name, _figure(cycles))
    if power.strip():
        device = edits.set_power(device, name, _figure(power))
    return device


def _figure(typed: str) -> str | None:
    return None if typed.strip().lower() == BY_MODEL else typed


def _some(names: list[str], plural: str) -> str:
    if not names:
        raise BlockwattError(f"no {plural} are selected")
    return names[0] if len(names) == 1 else f"{len(names)} {plural}"
