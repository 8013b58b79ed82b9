"""A phone at the other end of `adb`, and what its shell says of its components."""

import re
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from blockwatt.base.errors import BlockwattError
from blockwatt.base.files import shown

_TIMEOUT_S = 20
#: Old versions of adb pass on no exit status, so a whole answer is known by its last line.
_END = "blockwatt-end"
_CPUS = "/sys/devices/system/cpu/cpu[0-9]*/cpufreq"
_MALI = "grep -H . /sys/kernel/debug/mali*/utilization_*"
#: As `adb root`, then as the two kinds of su.
_MALI_COMMANDS = (_MALI, f"su -c '{_MALI}'", f"su 0 sh -c '{_MALI}'")
_COUNT = r"([0-9]{1,18})"


class Unreachable(BlockwattError):
    """The phone did not answer."""


class CpuTime(NamedTuple):
    """Ticks since the phone started."""

    #: By core and kHz, busy or idle.
    in_state: dict[int, dict[int, int]]
    #: By core: busy, and in all.
    load: dict[int, tuple[int, int]]


class Adb:
    def __init__(self, program: str, serial: str | None) -> None:
        self._command = [program, *(["-s", serial] if serial else []), "shell"]

    def shell(self, command: str) -> str:
        try:
            done = subprocess.run(
                [*self._command, f"{command}; echo; echo {_END}"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TIMEOUT_S,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise Unreachable(f"no answer in {_TIMEOUT_S} s") from None
        except OSError as error:
            raise BlockwattError(
                f"cannot run {shown(self._command[0])}: {error.strerror}; install it, or give --adb"
            ) from None
        answer, ended, _ = done.stdout.decode(errors="replace").replace("\r", "").rpartition(_END)
        if not ended:
            lines = done.stderr.decode(errors="replace").splitlines()
            said = (line.strip()[:200] for line in lines if line.strip() and line[0] != "*")
            raise Unreachable(next(said, "its answer was cut short"))
        return answer

    def uptime_s(self) -> float | None:
        match = re.match(r"\s*([0-9]{1,10}\.[0-9]+) ", self.shell("cat /proc/uptime"))
        return float(match[1]) if match else None

    def policies(self) -> dict[int, int]:
        """For each core, the first of those that share its clock."""
        text = self.shell(f"grep -H . {_CPUS}/related_cpus")
        policies: dict[int, int] = {}
        for listing in re.findall(r"related_cpus:([0-9][0-9 ]{0,300})", text):
            cores = list(map(int, listing.split()))
            policies |= dict.fromkeys(cores, min(cores))
        return policies

    def cpu_time(self) -> CpuTime:
        text = self.shell(f"grep -H . {_CPUS}/stats/time_in_state; cat /proc/stat")
        in_state: dict[int, dict[int, int]] = {}
        for core, khz, ticks in re.findall(
            rf"cpu{_COUNT}/\S*time_in_state:{_COUNT} {_COUNT}", text
        ):
            in_state.setdefault(int(core), {})[int(khz)] = int(ticks)
        load = {}
        # The fourth and fifth counts are idle and iowait; those past the eighth repeat others.
        for core, fields in re.findall(rf"(?m)^cpu{_COUNT}((?: [0-9]{{1,18}}){{5,8}})", text):
            counts = list(map(int, fields.split()))
            load[int(core)] = sum(counts) - counts[3] - counts[4], sum(counts)
        return CpuTime(in_state, load)

    def find_mali(self) -> str | None:
        """The command that reads the Mali's counters, if one does."""
        for command in _MALI_COMMANDS:
            try:
                if self.mali(command):
                    return command
            except Unreachable:
                # su may wait for a tap on the screen. A lost phone is noticed at the next call.
                break
        return None

    def mali(self, command: str) -> dict[str, int]:
        """By the end of each file's name: gp_pp, and gp and pp where there are such."""
        found = dict(re.findall(rf"utilization_(gp_pp|gp|pp):\s*{_COUNT}", self.shell(command)))
        return {name: int(count) for name, count in found.items()} if "gp_pp" in found else {}

    def screen(self) -> tuple[str, int] | None:
        """Its state, and its brightness as set."""
        text = self.shell(
            "settings get system screen_brightness; dumpsys power | grep mWakefulness="
        )
        level = re.search(rf"(?m)^{_COUNT}$", text)
        state = "off" if "=Asleep" in text else "ambient" if "=Dozing" in text else "on"
        return (state, int(level[1])) if level else None

    def battery_ms(self) -> dict[tuple[str, str], int]:
        """Time on battery by component and state, and all of it under ("battery", "on")."""
        # `--checkin` would print the same, but it consumes the phone's saved statistics.
        text = self.shell("dumpsys batterystats -c | grep '^[0-9]*,0,l,'")
        lines = {
            name: rest.split(",") for name, rest in re.findall(r"(?m)^\d+,0,l,(\w+),(.*)", text)
        }
        places: list[tuple[str, str, str, int]] = [("battery", "on", "bt", 1)]
        places.append(("radio", "active", "m", 4))
        for component, line in (("wifi", "gwfcd"), ("bluetooth", "gble")):
            places += [(component, s, line, at) for s, at in (("idle", 0), ("rx", 1), ("tx", -1))]
        if "gwfcd" not in lines:
            places.append(("wifi", "on", "gwfl", 0))
        found = ((c, state, _count(lines.get(line, ()), at)) for c, state, line, at in places)
        return {(component, state): ms for component, state, ms in found if ms is not None}


def _count(fields: Sequence[str], place: int) -> int | None:
    field = fields[place].strip() if fields and place < len(fields) else ""
    return int(field) if re.fullmatch(_COUNT, field) else None
