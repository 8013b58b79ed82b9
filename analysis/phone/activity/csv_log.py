"""Activity as CSV. docs/power.md describes the columns."""

import re
from difflib import get_close_matches

import numpy as np

from blockwatt.analysis.phone.activity.components import LOGGED, STATE_NAMES
from blockwatt.analysis.phone.activity.intervals import ANY_CLUSTER, Activity, Rows
from blockwatt.analysis.phone.currents.power_profile import STATES
from blockwatt.base.arrays import Array
from blockwatt.base.csv import Column, Sheet, squeezed
from blockwatt.base.text import listed

COLUMNS = {
    "test": Column(required=True, text=True, aliases=("test_name",)),
    "component": Column(required=True, text=True),
    "start_s": Column(required=True, unit="s", aliases=("start_seconds",)),
    "end_s": Column(required=True, unit="s", aliases=("end_seconds",)),
    "frequency_mhz": Column(unit="MHz", aliases=("freq_mhz", "mhz")),
    "utilization": Column(required=True, unit="%", aliases=("utilisation",)),
    "cluster": Column(text=True),
    "state": Column(text=True),
    "vertex": Column(unit="%"),
    "pixel": Column(unit="%"),
}
MAX_MHZ = 20_000
#: Enough for seconds since 1970.
_LATEST_S = 1e10
_SYNONYMS = {
    **{"screen": "display", "wlan": "wifi", "bt": "bluetooth", "modem": "radio"},
    **{"cellular": "radio", "scanning": "scan", "receive": "rx", "transmit": "tx"},
}
_CLUSTER = re.compile(r"(?:cluster|policy)? ?([0-9]{1,2})(?:[.,]0+)?")


def parse_activity(text: str, origin: str) -> Activity:
    sheet = Sheet(text, origin, COLUMNS)
    tests = sheet.labels("test")
    if "" in tests.names:
        sheet.refuse(tests.codes == tests.names.index(""), "test", "every row needs one")
    component = _choices(sheet, "component", LOGGED)
    rows = Rows(
        tests.codes,
        component,
        _states(sheet, component),
        _clusters(sheet),
        *map(sheet.numbers, Rows._fields[4:]),
    )
    _check(sheet, rows)
    notes = [] if len(sheet) else [f"{origin} has a header but no rows."]
    if others := sheet.other_columns:
        notes.append(f"{origin}: these columns are not used: {listed(others)}.")
    if 0 < np.nanmax(rows.utilization, initial=0) <= 1:
        notes.append(f"{origin}: no utilization is above 1. They are read as percent, not shares.")
    # 0 is what a log has where the frequency could not be read.
    mhz = np.where(rows.frequency_mhz == 0, np.nan, rows.frequency_mhz)
    return Activity(tests.names, rows._replace(frequency_mhz=mhz), notes)


def _choices(sheet: Sheet, name: str, choices: tuple[str, ...]) -> Array:
    labels = sheet.labels(name)
    places = []
    for code, label in enumerate(map(squeezed, labels.names)):
        choice = _SYNONYMS.get(label, label)
        if choice not in choices:
            close = get_close_matches(choice[:40], choices, n=1)
            cause = f"did you mean {close[0]}?" if close else f"use {_some(choices)}"
            sheet.refuse(labels.codes == code, name, cause)
        places.append(choices.index(choice))
    return np.array(places, np.intp)[labels.codes]


def _states(sheet: Sheet, component: Array) -> Array:
    states = _choices(sheet, "state", STATE_NAMES)
    for place, name in enumerate(LOGGED):
        allowed = dict.fromkeys(["", "off", "on", "active", *STATES.get(name, ["idle"])])
        known = np.array([state in allowed for state in STATE_NAMES])
        cause = f"the states of {name} are {_some(tuple(allowed))}"
        sheet.refuse((component == place) & ~known[states], "state", cause)
    return states


def _clusters(sheet: Sheet) -> Array:
    labels = sheet.labels("cluster")
    numbers = []
    for code, label in enumerate(labels.names):
        match = _CLUSTER.fullmatch(label.lower())
        if not match and squeezed(label) not in ("", "na", "nan", "null", "none"):
            sheet.refuse(labels.codes == code, "cluster", "expected its number, counted from 0")
        numbers.append(int(match[1]) if match else ANY_CLUSTER)
    return np.array(numbers, np.intp)[labels.codes]


def _check(sheet: Sheet, rows: Rows) -> None:
    for name, seconds in (("start_s", rows.start_s), ("end_s", rows.end_s)):
        sheet.refuse(~(abs(seconds) <= _LATEST_S), name, "expected a time in seconds")
    sheet.refuse(rows.end_s < rows.start_s, "end_s", "it is before start_s")
    mhz = rows.frequency_mhz
    sheet.refuse((mhz < 0) | (mhz > MAX_MHZ), "frequency_mhz", "expected MHz, not kHz or Hz")
    for name in ("utilization", "vertex", "pixel"):
        percent = sheet.numbers(name)
        sheet.refuse((percent < 0) | (percent > 100), name, "expected 0 to 100")
    is_level = np.isin(rows.component, [LOGGED.index(name) for name in ("cpu", "gpu", "display")])
    lacking = is_level & ~rows.is_in("off", "idle", "ambient") & np.isnan(rows.utilization)
    sheet.refuse(lacking, "utilization", "the CPU, GPU and display need one, from 0 to 100")


def _some(names: tuple[str, ...]) -> str:
    return ", ".join(filter(None, names))
