"""Each bundled device's error on the rows that were held out, which Blockwatt quotes."""

from statistics import median

from common import table

from blockwatt.costs.devices import validation
from blockwatt.costs.devices.catalog import bundled_boards, bundled_devices

_HEAD = """\
# Each device's median error in cycles on the rows that were held out of tuning, and their number.
# `python benchmarks/accuracy --write` makes this file.
"""


def held_out(errors):
    """By name. `errors` are pairs of a core and an error; a board has those of its cores."""
    found = {}
    for device in (*bundled_devices(), *bundled_boards()):
        cores = {cluster.core.given_name for cluster in device.clusters(1)}
        if sizes := [abs(error) for core, error in errors if core in cores]:
            found[device.name] = validation.HeldOut(round(median(sizes), 3), len(sizes))
    return found


def table_of(found):
    lines = [[f"`{name}`", one.rows, f"{one.error:.1%}"] for name, one in found.items()]
    return table(["Device", "Held-out rows", "Median error"], lines)


def write(found):
    lines = (f"{name} = {{ error = {e}, rows = {rows} }}\n" for name, (e, rows) in found.items())
    validation.FILE.write_text(_HEAD + "".join(lines))
