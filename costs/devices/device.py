"""A device: a core's figures or a board's clusters, its categories, and each figure's source."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar, cast, get_args

from blockwatt.base import quantities
from blockwatt.base.cpu_lists import format_cpus
from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import Isa
from blockwatt.base.text import clean_text, fold, one_of
from blockwatt.costs.devices.figures import DEFAULTS, Value, geometry_of
from blockwatt.costs.devices.geometry import Geometry
from blockwatt.costs.devices.timings import Timing
from blockwatt.costs.isa import ISA_TABLES, class_of
from blockwatt.costs.isa.forms import UNDEFINED, parse_form

if TYPE_CHECKING:
    from blockwatt.base.arrays import Floats

_Amount = TypeVar("_Amount", float, "Floats")

Basis = Literal["measured", "derived", "assumed"]

CATEGORY_FIGURES = {"cycles": quantities.CYCLES, "power_w": quantities.POWER}

#: Ends the name of a device that is no longer the one that was given that name.
EDITED = " (edited)"

MAX_CATEGORIES = 256
MAX_NAME_LENGTH = 64


class Source(NamedTuple):
    basis: Basis
    text: str

    @classmethod
    def read(cls, basis: str, text: str) -> "Source":
        return cls(cast(Basis, one_of(basis, get_args(Basis), "basis")), clean_text(text))


#: Of a figure that came with no source: the user's own.
NO_SOURCE = Source("assumed", "")


class Figure(NamedTuple):
    key: str
    value: Value
    basis: Basis
    source: str
    #: Whether it is a category's figure that a user typed.
    typed: bool = False


class Sourced(NamedTuple):
    value: float
    source: Source = NO_SOURCE


#: By key of `CATEGORY_FIGURES`.
Costs = Mapping[str, Sourced]


@dataclass(frozen=True)
class Category:
    """A group of forms."""

    name: str
    #: The figures that a user typed. Any other is left to the model.
    typed: Costs = field(default_factory=dict, hash=False)
    #: The built-in instruction classes whose forms it holds, unless they are assigned elsewhere.
    classes: tuple[str, ...] = ()

    @property
    def cycles(self) -> float | None:
        return self.value("cycles")

    @property
    def power_w(self) -> float | None:
        return self.value("power_w")

    @property
    def only_class(self) -> str | None:
        classes = (UNDEFINED,) if self.name == UNDEFINED else self.classes
        return classes[0] if len(classes) == 1 else None

    def value(self, figure: str) -> float | None:
        return self.typed[figure].value if figure in self.typed else None

    def key(self, figure: str) -> str:
        """What `--set` calls one of its `CATEGORY_FIGURES`."""
        prefix = UNDEFINED if self.name == UNDEFINED else f"categories.{self.name}"
        return f"{prefix}.{figure}"


@dataclass(frozen=True)
class Cluster:
    """Cores of one kind, on one clock."""

    name: str
    #: Linux's numbers.
    cpus: tuple[int, ...]
    #: Any one of them, as a device with no clusters.
    core: "Device"
    #: Whether threads may run on them.
    enabled: bool = True


@dataclass(frozen=True)
class Device:
    """Never changed in place: `edits` gives new ones. Its own power holds at `frequency_hz`.

    A board's own figures are those of the fastest cluster that may be used.
    """

    given_name: str
    description: str
    isas: tuple[Isa, ...]
    features: frozenset[str]
    #: Its own figures by class, which follow an instruction into any category. Those of
    #: `UNDEFINED` stand in for any other.
    class_costs: Mapping[str, Costs] = field(default_factory=dict, hash=False)
    #: Holds the forms that have no category.
    undefined: Category = Category(UNDEFINED)
    categories: tuple[Category, ...] = ()
    #: The frequency that the power figures were scaled from, if they were.
    scaled_from_hz: float | None = None
    #: Form, or mnemonic for all its forms, to a category's name or `UNDEFINED`.
    assignments: Mapping[str, str] = field(default_factory=dict, hash=False)
    #: By key of a figure, "voltages" or "timings.OPERATION", for those that have one.
    sources: Mapping[str, Source] = field(default_factory=dict, hash=False)
    #: By key of `FIGURES`.
    values: Mapping[str, Value] = field(default_factory=DEFAULTS.copy, hash=False)
    #: Operating points as (hertz, volts), by rising frequency.
    voltages: tuple[tuple[float, float], ...] = ()
    #: How far the unedited device's cycles were from a real chip's, if that was measured.
    given_validation: str = ""
    #: By operation. With none, the pipeline model adds up the classes' cycles.
    timings: Mapping[str, Timing] = field(default_factory=dict, hash=False)
    #: A board's clusters, whole and without its categories. For pricing, see `clusters`.
    board: tuple[Cluster, ...] = field(default=(), hash=False)
    #: How many of a bare core there are; None for as many as the guest was told of.
    cpus: int | None = None
    #: The cores that a run is confined to; None for all.
    usable: frozenset[int] | None = None
    #: The device that `given_name` stands for. Every edit passes it on.
    original: "Device | None" = field(default=None, compare=False, repr=False)

    @property
    def name(self) -> str:
        """What every heading, field and export calls it."""
        return self.given_name + EDITED * self.edited

    @property
    def frequency_hz(self) -> float:
        return self.value("frequency")

    @property
    def clocks(self) -> str:
        """For a heading: the frequency of each cluster in use, and any choice of cores."""
        used = [c.core for c in self.board if self.may_use(c)] or [self]
        text = " + ".join(quantities.format_frequency(core.frequency_hz) for core in used)
        if self.usable:
            return f"{text} on core{'s' * (len(self.usable) > 1)} {format_cpus(self.usable)}"
        return f"{text} on {self.cpus} core{'s' * (self.cpus > 1)}" if self.cpus else text

    def may_use(self, cluster: Cluster) -> bool:
        return self.usable is None or not self.usable.isdisjoint(cluster.cpus)

    @property
    def nominal_hz(self) -> float:
        """Its frequency before any was asked for."""
        return self.scaled_from_hz or self.frequency_hz

    @property
    def capacity(self) -> float:
        """The work of a cycle, where a Cortex-A76 has 1024. It only ranks cores."""
        by_width = self.value("pipeline.width") * (256 if self.value("pipeline.window") else 215)
        return self.value("cpu.capacity") or by_width

    @property
    def nominal_speed(self) -> float:
        return self.capacity * self.nominal_hz

    def clusters(self, cpus: int) -> tuple[Cluster, ...]:
        """By their cores' numbers. `cpus` is how many the guest was told of.

        A cluster that may be used only in part comes as two, the second named "NAME (unused)".
        """
        count = 0 if self.board else self.cpus or cpus
        if count not in self._clusters:
            self._clusters[count] = tuple(self._split(count))
        return self._clusters[count]

    def _split(self, count: int) -> Iterator[Cluster]:
        if self.usable and not self.board and max(self.usable) >= count:
            raise BlockwattError(
                f"cores {format_cpus(self.usable)} are not all among the {count} of {self.name}; "
                f"give more with --cpus"
            )
        plain = (self.cpus, self.usable) == (None, None)
        alone = self if plain else replace(self, cpus=None, usable=None)
        for whole in self.board or [Cluster(self.given_name, tuple(range(count)), alone)]:
            core = whole.core.with_categories_of(self) if self.board else alone
            used = tuple(n for n in whole.cpus if self.usable is None or n in self.usable)
            if used:
                yield Cluster(whole.name, used, core)
            if unused := tuple(n for n in whole.cpus if n not in used):
                yield Cluster(whole.name + " (unused)" * bool(used), unused, core, enabled=False)

    def with_categories_of(self, other: "Device") -> "Device":
        return replace(
            self,
            categories=other.categories,
            undefined=other.undefined,
            assignments=other.assignments,
        )

    @property
    def validation(self) -> str:
        return "" if self.edited else self.given_validation

    @cached_property
    def edited(self) -> bool:
        """Another frequency is no edit: it is always shown beside the name."""
        original = self.original
        return original is not None and not (
            self.has_core_of(original) and self.is_grouped_as(original)
        )

    def is_grouped_as(self, other: "Device") -> bool:
        return self._grouping == other._grouping

    def has_core_of(self, other: "Device") -> bool:
        """Whether they differ at most in name, frequency, categories and sources."""
        if self.board or other.board:
            return len(self.board) == len(other.board) and all(
                (mine.name, mine.cpus, mine.core.given_name)
                == (theirs.name, theirs.cpus, theirs.core.given_name)
                and mine.core.has_core_of(theirs.core)
                for mine, theirs in zip(self.board, other.board, strict=True)
            )
        return self._core == other._core and all(
            math.isclose(mine / self.frequency_hz, theirs / other.frequency_hz)
            for mine, theirs in zip(self._powers_w, other._powers_w, strict=True)
        )

    @cached_property
    def geometry(self) -> Geometry:
        return geometry_of(self.values)

    def value(self, key: str) -> float:
        """A figure of the device that is a number, by its key."""
        return float(self.values[key])

    def source(self, key: str) -> Source:
        return self.sources.get(key, NO_SOURCE)

    def seconds(self, cycles: _Amount, at_hz: "_Amount | float | None" = None) -> _Amount:
        """The one place where cycles become time: at the device's clock, or at another."""
        return cycles / (self.frequency_hz if at_hz is None else at_hz)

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

    def class_cost(self, kind: str) -> Costs:
        return self.class_costs.get(kind) or self.class_costs[UNDEFINED]

    def class_values(self, figure: str, forms: Iterable[str]) -> list[float]:
        return [self.class_cost(class_of(form))[figure].value for form in forms]

    def category_costs(self, category: Category) -> Costs:
        """Those that were typed, and else its class's, if it holds just one."""
        own = self.class_cost(category.only_class) if category.only_class else {}
        return dict(sorted({**own, **category.typed}.items()))

    def figures(self) -> list[Figure]:
        """Every figure, under the key that `--set` takes."""
        own = [Figure(key, value, *self.source(key)) for key, value in self.values.items()]
        for name, timing in self.timings.items():
            source = self.source(f"timings.{name}")
            own.append(Figure(f"timings.{name}.latency", timing.latency, *source))
            own.append(Figure(f"timings.{name}.interval", timing.interval, *source))
        for category in self._by_name.values():
            for key, (value, source) in self.category_costs(category).items():
                own.append(Figure(category.key(key), value, *source, key in category.typed))
        return own

    @property
    def _core(self) -> tuple[object, ...]:
        """All that describes the core and does not follow the frequency."""
        values = {**self.values, "frequency": None, "flat.core_power_w": None}
        cycles = {kind: cost["cycles"].value for kind, cost in self.class_costs.items()}
        return set(self.isas), self.features, values, cycles, self.voltages, self.timings

    @property
    def _powers_w(self) -> list[float]:
        by_class = (cost["power_w"].value for _, cost in sorted(self.class_costs.items()))
        return [self.value("flat.core_power_w"), *by_class]

    @property
    def _grouping(self) -> tuple[object, ...]:
        held = {c.name: (c.cycles, c.power_w, set(c.classes)) for c in self._by_name.values()}
        return held, self.assignments

    @cached_property
    def _clusters(self) -> dict[int, tuple[Cluster, ...]]:
        return {}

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
