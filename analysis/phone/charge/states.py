"""The charge of the display and the radios, which the profile gives by state."""

import numpy as np

from blockwatt.analysis.phone.activity.components import STATE_NAMES
from blockwatt.analysis.phone.activity.intervals import Rows
from blockwatt.analysis.phone.charge.draws import Draws, drawn
from blockwatt.analysis.phone.currents.fitted import Model
from blockwatt.analysis.phone.currents.power_profile import SCREEN_FULL, STATES, PowerProfile
from blockwatt.base.arrays import Floats


def radio_draws(component: str, rows: Rows, profile: PowerProfile, notes: list[str]) -> Draws:
    """Utilization is the share of the interval that was spent in the state."""
    ma = np.full(len(rows.state), np.nan)
    for code in np.unique(rows.state[np.isnan(rows.mah)]).tolist():
        state = STATE_NAMES[code] or "active"
        ma[rows.state == code] = _current(component, state, profile, notes)
    return drawn(rows, ma * np.nan_to_num(rows.utilization, nan=100) / 100)


def display_draws(
    rows: Rows, profile: PowerProfile, model: Model | None, voltage_v: float, notes: list[str]
) -> Draws:
    ma = np.zeros(len(rows.state))
    if (dim := rows.is_in("ambient")).any():
        ma[dim] = _current("display", "ambient", profile, notes)
    if (lit := ~rows.is_in("ambient", "off")).any():
        brightness = rows.utilization[lit]
        if model:
            notes.append(f"The display is priced by the model of {model.origin}.")
            ma[lit] = model.watts(rows.frequency_mhz[lit], brightness) * 1000 / voltage_v
        else:
            ma[lit] = _lit(brightness, profile, notes)
    return drawn(rows, ma)


def _lit(brightness: Floats, profile: PowerProfile, notes: list[str]) -> Floats:
    on, full = _current("display", "on", profile, notes), profile.current(*SCREEN_FULL)
    if full is None and not np.isnan(on):
        notes.append("Brightness costs nothing here: the profile has no screen.full.")
    return on + (full or 0) * brightness / 100


def _current(component: str, state: str, profile: PowerProfile, notes: list[str]) -> float:
    if state == "off":
        return 0
    choices = STATES[component][state]
    current = profile.current(*choices)
    if current is None:
        notes.append(
            f"The time that {component} was {state!r} is left out: the profile has no {choices[0]}."
        )
    return np.nan if current is None else current
