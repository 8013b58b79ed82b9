"""Reads a study file. docs/studies.md describes its keys, which are public."""

import itertools
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from blockwatt.analysis.study.metrics import METRICS
from blockwatt.analysis.study.plan import RESERVED, Cell, Place, Questions, Study
from blockwatt.analysis.study.templates import (
    NAME,
    Value,
    Variables,
    literal,
    names_in,
    value_of,
    words_of,
)
from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import COUNT
from blockwatt.base.text import one_of
from blockwatt.base.toml import Section, each, expression, reading
from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.device import clean_name
from blockwatt.costs.models.registry import MODELS

MAX_CELLS = 10_000
_MOST_SEARCHED = 100 * MAX_CELLS
_OF_RECORDING = ("command", "options", "sysroot")
_KEYS = (
    *_OF_RECORDING,
    *("title", "variables", "workloads", "variants", "parameters", "tries", "baseline", "only"),
    *("devices", "models", "metrics", "figures", "work", "answer", "exit_statuses"),
)
_TRIES, _STATUS = COUNT.within(1, 10**18, "3"), COUNT.within(0, 10**18, "[0, 1]")
_Pairs = Sequence[tuple[str, str]]


class _Part(NamedTuple):
    """What the file's top, a workload or a variant adds to a cell."""

    command: tuple[str, ...]
    options: tuple[str, ...]
    variables: dict[str, Value]


def read_study(
    path: str,
    folder: str | None = None,
    *,
    quick: bool = False,
    given: _Pairs = (),
    only: _Pairs = (),
) -> Study:
    """`given` overrides variables and parameters; `only` keeps the cells that have those values."""
    file = Path(os.path.expanduser(path)).absolute()
    usual = f"{file.stem}{'-quick' * quick}.study"
    output = Path(os.path.expanduser(folder or usual)).absolute()
    with reading(path, "a study") as document:
        top = Section(document, "", (*_KEYS, "quick"))
        changes = top.section("quick", _KEYS).values
        if quick and "quick" not in top:
            raise BlockwattError("there is no [quick] table, so it has no quick size")
        top.values = _merged(top.values, changes if quick else {})
        matrix = _Matrix(top, file.parent, given)
        places = matrix.places(_pairs(top.section("only")), only)
        cells = tuple(matrix.cell(place, output) for place in places)
        questions = _questions(top, matrix.common)
        if clash := matrix.parameters.keys() & dict(questions.figures):
            raise BlockwattError(f"{min(clash)} is both a parameter and a figure; rename one")
        with top.about("title"):
            title = " ".join(matrix.common.fill(top.text("title"))) or file.stem
        reported = tuple(matrix.cell(place, output) for place in matrix.known(cells, output))
        metrics = _metrics(top, questions)
        return Study(title, output, cells, questions, metrics, matrix.baselines, reported)


def _merged(table: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    def one(old: object, new: object) -> object:
        return _merged(old, new) if isinstance(old, dict) and isinstance(new, dict) else new

    return table | {key: one(table.get(key), value) for key, value in changes.items()}


class _Matrix:
    def __init__(self, top: Section, here: Path, given: _Pairs) -> None:
        variables = _part(top.section("variables"), ()).variables
        own = Section({key: top.values[key] for key in _OF_RECORDING if key in top}, "")
        self._top = _part(own)._replace(variables=variables | {"here": literal(str(here))})
        self._workloads = {name: _part(table) for name, table in _tables(top, "workloads")}
        variants = dict(_tables(top, "variants"))
        self.baselines = _baselines(top, variants)
        self._variants = {name: _part(table) for name, table in variants.items()}
        self.parameters = _parameters(top.section("parameters"))
        self._tries = top.read("tries", _TRIES.read_int, 1)
        self._given: dict[str, Value] = {}
        self._take(given, names_in(value_of(top.values.get("devices", []))))
        self.common = Variables(self._top.variables | self._given)

    def _take(self, given: _Pairs, also_used: set[str]) -> None:
        parts = [self._top, *self._workloads.values(), *self._variants.values()]
        values = [v for p in parts for v in (p.command, p.options, *p.variables.values())]
        values += [value for choices in self.parameters.values() for value in choices.values()]
        known = also_used.union(self.parameters, *map(names_in, values)) - set(RESERVED)
        chosen: dict[str, dict[str, Value]] = {}
        for typed, text in given:
            name = one_of(typed, known, "variable") if known else None
            if name is None:
                raise BlockwattError(f"there are no variables, so --var {typed} would do nothing")
            if name in self.parameters:
                chosen.setdefault(name, {})[text] = self.parameters[name].get(text, literal(text))
            else:
                self._given[name] = literal(text)
        self._labelled = {name: own | chosen.get(name, {}) for name, own in self.parameters.items()}
        self.parameters |= chosen

    def places(self, *choices: _Pairs) -> Iterator[Place]:
        """A later choice of an axis's values replaces an earlier one."""
        axes = {"workload": [*self._workloads], "variant": [*self._variants]}
        axes |= {name: [*values] for name, values in self.parameters.items()}
        wanted: dict[str, list[str]] = {}
        for pairs in choices:
            chosen: dict[str, list[str]] = {}
            for typed, value in pairs:
                axis = one_of(typed, axes, "axis")
                chosen.setdefault(axis, []).append(one_of(value, axes[axis], axis))
            wanted |= chosen
        workloads, variants, *values = (
            [value for value in every if value in wanted.get(axis, every)]
            for axis, every in axes.items()
        )
        size = math.prod(map(len, (workloads, variants, *values))) * self._tries
        if size > MAX_CELLS:
            raise BlockwattError(f"its {size:,} cells are more than the limit of {MAX_CELLS:,}")
        return self._product(workloads, variants, values)

    def known(self, cells: Sequence[Cell], output: Path) -> list[Place]:
        """The places of `cells`, and all others that have a folder, in the file's order."""
        chosen = [cell.place for cell in cells]
        folders = {path.name for path in output.glob("cells/*")}
        if folders <= {cell.folder.name for cell in cells}:
            return chosen
        folders.update(cell.folder.name for cell in cells)
        every = self._product(self._workloads, self._variants, self._labelled.values())
        found = (p for p in itertools.islice(every, _MOST_SEARCHED) if p.folder_name in folders)
        return list(dict.fromkeys([*found, *chosen]))

    def _product(
        self, workloads: Iterable[str], variants: Iterable[str], values: Iterable[Iterable[str]]
    ) -> Iterator[Place]:
        attempts: Sequence[int | None] = range(1, self._tries + 1) if self._tries > 1 else [None]
        for workload, *point, variant in itertools.product(workloads, *values, variants):
            parameters = tuple(zip(self.parameters, point, strict=True))
            yield from (Place(workload, variant, parameters, attempt) for attempt in attempts)

    def cell(self, place: Place, output: Path) -> Cell:
        parts = (self._top, self._workloads[place.workload], self._variants[place.variant])
        folder = output / "cells" / place.folder_name
        values = {name: value for part in parts for name, value in part.variables.items()}
        values |= {name: self._labelled[name][label] for name, label in place.parameters}
        own = {"workload": place.workload, "variant": place.variant, "cell": str(folder)}
        values |= {name: literal(text) for name, text in own.items()}
        variables = Variables(values | self._given | {"try": str(place.attempt or 1)})
        command = variables.fill(next((part.command for part in parts[::-1] if part.command), ()))
        if not command:
            raise BlockwattError(f'{place.label} has no command; add command = "PROGRAM ARG ..."')
        options = variables.fill(tuple(word for part in parts for word in part.options))
        return Cell(place, folder, options, command)


def _pairs(table: Section) -> _Pairs:
    return [(key, str(value)) for key, values in table.values.items() for value in each(values)]


def _tables(top: Section, key: str) -> Iterator[tuple[str, Section]]:
    """A list of names stands for tables with nothing in them."""
    if isinstance(top.values.get(key), list):
        with top.about(key):
            top.values[key] = {name: {} for name in value_of(top.values[key])}
    tables = top.section(key)
    if not tables.values:
        yield "", Section({}, key)
    seen = set()
    for typed in tables.values:
        with tables.about(typed):
            name = clean_name(typed)
            if name in seen:
                raise BlockwattError("is given twice")
        seen.add(name)
        yield name, tables.section(typed)


def _part(table: Section, special: Sequence[str] = _OF_RECORDING) -> _Part:
    words: dict[str, tuple[str, ...]] = dict.fromkeys(_OF_RECORDING, ())
    variables = {}
    for key, typed in table.values.items():
        with table.about(key):
            if key.lower() not in special:
                variables[_variable(key)] = value_of(typed)
            elif key.lower() == "sysroot":
                words["sysroot"] = (f"--sysroot={value_of(typed)}",)
            else:
                words[key.lower()] = words_of(typed)
    return _Part(words["command"], words["sysroot"] + words["options"], variables)


def _variable(name: str) -> str:
    if not NAME.fullmatch(name):
        raise BlockwattError("a name here is of letters, digits, - and _, and begins with a letter")
    if name in RESERVED:
        raise BlockwattError("the study itself uses this name; choose another")
    return name


def _column(name: str) -> str:
    if name in METRICS:
        raise BlockwattError("a metric has this name; choose another")
    return _variable(name)


def _parameters(table: Section) -> dict[str, dict[str, Value]]:
    """Each one's values, by their labels."""
    found = {}
    for name, typed in table.values.items():
        with table.about(name):
            values = list(map(value_of, each(typed)))
            if not values:
                raise BlockwattError("needs at least one value")
            found[_column(name)] = {v if isinstance(v, str) else " ".join(v): v for v in values}
    return found


def _baselines(top: Section, variants: dict[str, Section]) -> dict[str, str]:
    """Takes `baseline` out of the variants' tables, where it is no variable."""

    def named(table: Section) -> str:
        with table.about("baseline"):
            return one_of(str(table.values.pop("baseline")), variants, "variant")

    own = {name: named(table) for name, table in variants.items() if "baseline" in table}
    if "baseline" in top or not own:
        own = (
            dict.fromkeys(variants, named(top) if "baseline" in top else next(iter(variants))) | own
        )
    return {name: baseline for name, baseline in own.items() if name != baseline}


def _questions(top: Section, variables: Variables) -> Questions:
    with top.about("devices"):
        devices = tuple(dict.fromkeys(variables.fill(value_of(top.values.get("devices", [])))))
        names = [load_device(device).name for device in devices]
        if len(set(names)) < len(names):
            raise BlockwattError("two have one name; give each device file a name of its own")
    table, figures = top.section("figures"), {}
    for name, typed in table.values.items():
        with table.about(name):
            if expression(typed).groups != 1:
                raise BlockwattError(r"put one (group) around the number, as in 'made (\d+)'")
            figures[_column(name)] = typed
    with top.about("work"):
        if "work" in top and not figures:
            raise BlockwattError("names one of the [figures], and there are none")
        work = one_of(top.text("work"), figures, "figure") if "work" in top else ""
    answer = top.read("answer", expression, "").pattern
    statuses = top.read("exit_statuses", lambda v: tuple(map(_STATUS.read_int, each(v or 0))), 0)
    models = top.choices("models", MODELS, "model") if "models" in top else ()
    return Questions(devices, models, tuple(figures.items()), work, answer, statuses)


def _metrics(top: Section, questions: Questions) -> tuple[str, ...]:
    figures = [name for name, _ in questions.figures]
    if not top.values.get("metrics"):
        throughput = ["throughput"] if questions.work else []
        return ("instructions", "seconds", "elapsed_joules", *throughput, *figures)
    metrics = top.choices("metrics", [*METRICS, *figures], "metric")
    if "throughput" in metrics and not questions.work:
        raise BlockwattError('metrics: throughput needs work = "NAME", one of the [figures]')
    return metrics
