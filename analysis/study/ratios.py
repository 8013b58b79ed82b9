"""From the results of cells to tables of ratios."""

from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from statistics import fmean, geometric_mean
from typing import NamedTuple, TypeVar

from blockwatt.analysis.study.job import Measure, Result
from blockwatt.analysis.study.metrics import METRICS, OF_SPANS, metric
from blockwatt.analysis.study.plan import Place, Study
from blockwatt.analysis.table.model import COUNT, TEXT, Field, Table, Unit, by_place

T = TypeVar("T")
#: A device and a model; either is "" where the study leaves it to the cells.
_Pricing = tuple[str, str]
#: By heading. None stands for a cell that failed, or has no such value.
_Columns = dict[str, list[float | None]]
_MOST_NOTES = 12
MISSING = "-"


class Ratio(NamedTuple):
    """One column over another, row by row."""

    over: str
    under: str
    values: list[float | None]

    @property
    def mean(self) -> float | None:
        known = [value for value in self.values if value is not None]
        return fmean(known) if known else None

    @property
    def geometric_mean(self) -> float | None:
        known = [value for value in self.values if value is not None]
        return geometric_mean(known) if known and min(known) > 0 else None


class Grid(NamedTuple):
    """One metric at one pricing."""

    title: str
    metric: Field
    rows: list[str]
    columns: _Columns
    ratios: list[Ratio]
    #: Whether its figures are in other tables too, so that only its ratios are news.
    derived: bool = False
    #: Only a metric's first table is, since other devices and models look much the same.
    plotted: bool = False

    def table(self) -> Table:
        """With the means of its ratios, in rows whose other cells are ""."""
        columns = {} if self.derived and len(self.columns) > 3 else self.columns
        shown = [(name or self.metric.title.lower(), self.metric.unit.show) for name in columns]
        shown += [(f"{ratio.over} / {ratio.under}", _ratio_text) for ratio in self.ratios]
        values = (*columns.values(), *(ratio.values for ratio in self.ratios))
        rows = list(zip(self.rows, *values, strict=True))
        if self.ratios and len(rows) > 1:
            blank = [""] * len(columns)
            rows.append(("mean", *blank, *(ratio.mean for ratio in self.ratios)))
            rows.append(("geometric mean", *blank, *(r.geometric_mean for r in self.ratios)))
        figures = (_figure(place, *each) for place, each in enumerate(shown, 1))
        return Table([*by_place([""], TEXT), *figures], rows)


def _figure(place: int, name: str, show: Callable[[float], str]) -> Field:
    unit = Unit("DOUBLE", lambda value: "" if value == "" else show(value))
    return Field(name, unit, name, of=itemgetter(place), missing=MISSING)


def _ratio_text(value: float) -> str:
    return f"{value:.2f}" if value == 0 or abs(value) >= 0.1 else f"{value:.2g}"


class Outcome:
    """Tries are averaged, and a place with a failed try has no value."""

    def __init__(self, study: Study, results: Sequence[Result]) -> None:
        self.study = study
        self._results = {cell.place: r for cell, r in zip(study.cells, results, strict=True)}
        self.failures = {place: r.error for place, r in self._results.items() if r.error}
        self._rows = _distinct(place.row for place in self._results)
        self._variants = _distinct(place.variant for place in self._results)
        spoiled = {(place.row, place.variant) for place in self.failures}
        self._tries: dict[tuple[str, str, _Pricing], list[dict[str, float]]] = {}
        for place, result in self._results.items():
            for measure in result.measures:
                if (place.row, place.variant) not in spoiled:
                    key = place.row, place.variant, self._pricing(measure)
                    self._tries.setdefault(key, []).append(measure.values)
        self._pricings = _distinct(pricing for _, _, pricing in self._tries)

    def _pricing(self, measure: Measure) -> _Pricing:
        questions = self.study.questions
        # A variant's --set edits the device, which must still meet its baseline.
        device = measure.given_device if questions.devices else ""
        return device, measure.model if questions.models else ""

    def _value(self, row: str, variant: str, pricing: _Pricing, name: str) -> float | None:
        tries = self._tries.get((row, variant, pricing), [])
        known = tries and all(name in values for values in tries)
        return fmean(values[name] for values in tries) if known else None

    def grids(self) -> list[Grid]:
        return [grid for name in self.study.metrics for grid in self._grids_of(name)]

    def _grids_of(self, name: str) -> list[Grid]:
        shown = metric(name)
        figures = {
            pricing: {
                variant: [self._value(row, variant, pricing, name) for row in self._rows]
                for variant in self._variants
            }
            for pricing in self._pricings
        }
        figures = {pricing: columns for pricing, columns in figures.items() if _has_values(columns)}
        if not figures:
            return []
        # Such as counts, which no device changes.
        if name not in METRICS or shown.unit is COUNT:
            figures = {("", ""): _merged(list(figures.values()))}
        pairs = self.study.baselines.items()
        grids = [
            Grid(_title(shown, *pricing), shown, self._rows, columns, _ratios(columns, pairs))
            for pricing, columns in figures.items()
        ]
        values = [value for column in grids[0].columns.values() for value in column]
        grids[0] = grids[0]._replace(plotted=len(values) > 1 and any(values))
        for model in _distinct(model for _, model in figures):
            by_device = {device: columns for (device, m), columns in figures.items() if m == model}
            if len(by_device) > 1:
                grids.append(self._across_devices(shown, model, by_device))
        return grids

    def _across_devices(self, shown: Field, model: str, figures: dict[str, _Columns]) -> Grid:
        """Each device over the first."""
        places = [(at, variant) for at in range(len(self._rows)) for variant in self._variants]
        rows = [", ".join(filter(None, (self._rows[at], variant))) for at, variant in places]
        columns = {name: [own[v][at] for at, v in places] for name, own in figures.items()}
        first, *others = figures
        ratios = _ratios(columns, [(device, first) for device in others])
        return Grid(_title(shown, "each device", model), shown, rows, columns, ratios, True)

    def records(self) -> Table:
        """A row for each cell, device and model, or one for a failed cell."""
        questions, first = self.study.questions, next(iter(self._results))
        names = [*METRICS, *(name for name, _ in questions.figures)]
        columns = ["workload", "variant", *(name for name, _ in first.parameters), "try"]
        columns += ["device", "model", *names, *(f"{name}_ratio" for name in self.study.metrics)]
        values = {
            (place, self._pricing(measure)): measure.values
            for place, result in self._results.items()
            for measure in result.measures
            if not result.error
        }
        rows = []
        for cell in self.study.cells:
            place, result = cell.place, self._results[cell.place]
            where = [place.workload, place.variant, *(v for _, v in place.parameters)]
            baseline = None if result.error else self.study.baselines.get(place.variant)
            other = place._replace(variant=baseline or "")
            for measure in result.measures or [Measure("", "", {})]:
                device, model, found, _ = measure
                under = values.get((other, self._pricing(measure)), {}) if baseline else {}
                ratios = [_ratio(found.get(name), under.get(name)) for name in self.study.metrics]
                figures = [*map(found.get, names), *ratios]
                last = [result.error or None, str(cell.folder)]
                rows.append([*where, place.attempt or 1, device, model, *figures, *last])
        totals = {"cells": len(self.study.cells), "failed": len(self.failures)}
        fields = by_place([*columns, "error", "cell"])
        return Table(fields, rows, totals, [*self.problems(), *self.notes()])

    def problems(self) -> list[str]:
        failed = [f"{place.label} failed: {error}" for place, error in self.failures.items()]
        return [*failed, *self._disagreements()]

    def _disagreements(self) -> list[str]:
        """Where variants printed different answers."""
        answers: dict[Place, dict[tuple[str, ...], str]] = {}
        for place, result in self._results.items():
            if not result.error:
                given = answers.setdefault(place._replace(variant=""), {})
                given.setdefault(tuple(result.answer), place.variant)
        return [
            f"The answers differ in {place.label}: "
            + ", but ".join(f"{who} printed {' '.join(a)[:60]!r}" for a, who in given.items())
            for place, given in answers.items()
            if len(given) > 1
        ]

    def notes(self) -> list[str]:
        found = []
        if tries := max(place.attempt or 0 for place in self._results):
            found.append(f"Each figure is the mean of {tries} tries.")
        measures = [measure for result in self._results.values() for measure in result.measures]
        pricings = {(measure.device, measure.model) for measure in measures}
        edited = any(measure.given_device not in ("", measure.device) for measure in measures)
        if edited or len(pricings) > len(self._pricings) or self._pricings[:1] == [("", "")]:
            listed = "; ".join(f"{device}, {model} model" for device, model in sorted(pricings))
            found.append(f"Priced for {listed}.")
        for name in self.study.metrics:
            if self._tries and not self._grids_of(name):
                hint = " (--no-calls needs --pauses)" if name in OF_SPANS else ""
                found.append(f"No cell has {name}, which is of Dalvik, ART and HotSpot{hint}.")
        # Notes that differ only in their figures are shown once.
        kinds: dict[str, list[tuple[Place, str]]] = {}
        for place, result in self._results.items():
            for note in result.notes:
                kinds.setdefault("".join(filter(str.isalpha, note))[:40], []).append((place, note))
        for alike in list(kinds.values())[:_MOST_NOTES]:
            (place, note), cells = alike[0], len({place for place, _ in alike})
            everywhere = sum(note == other for _, other in alike) == len(self._results)
            more = f" (and the like in {cells - 1} more)" if cells > 1 else ""
            found.append(note if everywhere else f"{place.label}{more}: {note}")
        if len(kinds) > _MOST_NOTES:
            found.append("There are more notes in each cell's run.")
        return found


def _distinct(values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))


def _has_values(columns: _Columns) -> bool:
    return any(value is not None for column in columns.values() for value in column)


def _merged(tables: list[_Columns]) -> _Columns:
    """In each cell, the first value that any of them has."""

    def first(*values: float | None) -> float | None:
        return next((value for value in values if value is not None), None)

    return {name: list(map(first, *(table[name] for table in tables))) for name in tables[0]}


def _title(shown: Field, device: str, model: str) -> str:
    return shown.title + (f" on {device}" if device else "") + (f", {model} model" if model else "")


def _ratio(over: float | None, under: float | None) -> float | None:
    return over / under if over is not None and under else None


def _ratios(columns: _Columns, pairs: Iterable[tuple[str, str]]) -> list[Ratio]:
    return [
        Ratio(over, under, list(map(_ratio, columns[over], columns[under])))
        for over, under in pairs
        if over in columns and under in columns
    ]
