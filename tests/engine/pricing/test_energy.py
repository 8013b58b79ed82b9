"""Energy beside the code, on made-up schedules whose joules are worked out by hand."""

import numpy as np
import pytest
from pytest import approx

from blockwatt.costs.devices import edits
from blockwatt.costs.devices.clusters import confine
from blockwatt.costs.devices.device_file import from_toml
from blockwatt.costs.devices.power import covers, metering
from blockwatt.engine.pricing.energy import Energy
from blockwatt.engine.pricing.schedule import Axis, Pieces, Schedule

#: Cores 0 and 1 are slow, and 2 and 3 fast. The fast ones run at twice their figures' voltage.
BOARD = from_toml("""
energy.voltage_v = 1
memory.static_power_w = 0.7
[power]
memory_w = 0.3
chip_w = 1
board_w = 2
supply_loss = 0.25
[clusters.slow]
core = "cortex-a7"
count = 2
frequency = 1e9
voltages = [[1e9, 1]]
energy.static_power_w = 0.01
[clusters.fast]
core = "cortex-a15"
count = 2
frequency = 2e9
voltages = [[5e8, 1], [2e9, 2]]
energy.static_power_w = 0.1
energy.cycle_j = 1e-9
power.core_idle_share = 0.5
power.cluster_w = 0.2
power.cluster_cycle_j = 1e-10
power.cluster_idle_share = 0.1
""")
#: Core, start, end, busy seconds and joules. The fast cluster is awake from 1 s to 5 s.
RAN = [(0, 0, 2, 2, 1), (2, 1, 4, 3, 6), (3, 3, 5, 2, 4)]
#: Of the fast cluster while it is awake.
SHARED_W = 2 * 0.2 + 4 * 1e-10 * 2e9


def spent(device=BOARD, ran=RAN, model="pipeline", edges=(0, 10)):
    core, start, end, busy, joules = np.array(ran, float).T
    none, known = np.zeros(len(ran), int), {"core": core.astype(int), "start": start, "end": end}
    known |= {"busy_seconds": busy, "joules": joules, "traced": none == 0}
    pieces = Pieces(**dict.fromkeys(Pieces._fields, none) | known)
    schedule = Schedule(device.clusters(1), pieces, Axis(np.array([10.0]), None), None, None)
    edges = np.array(edges, float)
    return Energy(schedule, device, model).spent(edges[:-1], edges[1:])


def terms(found):
    return {name: joules.sum() for name, joules in found.idle_terms.items()}


def test_each_term_is_drawn_for_its_own_time_at_its_own_voltage():
    inner = {
        "idle cores": 0.01 * (20 - 2) + 2 * 0.1 * 0.5 * (20 - 5),
        "clusters": SHARED_W * (4 + 0.1 * 6),
    }
    outer = {"idle memory": 3, "chip": 10, "board": 20}
    outer["supply"] = 0.25 * (11 + sum(inner.values()) + 33)
    found = spent()
    assert terms(found) == approx(inner | outer)
    assert found.outer == approx([sum(outer.values())])
    assert found.elapsed == approx([1.25 * (11 + sum(inner.values()) + 33)])


def test_any_stretch_of_time_has_its_own_share():
    found = spent(edges=(0, 3.5, 4, 10))
    assert found.elapsed.sum() == approx(spent().elapsed.sum())
    # Both fast cores run then, at 2 W each, and both slow ones idle.
    assert found.elapsed[1] == approx(0.5 * 1.25 * (4 + 0.02 + SHARED_W + 3.3))


@pytest.mark.parametrize(
    ("cover", "names"), [("cores", []), ("chip", ["idle memory", "chip"])], ids=str
)
def test_a_narrower_cover_leaves_terms_out(cover, names):
    device = edits.apply_settings(BOARD, [f"power.covers={cover}"])
    assert list(terms(spent(device))) == ["idle cores", "clusters", *names]
    assert (covers(BOARD), covers(device)) == ("board", cover)
    assert "board_w" in metering(BOARD).others
    assert "board_w" not in metering(device).others


def test_a_cluster_that_is_left_out_idles_at_its_lowest_point():
    found = terms(spent(confine(BOARD, "slow"), RAN[:1]))
    assert found["idle cores"] == approx(0.01 * 18 + 0.1 * 0.5 * 20)
    assert found["clusters"] == approx(10 * 0.1 * (0.2 + 1e-10 * 5e8))


def test_a_cluster_that_is_used_in_part_is_charged_once_at_its_own_point():
    found = terms(spent(confine(BOARD, "0-2"), RAN[:2]))
    assert found["idle cores"] == approx(0.01 * 18 + 0.1 * (20 - 3))
    assert found["clusters"] == approx(SHARED_W * (3 + 0.1 * 7))


def test_a_core_that_waits_for_bandwidth_stalls_and_does_not_idle():
    found = terms(spent(ran=[(2, 0, 10, 6, 1)]))
    assert found["bandwidth"] == approx(4 * (4 * 1e-9 * 2e9 + 2 * 0.1))
    assert found["idle cores"] == approx(0.01 * 20 + 0.1 * 10)


def test_flat_counts_neither_memory_nor_a_cluster_twice():
    found = terms(spent(model="flat"))
    assert found["idle memory"] == approx(0.7 * 5)
    assert found["clusters"] == approx(SHARED_W * 0.1 * 6)


def test_a_figure_is_metered_only_where_its_source_says_so():
    assert (metering(BOARD).label, metering(BOARD).is_metered) == ("partly metered", False)
    assert "instruction_j (fast)" in metering(BOARD).metered
    assert {"instruction_j (slow)", "cycle_j"} <= {*metering(BOARD).others}
