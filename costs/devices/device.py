"""A device: a core's figures, its categories, and where each figure comes from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from blockwatt.base import quantities
from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import Isa
from blockwatt.base.text import clean_text, fold
from blockwatt.costs.devices.figures import DEFAULTS, Value, geometry_of
from blockwatt.costs.devices.geometry import Geometry
from blockwatt.costs.devices.timings import Timing
from blockwatt.costs.isa import ISA_TABLES, class_of
from blockwatt.costs.isa.forms import UNDEFINED, parse_form

if TYPE_CHECKING:
    from blockwatt.base.arrays import Floats

_Amount = TypeVar("_Amount", float, "Floats")

Basis = Literal["measured", "derived", "assumed"]

#: Key in files and in `--set`, to the attribute of `Device` and its kind.
DEVICE_FIGURES = {
    "frequency": ("frequency_hz", quantities.FREQUENCY),
    "flat.cpi": ("cpi", quantities.CYCLES),
    "flat.core_power_w": ("core_power_w", quantities.POWER),
    "memory.static_power_w": ("memory_static_power_w", quantities.STATIC_POWER),
    "memory.access_energy_j": ("memory_access_energy_j", quantities.ENERGY),
    "memory.access_share": ("memory_access_share", quantities.SHARE),
}
CATEGORY_FIGURES = {"cycles": quantities.CYCLES, "power_w": quantities.POWER}

#: Ends the name of a device that is no longer the one that was given that name.
EDITED = " (edited)"

MAX_CATEGORIES = 256
MAX_NAME_LENGTH = 64


class Source(NamedTuple):
    basis: Basis
    text: str


#: Of a figure that came with no source: the user's own.
NO_SOURCE = Source("assumed", "")


class Figure(NamedTuple):
    key: str
    value: Value
    basis: Basis
    source: str
    #: Whether it is a category's figure that a user typed.
    typed: bool = False


@dataclass(frozen=True)
class ClassCost:
    """A device's own figures for a class. They follow an instruction into any category."""

    cycles: float
    power_w: float
    cycles_source: Source = NO_SOURCE
    power_w_source: Source = NO_SOURCE


@dataclass(frozen=True)
class Category:
    """A group of forms. A figure is one that a user typed, or None to leave it to the model."""

    name: str
    cycles: float | None = None
    power_w: float | None = None
    #: The built-in instruction classes whose forms it holds, unless they are assigned elsewhere.
    classes: tuple[str, ...] = ()
    cycles_source: Source = NO_SOURCE
    power_w_source: Source = NO_SOURCE

    @property
    def is_typed(self) -> bool:
        return self.cycles is not None or self.power_w is not None

    def key(self, figure: str) -> str:
        """What `--set` calls one of its `CATEGORY_FIGURES`."""
        prefix = UNDEFINED if self.name == UNDEFINED else f"categories.{self.name}"
        return f"{prefix}.{figure}"


@dataclass(frozen=True)
class Device:
    """Never changed in place: `edits` gives new ones. Its own power holds at `frequency_hz`."""

    given_name: str
    description: str
    isas: tuple[Isa, ...]
    features: frozenset[str]
    frequency_hz: float
    cpi: float
    core_power_w: float
    #: By class. That of `UNDEFINED` stands in for any other.
    class_costs: Mapping[str, ClassCost] = field(default_factory=dict, hash=False)
    #: Holds the forms that have no category.
    undefined: Category = Category(UNDEFINED)
    categories: tuple[Category, ...] = ()
    memory_static_power_w: float = 0.0
    memory_access_energy_j: float = 0.0
    memory_access_share: float = 0.0
    #: The frequency that the power figures were scaled from, if they were.
    scaled_from_hz: float | None = None
    #: Form, or mnemonic for all its forms, to a category's name or `UNDEFINED`.
    assignments: Mapping[str, str] = field(default_factory=dict, hash=False)
    #: By key of a figure, "voltages" or "timings.OPERATION", for those that have one.
    sources: Mapping[str, Source] = field(default_factory=dict, hash=False)
    #: By key of `PIPELINE_FIGURES`.
    values: Mapping[str, Value] = field(default_factory=DEFAULTS.copy, hash=False)
    #: Operating points as (hertz, volts), by rising frequency.
    voltages: tuple[tuple[float, float], ...] = ()
    #: How far the unedited device's cycles were from a real chip's, if that was measured.
    given_validation: str = ""
    #: By operation. With none, the pipeline model adds up the classes' cycles.
    timings: Mapping[str, Timing] = field(default_factory=dict, hash=False)
    #: The device that `given_name` stands for. Every edit passes it on.
    original: "Device | None" = field(default=None, compare=False, repr=False)

    @property
    def name(self) -> str:
        """What every heading, field and export calls it."""
        return self.given_name + EDITED * self.edited

    @property
    def validation(self) -> str:
        return "" if self.edited else self.given_validation

    @cached_property
    def edited(self) -> bool:
        """Another frequency is no edit: it is always shown beside the name."""
        original = self.original
        return original is not None and not (
            self.has_core_of(original) and self._grouping == original._grouping
        )

    def has_core_of(self, other: "Device") -> bool:
        """Whether they differ at most in name, frequency, categories and sources."""
        return self._core == other._core and all(
            math.isclose(mine / self.frequency_hz, theirs / other.frequency_hz)
            for mine, theirs in zip(self._powers_w, other._powers_w, strict=True)
        )

    @cached_property
    def geometry(self) -> Geometry:
        return geometry_of(self.values)

    def checked(self) -> "Device":
        """Refuse caches or a predictor that cannot be simulated."""
        geometry_of(self.values)
        return self

    def value(self, key: str) -> float:
        """A figure of the device that is a number, by its key."""
        if key in DEVICE_FIGURES:
            return float(getattr(self, DEVICE_FIGURES[key][0]))
        return float(self.values[key])

    def seconds(self, cycles: _Amount, at_hz: "_Amount | float | None" = None) -> _Amount:
        """The one place where cycles become time: at the device's clock, or at another."""
        return cycles / (self.frequency_hz if at_hz is None else at_hz)

    @property
    def untraced_seconds(self) -> float:
        """Of an instruction that ran while tracing was off, under every model."""
        return self.seconds(self.cpi)

    def features_for(self, isa: Isa) -> frozenset[str]:
        self.require_isa(isa)
        return self.features & ISA_TABLES[isa].features

    def require_isa(self, isa: Isa) -> None:
        if isa not in self.isas:
            raise BlockwattError(
                f"device {self.name} runs {' and '.join(self.isas)}, not {isa}; "
                f"`blockwatt devices` lists those that do"
            )

    def category(self, name: str) -> Category:
        """The category of that name; for `UNDEFINED`, the default cost."""
        found = self._by_name.get(name) or self.find_category(name)
        if found is None:
            raise BlockwattError(
                f"device {self.name} has no category {name[:MAX_NAME_LENGTH]!r}; "
                f"it has {', '.join(self._by_name)}"
            )
        return found

    def find_category(self, name: str) -> Category | None:
        return self._by_folded_name.get(fold(name))

    def category_of(self, form: str) -> str:
        """The name of the form's category, or `UNDEFINED`."""
        if self.assignments:
            assigned = self.assignments.get(form) or self.assignments.get(parse_form(form).mnemonic)
            if assigned:
                return assigned
        return self._by_class.get(class_of(form), UNDEFINED)

    def class_cost(self, kind: str) -> ClassCost:
        return self.class_costs.get(kind) or self.class_costs[UNDEFINED]

    def category_figures(self, category: Category) -> dict[str, Figure]:
        """Those that were typed, and else its class's, if it holds just one."""
        kinds = (UNDEFINED,) if category.name == UNDEFINED else category.classes
        found = {}
        for key in CATEGORY_FIGURES:
            typed = getattr(category, key) is not None
            if typed or len(kinds) == 1:
                holder = category if typed else self.class_cost(kinds[0])
                basis, text = getattr(holder, f"{key}_source")
                found[key] = Figure(category.key(key), getattr(holder, key), basis, text, typed)
        return found

    def figures(self) -> list[Figure]:
        """Every figure, under the key that `--set` takes."""
        own = [
            Figure(key, getattr(self, attribute), *self.sources.get(key, NO_SOURCE))
            for key, (attribute, _) in DEVICE_FIGURES.items()
        ]
        own += [Figure(k, v, *self.sources.get(k, NO_SOURCE)) for k, v in self.values.items()]
        for name, timing in self.timings.items():
            source = self.sources.get(f"timings.{name}", NO_SOURCE)
            own.append(Figure(f"timings.{name}.latency", timing.latency, *source))
            own.append(Figure(f"timings.{name}.interval", timing.interval, *source))
        return own + [f for c in self._by_name.values() for f in self.category_figures(c).values()]

    @property
    def _core(self) -> tuple[object, ...]:
        """All that describes the core and does not follow the frequency."""
        memory = self.memory_static_power_w, self.memory_access_energy_j, self.memory_access_share
        cycles = {kind: cost.cycles for kind, cost in self.class_costs.items()}
        tables = self.values, self.voltages, self.timings
        return set(self.isas), self.features, self.cpi, memory, cycles, tables

    @property
    def _powers_w(self) -> list[float]:
        return [self.core_power_w, *(self.class_costs[k].power_w for k in sorted(self.class_costs))]

    @property
    def _grouping(self) -> tuple[object, ...]:
        held = {c.name: (c.cycles, c.power_w, set(c.classes)) for c in self._by_name.values()}
        return held, self.assignments

    @cached_property
    def _by_name(self) -> dict[str, Category]:
        return {category.name: category for category in (*self.categories, self.undefined)}

    @cached_property
    def _by_folded_name(self) -> dict[str, Category]:
        return {fold(name): category for name, category in self._by_name.items()}

    @cached_property
    def _by_class(self) -> dict[str, str]:
        return {name: category.name for category in self.categories for name in category.classes}


def clean_name(text: str) -> str:
    """A name for a device or category, fit for one line of a screen or a file."""
    name = " ".join(text.split())
    if not fold(name):
        raise BlockwattError("a name cannot be empty")
    if len(name) > MAX_NAME_LENGTH:
        raise BlockwattError(f"a name has at most {MAX_NAME_LENGTH} characters, not {len(name)}")
    return clean_text(name)
