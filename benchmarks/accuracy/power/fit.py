"""Fits the bundled devices' power figures to the readings that are not left out.

A fit is by least squares on relative errors, with no negative figure. One workload cannot tell a
cycle's energy from an instruction's, so those are scaled together, in the ratios of `SHAPE`.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from common import read
from power import predict
from power.readings import FITTED, OTHER_WORKLOADS

from blockwatt.analysis.calibrate.fit import non_negative
from blockwatt.costs.devices import clusters, edits
from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.device import Source
from blockwatt.costs.devices.voltages import voltage_at

#: Each term against a cycle's energy. The first three are as fitted for `cortex-a15`.
SHAPE = {
    "energy.cycle_j": 1,
    "energy.instruction_j": 0.27,
    "energy.l1_access_j": 0.26,
    "energy.l2_access_j": 3,
    "energy.l3_access_j": 6,
}
#: Static power is this share of a stalled core's other power, unless a sweep shows more.
_STATIC_SHARE = 0.07
#: Data accesses for each instruction, which the readings of powmon.csv do not count.
_ACCESSES = 0.35
#: A line of 64 bytes is this many of a Cortex-A15's bus accesses.
_BEATS = 4
_STATIC, _DRAM = "energy.static_power_w", "energy.dram_access_j"
_ODROID = "an ODROID-XU3 (gemstone-applypower)"
#: Metered on that board, and taken for every other.
_MEMORY = (_DRAM, "power.memory_w")


class Change(NamedTuple):
    #: A cluster's name; None for the whole device.
    cluster: str | None
    key: str
    value: object
    source: Source


def changed(device, changes):
    for cluster, key, value, source in changes:

        def change(core, key=key, value=value, source=source):
            if key == "voltages":
                return edits.set_voltages(core, value, source)
            return edits.set_device_figure(core, key, value, source)

        if cluster:
            device = clusters.change_named(device, cluster, change)
        else:
            device = clusters.change_cores(device, change)
    return device


def _measured(text):
    return Source("measured", text)


def _assumed(text):
    return Source("assumed", text)


def _solve(columns, target, known=0.0):
    weighted = np.asarray(columns) / np.asarray(target)[:, None]
    scales = np.linalg.norm(weighted, axis=0)
    found = non_negative(weighted / scales, 1 - np.asarray(known) / target) / scales
    return found, float(np.sum((weighted @ found + np.asarray(known) / target - 1) ** 2))


class Fit:
    def __init__(self, readings, workloads):
        self._readings, self._workloads = readings, workloads
        #: By the name of a device.
        self.changes = {}
        self._exynos()
        for name in ("snapdragon-855", "tensor-g1"):
            self._phone(name)
        for name in ("raspberry-pi-3", "raspberry-pi-4", "raspberry-pi-5", "rk3588"):
            self._board(name)
        for name in ("cortex-a53", "cortex-a73", "cortex-a75", "cortex-a77", "cortex-a78"):
            self._bare(name)
        self._copy("cortex-a55", "snapdragon-855", "little")
        self._copy("cortex-a76", "snapdragon-855", "gold")
        self._copy("cortex-x1", "tensor-g1", "prime")
        self._copy("neoverse-n1", "snapdragon-855", "prime", "assumed")
        only = self.device("neoverse-n1").voltages[-1:]
        source = _assumed("the chip has one clock; the voltage is neoverse-n1's")
        self._add("graviton2", [Change("n1", "voltages", only, source)])

    def device(self, name):
        return changed(load_device(name), self.changes.get(name, ()))

    def _rows(self, name):
        return [each for each in self._readings if (each.device, each.role) == (name, FITTED)]

    def _add(self, name, changes):
        """A later change of a figure replaces an earlier one."""
        every = {each[:2]: each for each in (*self.changes.get(name, ()), *changes)}
        self.changes[name] = list(every.values())

    def _scaled(self, name, rows, directions):
        """Each direction is some figures that are scaled by one unknown."""

        def predicted(device):
            return np.array([predict.watts(each, device, self._workloads) for each in rows])

        none = [each._replace(value=0.0) for direction in directions for each in direction]
        device = changed(self.device(name), none)
        known = predicted(device)
        columns = [predicted(changed(device, direction)) - known for direction in directions]
        factors, misfit = _solve(np.column_stack(columns), [each.watts for each in rows], known)
        found = {}
        for factor, direction in zip(factors.tolist(), directions, strict=True):
            for each in direction:
                if factor or each[:2] not in found:
                    before = found[each[:2]].value if each[:2] in found else 0.0
                    found[each[:2]] = each._replace(value=before + factor * each.value)
        return list(found.values()), misfit

    def _core(self, name, cluster, core, rows, cycle_j=1e-10, is_sweep=False):
        """The directions of a core's terms. Its other figures are set."""
        dram = next(each for each in self.changes["exynos-5422"] if each.key == _DRAM)
        volts = voltage_at(core, core.frequency_hz)
        self._add(
            name,
            [
                Change(cluster, "energy.voltage_v", volts, _assumed("the nominal operating point")),
                Change(
                    cluster,
                    "energy.instructions",
                    "weighted",
                    _assumed("a slower class takes more"),
                ),
                Change(cluster, _DRAM, dram.value, _assumed(f"as metered on {_ODROID}")),
            ],
        )
        source = _fitted_to(rows)
        dynamic = [
            Change(cluster, key, ratio * cycle_j, source)
            if ratio <= 1
            else Change(cluster, key, ratio * cycle_j, _assumed(f"{ratio} times cycle_j"))
            for key, ratio in SHAPE.items()
        ]
        least_w = _STATIC_SHARE * cycle_j * core.nominal_hz
        tied = Change(
            cluster, _STATIC, least_w, _assumed(f"{_STATIC_SHARE:.0%} of cycle_j's power")
        )
        return [[*dynamic, tied], *[[Change(cluster, _STATIC, 0.1, source)]] * is_sweep]

    def _phone(self, name):
        device = load_device(name)
        idle = _assumed("a phone powers idle cores down")
        self._add(name, [Change(None, "power.core_idle_share", 0.1, idle)])
        for cluster in device.board:
            rows = [r for r in self._rows(name) if int(r.cpu) in cluster.cpus]
            directions = self._core(name, cluster.name, cluster.core, rows, is_sweep=True)
            self._add(name, self._scaled(name, rows, directions)[0])

    def _board(self, name):
        device, rows, core = load_device(name), self._rows(name), []
        phone = {c.core.given_name: c.core for c in self.device("snapdragon-855").board}
        for cluster in device.board:
            # Clusters that were metered together keep the ratio that they have in a phone.
            like = phone.get(cluster.core.given_name, cluster.core)
            volts = voltage_at(cluster.core, cluster.core.frequency_hz)
            cycle_j = like.value("energy.cycle_j") * (volts / like.value("energy.voltage_v")) ** 2
            core += self._core(name, cluster.name, cluster.core, rows, cycle_j)[0]
        memory = next(each for each in self.changes["exynos-5422"] if each.key == "power.memory_w")
        self._add(name, [memory._replace(source=_assumed(f"as metered on {_ODROID}"))])
        source = _fitted_to(rows)
        if name == "raspberry-pi-5":
            self._add(name, self._supply())
            asleep = _assumed("an idle board's cluster is part of chip_w")
            self._add(name, [Change(None, "power.cluster_idle_share", 0.0, asleep)])
            rest = [
                [Change(None, k, 1e-9, source)] for k in ("power.chip_w", "power.cluster_cycle_j")
            ]
        else:
            self._add(name, [_USUAL_LOSS])
            rest = [[Change(None, "power.board_w", 1.0, source)]]
        self._add(name, self._scaled(name, rows, [core, *rest])[0])

    def _supply(self):
        """From the one workload that was metered both at the chip's rails and at the wall."""
        mining = [r for r in self._readings if r.workload == "cpuminer scrypt"]
        rails, wall = (
            [r.watts for r in mining if (r.chip, r.scope) == ("BCM2712 (Raspberry Pi 5)", scope)]
            for scope in ("chip", "board")
        )
        slope, offset = np.polyfit(rails, wall, 1).tolist()
        source = _measured("the wall against the PMIC's rails, in sbc-bench")
        return [
            Change(None, "power.supply_loss", slope - 1, source),
            Change(None, "power.board_w", offset / slope, source),
        ]

    def _bare(self, name):
        core, rows = load_device(name), self._rows(name)
        curves = [core.voltages] if not rows[0].cpu else _curves(rows, core.frequency_hz)
        source = _measured("freqbench") if rows[0].volts else _CURVE
        found = []
        for curve in curves:
            core = edits.set_voltages(core, curve)
            voltages = [Change(None, "voltages", curve, source)] if rows[0].cpu else []
            self._add(name, voltages)
            directions = self._core(name, None, core, rows, is_sweep=len(rows) > 2)
            changes, misfit = self._scaled(name, rows, directions)
            found.append((misfit, [*self.changes[name], *changes]))
        self._add(name, min(found, key=lambda each: each[0])[1])

    def _copy(self, name, board, cluster, basis=None):
        """A core that no reading is left for takes a board's figures."""
        (core,) = (each.core for each in self.device(board).board if each.name == cluster)

        def source(key):
            own = core.source(key)
            return Source(basis or own.basis, f"as {board}'s {cluster} cluster: {own.text}")

        keys = (each.key for each in self.changes[board] if each.cluster == cluster)
        self._add(name, [Change(None, key, core.values[key], source(key)) for key in keys])
        points, own_hz = list(core.voltages), load_device(name).frequency_hz
        voltages = source("voltages")
        if own_hz > points[-1][0]:
            slope = np.polyfit(*zip(*points[len(points) // 2 :], strict=True), 1)[0]
            points.append((own_hz, points[-1][1] + slope * (own_hz - points[-1][0])))
            voltages = Source("derived", f"{voltages.text}; the top point is extrapolated")
        own = own_hz, float(np.interp(own_hz, *zip(*points, strict=True)))
        self._add(name, [Change(None, "voltages", _up_to(own, points), voltages)])

    def _exynos(self):
        """The big cluster and memory from the chip's own counters; the rest from the wall."""
        name = "exynos-5422"
        self._add(name, _from_counters())
        rows = [each for each in self._rows(name) if each.scope == "board"]
        self._add(name, [_USUAL_LOSS])
        (little,) = self._core(name, "little", load_device(name).board[0].core, rows)
        board = [Change(None, "power.board_w", 1.0, _fitted_to(rows))]
        self._add(name, self._scaled(name, rows, [little, board])[0])


_USUAL_LOSS = Change(
    None, "power.supply_loss", predict.USUAL_SUPPLY_LOSS, _assumed("as metered on raspberry-pi-5")
)
_CURVE = Source("derived", "the curve up to an assumed 1 V that best fits the metered power")


def _fitted_to(rows):
    chips = " and ".join(dict.fromkeys(each.chip for each in rows))
    workloads = ", ".join(dict.fromkeys(each.workload for each in rows))
    return _measured(f"fitted to {len(rows)} readings of {chips}: {workloads}")


def _up_to(top, points):
    return [*(point for point in points if point[0] < 0.99 * top[0]), top]


def _curves(rows, top_hz):
    """The operating points to try: those that were logged, or else a family of curves."""
    if rows[0].volts:
        logged = (r for r in read("power.csv") if (r["chip"], r["cpu"]) == rows[0][:2])
        points = [(float(row["mhz"]) * 1e6, float(row["volts"])) for row in logged]
        return [_up_to((top_hz, points[-1][1]), points)]
    steps = np.append([row.hertz for row in rows if row.hertz < 0.99 * top_hz], top_hz)
    along = (steps - steps[0]) / (top_hz - steps[0])
    return [
        list(zip(steps.tolist(), (low + (1 - low) * along**bend).round(3).tolist(), strict=True))
        for low, bend in product((0.6, 0.65, 0.7, 0.75, 0.8), (1, 1.5, 2, 3))
    ]


def _from_counters():
    rows = [row for row in read("powmon.csv") if row["workload"] not in OTHER_WORKLOADS]
    column = {key: np.array([float(row[key]) for row in rows]) for key in list(rows[0])[1:]}
    volts, hertz = column["volts"], column["mhz"] * 1e6
    dynamic = (hertz, column["cycles"], column["instructions"], column["l2_reads"])
    columns = np.column_stack([4 * volts, *(volts**2 * each for each in dynamic)])
    static, clock, cycle, instruction, l2 = _solve(columns, column["cluster_w"])[0].tolist()
    lines = np.column_stack([np.ones(len(rows)), column["bus_accesses"] / _BEATS])
    # By absolute errors: only the few readings with much traffic tell what a line costs.
    background, line = non_negative(lines, column["memory_w"]).tolist()
    source = _measured(f"fitted to {len(rows)} readings and their counters, of {_ODROID}")
    instruction /= 1 + _ACCESSES
    big = {
        "energy.voltage_v": 1.0,
        "energy.instructions": "equal",
        _STATIC: static,
        "energy.cycle_j": cycle,
        "energy.instruction_j": instruction,
        "energy.l1_access_j": instruction,
        "energy.l2_access_j": l2,
        _DRAM: line,
        "power.cluster_cycle_j": clock,
    }
    idle = [
        row for row in read("power.csv") if (row["workload"], row["scope"]) == ("idle", "cluster")
    ]
    points = [(float(row["mhz"]) * 1e6, float(row["volts"])) for row in idle] + [(2e9, 1.3)]
    voltages = _measured(f"{_ODROID}; at 2 GHz, as cortex-a15")
    return [
        *(Change("big", key, value, source) for key, value in big.items()),
        Change("big", "voltages", points, voltages),
        Change(None, "power.memory_w", background, source),
    ]
