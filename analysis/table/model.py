"""Fields, their units, and a table of rows."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter, itemgetter
from posixpath import basename
from typing import Any, Literal

from blockwatt.base import units
from blockwatt.base.quantities import format_frequency


@dataclass(frozen=True)
class Unit:
    """What a field's values are, whatever their number, and how people read one."""

    #: In SQL and Parquet.
    type: Literal["VARCHAR", "BOOLEAN", "BIGINT", "UBIGINT", "DOUBLE"]
    show: Callable[[Any], str] = str
    #: Figures and ids are set right; figures sort largest first. A name may be cut to fit, and
    #: text may not. The values of SQL are "any": they alone say what they are.
    role: Literal["figure", "id", "name", "text", "any"] = "figure"
    #: For a pane, where `show` may be too wide.
    brief: Callable[[Any], str] | None = None


def _anything(value: Any) -> str:
    if isinstance(value, float):
        whole = math.isfinite(value) and 1e6 <= abs(value) < 1e18
        return f"{value:.0f}" if whole else f"{value:.6g}"
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False)
    return str(value)


ANY = Unit("VARCHAR", _anything, "any")
TEXT = Unit("VARCHAR", role="text")
NAME = Unit("VARCHAR", role="name")
PATH = Unit("VARCHAR", basename, "name")
FLAG = Unit("BOOLEAN", _anything, "text")
ID = Unit("BIGINT", role="id")
ADDRESS = Unit("UBIGINT", hex, "id")
COUNT = Unit("BIGINT", units.count, brief=units.brief_count)
#: A count whose every digit may matter, such as calls.
TALLY = Unit("BIGINT", "{:,}".format, brief=units.brief_count)
#: A count that need not be whole, such as cycles.
AMOUNT = Unit("DOUBLE", units.count, brief=units.brief_count)
NUMBER = Unit("DOUBLE", _anything)
BYTES = Unit("BIGINT", units.size)
SHARE = Unit("DOUBLE", units.percent)
SECONDS = Unit("DOUBLE", units.duration)
#: A time since the run began, where neighbours must be told apart.
MOMENT = Unit("DOUBLE", "{:.6f} s".format)
JOULES = Unit("DOUBLE", units.joules)
WATTS = Unit("DOUBLE", units.watts)
HERTZ = Unit("DOUBLE", format_frequency)


@dataclass(frozen=True)
class Field:
    #: Public: its key in JSON, and its column in CSV and Parquet.
    name: str
    unit: Unit
    #: On screens. By default the name, with spaces.
    heading: str = ""
    #: On a narrow screen the highest give way first, and 0 never does. None is for files alone.
    priority: int | None = 0
    #: Gives a row's value: a function, or a dotted attribute. By default the attribute `name`.
    of: Callable[[Any], Any] | str = ""
    #: Gives a row's text on screens, where the value alone does not tell it.
    label: Callable[[Any], str] | None = None
    #: Leaves it out of the command line's results and the API's.
    pane_only: bool = False
    #: What screens show for a value of None.
    missing: str = ""

    @property
    def title(self) -> str:
        return self.heading or self.name.replace("_", " ")

    @cached_property
    def value(self) -> Callable[[Any], Any]:
        return self.of if callable(self.of) else attrgetter(self.of or self.name)

    def text(self, row: Any, *, brief: bool = False) -> str:
        """Whoever shows it must escape it."""
        if self.label:
            return self.label(row)
        if (value := self.value(row)) is None:
            return self.missing
        return ((brief and self.unit.brief) or self.unit.show)(value)


@dataclass(frozen=True)
class Table:
    fields: Sequence[Field]
    #: Any objects that the fields can take their values from. A renderer reads them once.
    rows: Iterable[Any]
    totals: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()
    #: Whether there were more rows than were asked for.
    truncated: bool = False

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.fields)

    def values(self) -> Iterator[list[Any]]:
        getters = [each.value for each in self.fields]
        return ([value(row) for value in getters] for row in self.rows)


def by_place(columns: Iterable[str], unit: Unit = ANY) -> tuple[Field, ...]:
    """Fields for rows that are sequences, and whose columns are known only when they come."""
    return tuple(Field(name, unit, name, of=itemgetter(n)) for n, name in enumerate(columns))
