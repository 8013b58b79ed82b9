"""Power profiles of one made-up phone in each form, and `blockwatt` run in this process."""

import contextlib
import io
import json

from blockwatt.cli.main import main

LITTLE = {300: 20, 600: 50, 1200: 140}
BIG = {600: 90, 1200: 200, 2000: 500}
OTHERS = {
    **{"battery.capacity": 2500, "screen.on": 70, "screen.full": 250, "ambient.on": 9},
    **{"wifi.on": 3, "wifi.active": 120, "wifi.scan": 60},
    **{"bluetooth.on": 2, "bluetooth.active": 40},
    **{"radio.on": [8, 4], "radio.active": 180, "radio.scanning": 30},
}
_MODERN = {"cpu.suspend": 4, "cpu.idle": 6, "cpu.active": 11}


def _table(speeds, currents, steps):
    return {speeds: [mhz * 1000 for mhz in steps], currents: list(steps.values())}


CPUS = {
    1: {"cpu.idle": 4, "cpu.awake": 6, **_table("cpu.speeds", "cpu.active", LITTLE)},
    2: {
        **{"cpu.idle": 4, "cpu.awake": 6, "cpu.clusters.cores": [4, 2]},
        **_table("cpu.speeds.cluster0", "cpu.active.cluster0", LITTLE),
        # Some vendors list the fastest first.
        **_table("cpu.speeds.cluster1", "cpu.active.cluster1", dict(reversed(BIG.items()))),
    },
    3: {
        **_MODERN,
        "cpu.clusters.cores": [4, 2],
        **{"cpu.cluster_power.cluster0": 2, "cpu.cluster_power.cluster1": 7},
        **_table("cpu.core_speeds.cluster0", "cpu.core_power.cluster0", LITTLE),
        **_table("cpu.core_speeds.cluster1", "cpu.core_power.cluster1", BIG),
    },
    4: {
        **_MODERN,
        **{"cpu.scaling_policy_power.policy0": 2, "cpu.scaling_policy_power.policy4": 7},
        "cpu.scaling_step_power.policy0": list(LITTLE.values()),
        "cpu.scaling_step_power.policy4": list(BIG.values()),
        "cpu.power_brackets.policy0": [0, 0, 1],
    },
}


def profile_xml(form, changes=None, more=""):
    """`changes` replaces keys, and removes those that it gives as None."""
    lines = ['<?xml version="1.0" encoding="utf-8"?>', '<device name="Android">']
    for key, value in (CPUS[form] | OTHERS | (changes or {})).items():
        if isinstance(value, list):
            values = "".join(f"<value>{each}</value>" for each in value)
            lines.append(f'  <array name="{key}">{values}</array>')
        elif value is not None:
            lines.append(f'  <item name="{key}">{value}</item>')
    return "\n".join([*lines, more, "</device>\n"])


def command(*words):
    """The exit status, standard output and standard error."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main(list(map(str, words)))
    return status, out.getvalue(), err.getvalue()


def answer(*words):
    status, out, err = command(*words, "--format", "json")
    assert status == 0, err
    return json.loads(out)


def complaint(*words):
    status, out, err = command(*words)
    assert (status, out, err.count("\n")) == (2, "", 1), (out, err)
    return err


def noted(result, *parts):
    return any(all(part in note for part in parts) for note in result["notes"])
