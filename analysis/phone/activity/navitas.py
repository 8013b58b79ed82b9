"""The logs.json of the Navitas Framework, as activity."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, starmap
from operator import itemgetter
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from blockwatt.analysis.phone.activity.intervals import Activity, Rows, combined, joined, make_rows
from blockwatt.analysis.phone.activity.repeats import REPEATED
from blockwatt.base.errors import BlockwattError, about
from blockwatt.base.quantities import Quantity
from blockwatt.base.text import fold

#: Of cpufreq's time_in_state.
TICK_S = 0.01
#: What Mali's counters and Android's brightness read when full.
MALI_FULL, BRIGHTNESS_FULL = 256, 255
_FIGURE = Quantity("1", 0, 1e15)
_COMPONENTS = ("cpu", "gpu", "wifi", "bluetooth")
#: Seconds, the polling period or 0, and the value.
_Reading = tuple[float, float, float]

_NOTES = {
    "cpu": "Navitas logs each core's time at a frequency, busy or idle, so its CPU charge is an "
    "upper bound. Time that threads share is counted once.",
    "clock": "A Navitas log's CPU counters run far ahead of its timestamps. Unless those are in "
    "milliseconds, the durations and the GPU and display charge are wrong.",
    "reported": "Wi-Fi and Bluetooth charge in a Navitas log is Android's own estimate.",
}


class _Snapshot(NamedTuple):
    seconds: float
    thread: tuple[str, str]
    is_entry: bool
    #: By core and kHz.
    ticks: dict[tuple[int, float], float]
    brightness: float


class NavitasLog:
    def __init__(self, text: str, origin: str) -> None:
        try:
            document = json.loads(text, object_pairs_hook=lambda p: {k.lower(): v for k, v in p})
        except json.JSONDecodeError as error:
            raise BlockwattError(f"{origin}, line {error.lineno}: not JSON: {error.msg}") from None
        except (ValueError, RecursionError):
            raise BlockwattError(f"{origin} is not a Navitas log: it is too deep or long") from None
        self.origin = origin
        self._notes: list[str] = []
        with about(origin):
            self._launches = list(starmap(_Launch, enumerate(_field(document, "tests", list), 1)))

    @staticmethod
    def join_repeats(logs: Sequence["NavitasLog"]) -> None:
        """Records bear the phone's time, so launches that have one in common are the same."""
        by_name: dict[str, list[_Launch]] = {}
        for log in logs:
            for launch in log._launches:
                namesakes = by_name.setdefault(launch.name.casefold(), [])
                same = [other for other in namesakes if other.keys() & launch.keys()]
                if same:
                    log._notes.append(REPEATED.format(origin=log.origin))
                    for other in (*same[1:], launch):
                        other.move_to(same[0])
                namesakes.append(launch)

    def activity(self, cluster_of_core: Callable[[int], int]) -> Activity:
        log = combined([launch.activity(cluster_of_core) for launch in self._launches])
        return log._replace(notes=self._notes + log.notes)


class _Launch:
    """One execution of a test."""

    def __init__(self, number: int, test: Any) -> None:
        with about(f"test {number}"):
            self.name = " ".join(_field(test, "testName", str).split())
            logs = {} if test.get("logs") is None else _field(test, "logs", dict)
            given = {name: _field(logs, name, list) for name in _COMPONENTS if logs.get(name)}
        self._notes: list[str] = []
        self._records: dict[str, list[Any]] = {name: [] for name in _COMPONENTS}
        for component, records in given.items():
            read = _snapshot if component == "cpu" else _reading
            for place, record in enumerate(records, 1):
                with about(f"test {self.name[:60]!r}, {component} record {place}"):
                    self._records[component].append(read(record, component))

    def keys(self) -> Counter[str]:
        return Counter(repr((name, one)) for name, some in self._records.items() for one in some)

    def move_to(self, target: "_Launch") -> None:
        held = target.keys()
        for component, records in self._records.items():
            for record in records:
                key = repr((component, record))
                held[key] -= 1
                if held[key] < 0:
                    target._records[component].append(record)
            records.clear()

    def activity(self, cluster_of_core: Callable[[int], int]) -> Activity:
        records = {name: sorted(some, key=itemgetter(0)) for name, some in self._records.items()}
        parts = [*self._cpu(records["cpu"], cluster_of_core), *self._gpu(records["gpu"])]
        for component in ("wifi", "bluetooth"):
            parts += self._reported(component, records[component])
        rows = joined(parts)
        # From 0, like a run and a CSV of the same test.
        first = rows.start_s.min(initial=np.inf)
        if 1e9 < first * 1000 < 1e10:
            raise BlockwattError(
                f"the Navitas test {self.name!r} has timestamps that look like seconds since 1970; "
                "multiply them by 1,000, or count them from 0 if they are milliseconds"
            )
        rows = rows._replace(start_s=rows.start_s - first, end_s=rows.end_s - first)
        return Activity([self.name], rows, self._notes)

    def _cpu(self, snapshots: list[_Snapshot], cluster_of: Callable[[int], int]) -> Iterator[Rows]:
        paired = _paired(snapshots)
        if lone := len(snapshots) - len(paired):
            self._notes.append(f"{self.name}: {lone:,} CPU records have no partner and are unused.")
        # The counters are the whole phone's, so only the outermost pair of all threads counts.
        depth, outermost = 0, []
        for snapshot in paired:
            if not depth:
                entry = snapshot
            depth += 1 if snapshot.is_entry else -1
            if not depth:
                outermost.append((entry, snapshot))
        for entry, exit in outermost:
            yield self._between(entry, exit, cluster_of)
        if outermost:
            self._notes.append(_NOTES["cpu"])
        # Navitas writes 0 where it has not read the brightness.
        if len(snapshots) > 1 and any(snapshot.brightness for snapshot in snapshots):
            times = [snapshot.seconds for snapshot in snapshots]
            levels = [min(100 * s.brightness / BRIGHTNESS_FULL, 100) for s in snapshots[:-1]]
            yield make_rows(0, "display", times[:-1], times[1:], utilization=levels)

    def _between(self, entry: _Snapshot, exit: _Snapshot, cluster_of: Callable[[int], int]) -> Rows:
        keys = [key for key in exit.ticks if key in entry.ticks]
        spent = np.array([max(exit.ticks[key] - entry.ticks[key], 0) * TICK_S for key in keys])
        elapsed, longest = exit.seconds - entry.seconds, spent.max(initial=0)
        if longest > 10 * (elapsed + TICK_S):
            self._notes.append(_NOTES["clock"])
        # A tick may fall inside a method that is shorter than it.
        seconds = max(elapsed, longest)
        return make_rows(
            0,
            "cpu",
            entry.seconds,
            entry.seconds + seconds,
            cluster=[cluster_of(core) for core, _ in keys],
            frequency_mhz=[khz / 1000 for _, khz in keys],
            utilization=100 * spent / (seconds or 1),
        )

    def _gpu(self, readings: list[_Reading]) -> Iterator[Rows]:
        """A reading tells of the time since the one before."""
        if not readings:
            return
        times, periods, counters = zip(*readings, strict=True)
        period = periods[0] or median([b - a for a, b in pairwise(times)] or [0])
        if not period and len(times) == 1:
            self._notes.append(f"{self.name}: one GPU reading with no polling rate spans no time.")
            return
        percent = np.minimum(100 * np.array(counters) / MALI_FULL, 100)
        starts = (times[0] - period, *times[:-1])
        yield make_rows(0, "gpu", starts, times, utilization=percent)

    def _reported(self, component: str, readings: list[_Reading]) -> Iterator[Rows]:
        """Readings are mAh since the test began, so the last is the total."""
        if readings:
            times, periods, totals = zip(*readings, strict=True)
            rising = np.minimum.accumulate(totals[::-1])[::-1]
            starts = (times[0] - periods[0], *times[:-1])
            self._notes.append(_NOTES["reported"])
            yield make_rows(0, component, starts, times, mah=np.diff(rising, prepend=0))


def _paired(snapshots: list[_Snapshot]) -> list[_Snapshot]:
    """Without the exits that have no entry, and the entries of methods that never returned."""
    entered: dict[tuple[str, str], list[int]] = {}
    kept = []
    for index, snapshot in enumerate(snapshots):
        stack = entered.setdefault(snapshot.thread, [])
        if snapshot.is_entry:
            stack.append(index)
        elif stack:
            kept += [stack.pop(), index]
    return [snapshots[index] for index in sorted(kept)]


def _snapshot(record: Any, _component: str) -> _Snapshot:
    header = _field(record, "header", dict)
    body = {fold(_field(part, "component", str)): part for part in _field(record, "body", list)}
    cores = _field(_field(body, "cpuTimeInStates", dict), "details", list)
    return _Snapshot(
        _number(header, "timestamp") / 1000,
        (str(header.get("processid")), str(header.get("threadid"))),
        _field(header, "isEntry", bool),
        {
            (int(_number(core, "kernel")), _number(step, "frequency")): _number(step, "timestamp")
            for core in cores
            for step in _field(core, "details", list)
        },
        _number(body["brightness"], "details") if "brightness" in body else 0,
    )


def _reading(record: Any, component: str) -> _Reading:
    header, body = _field(record, "header", dict), _field(record, "body", dict)
    # Navitas writes -1 where it polled without pause.
    unpaced = header.get("frequency") in (None, -1)
    hertz = 0 if unpaced else _number(header, "frequency")
    value = _number(body, component if component in body and "common" not in body else "common")
    return _number(header, "timestamp") / 1000, 1 / hertz if hertz > 1e-6 else 0, value


def _field(parent: Any, key: str, kind: type) -> Any:
    value = parent.get(key.lower()) if isinstance(parent, dict) else None
    if not isinstance(value, kind):
        noun = {list: "a list", dict: "an object", str: "text", bool: "true or false"}[kind]
        raise BlockwattError(f'expected "{key}", {noun}, as in a Navitas log')
    return value


def _number(parent: Any, key: str) -> float:
    try:
        return _FIGURE.read(parent.get(key) if isinstance(parent, dict) else None)
    except BlockwattError:
        raise BlockwattError(f'expected "{key}", a number of 0 or more') from None
