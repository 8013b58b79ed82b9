"""What a power profile's keys mean, in each of its four forms. Currents are in mA."""

import os
import re
from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.phone.currents.profile_file import Entries, read_entries
from blockwatt.base import files
from blockwatt.base.arrays import Floats
from blockwatt.base.text import listed

#: A profile does not say what its currents were measured at.
NOMINAL_VOLTAGE_V = 3.8
#: What Android's own profile has for a current, until a vendor measures it.
_PLACEHOLDER = 0.1
_MAX_CLUSTERS = 64

#: By component and state, the keys to try in turn. Keys joined by a space are averaged.
STATES: dict[str, dict[str, tuple[str, ...]]] = {
    "display": {
        "on": ("screen.on", "screen.on.display0"),
        "ambient": ("ambient.on", "ambient.on.display0", "ambient"),
    },
    "wifi": {
        "active": ("wifi.active", "wifi.controller.rx wifi.controller.tx"),
        "on": ("wifi.on", "wifi.controller.idle"),
        "idle": ("wifi.controller.idle", "wifi.on"),
        "scan": ("wifi.scan",),
        "rx": ("wifi.controller.rx", "wifi.active"),
        "tx": ("wifi.controller.tx", "wifi.active"),
    },
    "bluetooth": {
        "active": ("bluetooth.active", "bluetooth.controller.rx bluetooth.controller.tx"),
        "on": ("bluetooth.on", "bluetooth.controller.idle"),
        "idle": ("bluetooth.controller.idle", "bluetooth.on"),
        "rx": ("bluetooth.controller.rx", "bluetooth.active"),
        "tx": ("bluetooth.controller.tx", "bluetooth.active"),
    },
    "radio": {
        "active": (
            "radio.active",
            "modem.controller.rx modem.controller.tx",
            "modem.receive modem.transmit",
        ),
        "on": ("radio.on", "modem.controller.sleep", "modem.sleep"),
        "idle": ("modem.controller.idle", "modem.idle", "radio.on"),
        "scan": ("radio.scanning",),
        "rx": ("modem.controller.rx", "modem.receive", "radio.active"),
        "tx": ("modem.controller.tx", "modem.transmit", "radio.active"),
    },
}
SCREEN_FULL = ("screen.full", "screen.full.display0")


class Curve(NamedTuple):
    """Current by frequency, in the file's order. Form 4 may leave the frequencies out."""

    mhz: tuple[float, ...]
    ma: tuple[float, ...]

    def at(self, mhz: Floats) -> Floats:
        """Linear between the steps and level beyond them. NaN asks for the top step."""
        if not self.ma:
            return np.full(len(mhz), np.nan)
        if not self.mhz:
            return np.where(np.isnan(mhz), max(self.ma), np.nan)
        speeds, currents = zip(*sorted(zip(self.mhz, self.ma, strict=True)), strict=True)
        return np.asarray(np.interp(np.nan_to_num(mhz, nan=speeds[-1]), speeds, currents))


class Cluster(NamedTuple):
    #: Its first core's number, by which Linux names its frequency policy.
    first_core: int
    #: Of one busy core.
    curve: Curve
    #: Paid once while any of its cores runs.
    overhead_ma: float = 0.0


class PowerProfile:
    def __init__(self, entries: Entries, origin: str) -> None:
        self.origin = origin
        self._values = entries.values
        self.notes = list(entries.notes)
        self.form = self._form()
        self.clusters = self._clusters()
        #: Paid once while any core runs.
        self.running_ma = self._first("cpu.active") if self.form >= 3 else 0.0
        self.awake_ma = sum(map(self._first, ("cpu.suspend", "cpu.idle", "cpu.awake"))) or None
        self.capacity_mah = self.current("battery.capacity")
        self.gpu = self._gpu()
        self.notes += [*self._placeholders(), *self._missing()]

    def current(self, *choices: str) -> float | None:
        """Of the first choice that is there. Vendors write 0 for what they have not measured."""
        for choice in choices:
            currents = [fmean(self._values.get(key) or [0]) for key in choice.split()]
            if all(currents):
                return fmean(currents)
        return None

    def cluster_of_core(self, core: int) -> int:
        return max(sum(cluster.first_core <= core for cluster in self.clusters) - 1, 0)

    def set_speeds(self, cluster: int, mhz: tuple[float, ...]) -> None:
        old = self.clusters[cluster]
        self.clusters[cluster] = old._replace(curve=old.curve._replace(mhz=mhz))

    def _first(self, key: str) -> float:
        return (self._values.get(key) or (0.0,))[0]

    def _numbered(self, prefix: str) -> list[int]:
        pattern = re.compile(re.escape(prefix) + r"(0|[1-9][0-9]{0,2})")
        found = (int(match[1]) for key in self._values if (match := pattern.fullmatch(key)))
        return sorted(number for number in found if number < _MAX_CLUSTERS)

    def _form(self) -> int:
        """0 where there is no table for the CPU."""
        for form, prefix in (
            (4, "cpu.scaling_step_power.policy"),
            (3, "cpu.core_power.cluster"),
            (2, "cpu.active.cluster"),
        ):
            if self._numbered(prefix):
                return form
        return int("cpu.active" in self._values and "cpu.speeds" in self._values)

    def _clusters(self) -> list[Cluster]:
        if self.form < 2:
            return [Cluster(0, self._curve("cpu.speeds", "cpu.active"))] if self.form else []
        if self.form == 4:
            return list(self._policies())
        speeds, currents = {
            2: ("cpu.speeds.cluster", "cpu.active.cluster"),
            3: ("cpu.core_speeds.cluster", "cpu.core_power.cluster"),
        }[self.form]
        count = max(self._numbered(speeds) + self._numbered(currents)) + 1
        cores = self._values.get("cpu.clusters.cores", ())
        if len(cores) != count and (cores or count > 1):
            self.notes.append(
                f"The profile has tables for {count} clusters, but cpu.clusters.cores lists "
                f"{len(cores)}."
            )
        return [
            Cluster(
                int(sum(cores[:n])) + max(n - len(cores), 0),
                self._curve(f"{speeds}{n}", f"{currents}{n}"),
                self._first(f"cpu.cluster_power.cluster{n}"),
            )
            for n in range(count)
        ]

    def _policies(self) -> Iterator[Cluster]:
        for n, policy in enumerate(self._numbered("cpu.scaling_step_power.policy")):
            speeds, currents = f"cpu.core_speeds.cluster{n}", "cpu.scaling_step_power.policy"
            curve = self._curve(speeds, f"{currents}{policy}", needs_speeds=False)
            yield Cluster(policy, curve, self._first(f"cpu.scaling_policy_power.policy{policy}"))

    def _curve(self, speeds_key: str, currents_key: str, *, needs_speeds: bool = True) -> Curve:
        khz, ma = self._values.get(speeds_key, ()), self._values.get(currents_key, ())
        if not any(ma):
            self.notes.append(f"The profile has no currents in {currents_key}.")
            return Curve((), ())
        if not khz:
            if needs_speeds:
                self.notes.append(f"The profile has no {speeds_key}.")
            return Curve((), ma)
        if len(khz) != len(ma):
            remedy = (
                "the last current serves the rest" if len(ma) < len(khz) else "the rest are unused"
            )
            self.notes.append(
                f"{speeds_key} has {len(khz)} speeds but {currents_key} has {len(ma)} currents; "
                f"{remedy}, as on Android."
            )
        # The format says kHz, but vendors also write MHz, above all for a GPU.
        per_mhz = 1 if max(khz) < 10_000 else 1000
        return Curve(tuple(speed / per_mhz for speed in khz), (ma + ma[-1:] * len(khz))[: len(khz)])

    def _gpu(self) -> Curve | None:
        if not (any(self._values.get("gpu.active", ())) and self._values.get("gpu.speeds")):
            return None
        return self._curve("gpu.speeds", "gpu.active")

    def _placeholders(self) -> Iterator[str]:
        keys = [
            key
            for key, values in self._values.items()
            if values and (set(values) == {_PLACEHOLDER} or values == (0.2, _PLACEHOLDER))
        ]
        if len(keys) > 2 and self.capacity_mah == 1000:
            keys.append("battery.capacity")
        if keys:
            yield (
                f"These are Android's placeholder values, not measurements: {listed(keys)}. "
                f"Figures that rest on them mean nothing; use the phone's own profile."
            )

    def _missing(self) -> Iterator[str]:
        wanted = [("battery.capacity",), STATES["display"]["on"], SCREEN_FULL]
        wanted += [STATES[c][s] for c in ("wifi", "bluetooth", "radio") for s in ("on", "active")]
        keys = [] if self.form else ["cpu.speeds", "cpu.active"]
        keys += [] if self.awake_ma else ["cpu.idle"]
        if self.form in (1, 2) and not self.current("cpu.awake", "cpu.suspend"):
            keys.append("cpu.awake")
        if self.form >= 3:
            wanted += [("cpu.active",), ("cpu.suspend", "cpu.awake")]
            keys += [
                f"cpu.cluster_power.cluster{n}"
                if self.form == 3
                else f"cpu.scaling_policy_power.policy{cluster.first_core}"
                for n, cluster in enumerate(self.clusters)
                if not cluster.overhead_ma
            ]
        keys += [choices[0] for choices in wanted if self.current(*choices) is None]
        if keys:
            yield f"Missing from the profile, or 0 there: {listed(keys)}."


def load_profile(path: str | os.PathLike[str]) -> PowerProfile:
    return PowerProfile(read_entries(path), files.shown(path))
