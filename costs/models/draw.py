"""The power that a device draws beside its code's own energy. See docs/energy.md."""

from collections.abc import Sequence
from typing import NamedTuple

from blockwatt.costs.devices.device import Cluster, Device
from blockwatt.costs.devices.figures import COVERS
from blockwatt.costs.devices.power import covers
from blockwatt.costs.devices.voltages import voltage_at
from blockwatt.costs.models.registry import model_named
from blockwatt.costs.models.terms import joules_by_term


class ClusterDraw(NamedTuple):
    """Of the cores on one clock, in watts."""

    cpus: tuple[int, ...]
    #: One core with nothing to run, and one that waits for memory's bandwidth.
    idle_core_w: float
    held_core_w: float
    #: What the cores share: while any of them runs, and while none does.
    awake_w: float
    asleep_w: float


class Draw(NamedTuple):
    clusters: list[ClusterDraw]
    #: By term: watts at all times, and watts only while no core runs.
    steady_w: dict[str, float]
    resting_w: dict[str, float]
    #: The share of all else that the supply loses.
    supply_loss: float


def draw(device: Device, clusters: Sequence[Cluster], model: str) -> Draw:
    priced, covered = model_named(model), COVERS[: COVERS.index(covers(device)) + 1]
    steady, resting = {}, {}
    if priced.reads("memory"):
        # The flat model charges its own figure to the code, for as long as that runs.
        resting["idle memory"] = device.value("memory.static_power_w")
    elif "chip" in covered:
        steady["idle memory"] = device.value("power.memory_w")
    steady |= {cover: device.value(f"power.{cover}_w") for cover in covered[1:]}
    by_clock: dict[str, list[Cluster]] = {}
    for cluster in clusters:
        by_clock.setdefault(cluster.name.removesuffix(" (unused)"), []).append(cluster)
    return Draw(
        [_cluster_draw(parts, by_terms=priced.reads("energy")) for parts in by_clock.values()],
        steady,
        resting,
        device.value("power.supply_loss") * ("board" in covered),
    )


def _cluster_draw(parts: list[Cluster], *, by_terms: bool) -> ClusterDraw:
    core = parts[0].core
    hertz = core.frequency_hz
    if core.voltages and not any(part.enabled for part in parts):
        hertz = min(hertz, core.voltages[0][0])
    ratio = voltage_at(core, hertz) / core.value("energy.voltage_v")
    shared_w = ratio * core.value("power.cluster_w")
    shared_w += ratio**2 * core.value("power.cluster_cycle_j") * hertz
    return ClusterDraw(
        tuple(cpu for part in parts for cpu in part.cpus),
        ratio * core.value("energy.static_power_w") * core.value("power.core_idle_share"),
        sum(joules_by_term(core, {"cycles": core.frequency_hz}).values()),
        # The other models have one figure for a running core, its cluster included.
        shared_w * by_terms,
        shared_w * core.value("power.cluster_idle_share"),
    )
