"""Polls a phone, and gives what it did as rows of the activity CSV."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from blockwatt.analysis.phone.activity.csv_log import COLUMNS
from blockwatt.analysis.phone.activity.navitas import BRIGHTNESS_FULL, MALI_FULL
from blockwatt.analysis.phone.collect.adb import Adb, CpuTime, Unreachable
from blockwatt.base.errors import BlockwattError

#: Battery statistics take the phone a second or so to print, which shows in its CPU time.
_BATTERY_INTERVAL_S = 30

Row = list[Any]


class Collector:
    """Making one takes the first readings, and raises if there is no phone."""

    def __init__(self, adb: Adb, test: str, note: Callable[[str], None]) -> None:
        self._adb, self._test = adb, test
        # Each is said once, though every poll may find cause for it.
        self._note = cache(note)
        try:
            self._policies = adb.policies()
            self._mali = adb.find_mali()
            self._screen = adb.screen()
            self._battery = adb.battery_ms()
            self._booted_s, self._began_s = adb.uptime_s(), time.monotonic()
            self._cpu = adb.cpu_time()
        except Unreachable as error:
            raise BlockwattError(f"cannot reach a phone: {error}") from None
        self.seconds = self._battery_s = 0.0
        self._steps_listed: set[int] = set()
        for found, what in (
            (self._cpu.in_state, "CPU data: cpufreq's time_in_state cannot be read"),
            (self._mali, "GPU data: the Mali's counters need root, and a Mali-400 or 450"),
            (self._screen, "display data: the brightness cannot be read"),
            (self._battery, "radio data: the battery statistics cannot be read"),
        ):
            if not found:
                self._note(f"No {what}.")

    def rows(self, interval_s: float, duration_s: float | None) -> Iterator[list[Row]]:
        """The rows of each poll, until the time is up, Ctrl+C, or the phone is lost."""
        try:
            with suppress(KeyboardInterrupt):
                while duration_s is None or self.seconds < duration_s:
                    left = interval_s if duration_s is None else duration_s - self.seconds
                    time.sleep(min(interval_s, left))
                    yield from self._poll()
            yield list(self._radios())
        except Unreachable as error:
            self._note(
                f"The phone was lost after {self.seconds:.1f} s ({error}); the rest is kept."
            )

    def _poll(self) -> Iterator[list[Row]]:
        start, end = self.seconds, self._now()
        if end <= start:
            return
        cpu = self._adb.cpu_time()
        rows = list(self._cores(self._cpu, cpu, start, end))
        self._cpu, self.seconds = cpu, end
        yield rows
        if self._mali and (counts := self._adb.mali(self._mali)):
            loads = {"utilization": "gp_pp", "vertex": "gp", "pixel": "pp"}
            percent = {k: 100 * counts[n] / MALI_FULL for k, n in loads.items() if n in counts}
            yield [self._row("gpu", start, end, **percent)]
        if self._screen and (screen := self._adb.screen()):
            if screen[1] > BRIGHTNESS_FULL:
                self._note("This phone's brightness goes past 255; more is written as 100%.")
            brightness = 100 * screen[1] / BRIGHTNESS_FULL
            yield [self._row("display", start, end, state=screen[0], utilization=brightness)]
        # Sooner at first, so that a phone that is lost early still leaves some.
        if end - self._battery_s >= min(self._battery_s, _BATTERY_INTERVAL_S):
            yield list(self._radios())

    def _now(self) -> float:
        """By the phone's clock where it can be read, since the counters follow that one."""
        if self._booted_s is None:
            return time.monotonic() - self._began_s
        uptime_s = self._adb.uptime_s()
        if uptime_s is None or uptime_s - self._booted_s < self.seconds:
            raise Unreachable("it has restarted")
        return uptime_s - self._booted_s

    def _cores(self, before: CpuTime, after: CpuTime, start: float, end: float) -> Iterator[Row]:
        if not (before.load and after.load):
            self._note("No CPU data: /proc/stat, which tells busy from idle, cannot be read.")
            return
        for core, steps in sorted(after.in_state.items()):
            old = before.in_state.get(core, {})
            ticks = {khz: max(count - old.get(khz, count), 0) for khz, count in steps.items()}
            total, busy = sum(ticks.values()), self._busy(core, before, after)
            cluster = self._cluster(core, after)
            # Every step once, since the newest profiles leave the frequencies to the kernel.
            is_first = cluster not in self._steps_listed
            self._steps_listed.add(cluster)
            for khz, count in ticks.items():
                if count or is_first:
                    percent = 100 * busy * count / (total or 1)
                    figures = {"frequency_mhz": khz / 1000, "cluster": cluster}
                    yield self._row("cpu", start, end, utilization=percent, **figures)

    def _busy(self, core: int, before: CpuTime, after: CpuTime) -> float:
        # A core that is offline is not listed.
        if core not in before.load or core not in after.load:
            return 0
        busy, total = (
            new - old for new, old in zip(after.load[core], before.load[core], strict=True)
        )
        return min(max(busy / total, 0), 1) if total > 0 else 0

    def _cluster(self, core: int, cpu: CpuTime) -> int:
        if core not in self._policies:
            alike = (
                c for c, steps in cpu.in_state.items() if steps.keys() == cpu.in_state[core].keys()
            )
            first = min(alike)
            self._policies[core] = self._policies.get(first, first)
        return sorted(set(self._policies.values())).index(self._policies[core])

    def _radios(self) -> Iterator[Row]:
        start, end, before = self._battery_s, self.seconds, self._battery
        if not before or end <= start or not (after := self._adb.battery_ms()):
            return
        self._battery_s, self._battery = end, after
        # A controller is listed only once it has been active.
        spent = {key: ms - before.get(key, 0) for key, ms in after.items()}
        on_battery = spent.pop(("battery", "on"), 0)
        if on_battery <= 0:
            self._note(
                "Android keeps no statistics of its radios while it charges, so they have no data. "
                "Use adb over Wi-Fi, or run `adb shell dumpsys battery unplug` first."
            )
            return
        for (component, state), ms in spent.items():
            if ms >= 0:
                yield self._row(
                    component, start, end, state=state, utilization=ms / (end - start) / 10
                )

    def _row(self, component: str, start_s: float, end_s: float, **others: float | str) -> Row:
        row = {"test": self._test, "component": component, "start_s": start_s, "end_s": end_s}
        row |= others
        for name in others.keys() & {"utilization", "vertex", "pixel"}:
            row[name] = min(float(others[name]), 100.0)
        cells = (row.get(name, "") for name in COLUMNS)
        return [round(cell, 6) if isinstance(cell, float) else cell for cell in cells]
