"""What a meter would read, by the product's own formulas, from a workload's simulated counts."""

from blockwatt.costs.devices import edits
from blockwatt.costs.devices.clusters import change_named
from blockwatt.costs.models.draw import draw
from blockwatt.costs.models.terms import joules_by_term

#: Metered on the Raspberry Pi 5 alone: see `fit.supply`. A bare core at the wall is given this.
USUAL_SUPPLY_LOSS = 0.18


def watts(reading, device, workloads):
    if reading.workload == "idle at the lowest clocks":
        device = edits.set_frequency(device, device.voltages[0][0])
    elif reading.hertz:
        device = _clocked(device, reading)
    clusters = device.clusters(reading.busy or 1)
    drawn = draw(device, clusters, "pipeline")
    cores = memory = 0.0
    for cluster, each in zip(clusters, drawn.clusters, strict=True):
        is_metered = _is_metered(cluster, reading)
        busy = is_metered * (len(cluster.cpus) if reading.busy is None else reading.busy)
        if not is_metered and reading.scope not in ("chip", "board"):
            continue
        if busy:
            activity = workloads.each_second(reading.workload, device, cluster.core)
            terms = joules_by_term(cluster.core, activity)
            memory += busy * terms.pop("dram")
            cores += busy * sum(terms.values())
        cores += each.awake_w if busy else each.asleep_w
        # freqbench takes the cluster's other cores off line.
        cores += (len(cluster.cpus) - busy) * each.idle_core_w * (reading.scope != "core")
    steady = drawn.steady_w
    chip = cores + memory + steady.get("idle memory", 0) + steady.get("chip", 0)
    return {
        "core": cores,
        "cluster": cores,
        "memory": memory + steady.get("idle memory", 0),
        "chip": chip,
        "board": (chip + steady.get("board", 0)) * (1 + drawn.supply_loss),
        "board less idle": (cores + memory) * (1 + USUAL_SUPPLY_LOSS),
    }[reading.scope]


def cluster_of(reading, device):
    """The one that holds a phone's metered core."""
    clusters = device.clusters(1)
    return next((each for each in clusters if int(reading.cpu or -1) in each.cpus), clusters[0])


def _is_metered(cluster, reading):
    if reading.cpu and reading.device != reading.core:
        return int(reading.cpu) in cluster.cpus
    return cluster.core.given_name in reading.core.split("+")


def _clocked(device, reading):
    """As `--frequency`, but a metered core may go above its cluster's nominal clock."""
    if not reading.cpu or not device.board:
        return edits.set_frequency(device, reading.hertz)
    name = cluster_of(reading, device).name
    return change_named(device, name, lambda core: edits.set_frequency(core, reading.hertz))
