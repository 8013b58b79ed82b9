"""A board's clusters: naming them, changing them, and confining a run to some cores."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from blockwatt.base.cpu_lists import format_cpus, parse_range
from blockwatt.base.errors import BlockwattError
from blockwatt.base.text import fold
from blockwatt.costs.devices.device import MAX_NAME_LENGTH, Cluster, Device

MAX_CLUSTERS = 8


def fastest_first(clusters: Iterable[Cluster]) -> list[Cluster]:
    """At their nominal frequencies, so that another frequency changes no rank."""
    return sorted(clusters, key=lambda cluster: -cluster.core.nominal_speed)


def leading(device: Device) -> Cluster:
    """The cluster whose figures are a board's own."""
    return fastest_first(filter(device.may_use, device.board))[0]


def with_clusters(device: Device, clusters: Iterable[Cluster]) -> Device:
    device = replace(device, board=tuple(clusters))
    core = leading(device).core
    return replace(
        device,
        values=core.values,
        sources=core.sources,
        voltages=core.voltages,
        timings=core.timings,
        class_costs=core.class_costs,
        scaled_from_hz=core.scaled_from_hz,
    )


def change_cores(device: Device, change: Callable[[Device], Device]) -> Device:
    """Change a bare core, or the core of every cluster."""
    return change_named(device, "all", change) if device.board else change(device)


def change_named(device: Device, word: str, change: Callable[[Device], Device]) -> Device:
    names = {cluster.name for cluster in named(device, word)}
    changed = (replace(c, core=change(c.core)) if c.name in names else c for c in device.board)
    return with_clusters(device, changed)


def named(device: Device, word: str) -> list[Cluster]:
    """By a cluster's name; or else by its core's, with or without the family; or big or little."""
    wanted, board = fold(word), device.board
    if not board:
        raise BlockwattError(
            f"{device.name} is a bare core, with no cluster {word.strip()[:MAX_NAME_LENGTH]!r}; "
            f"choose a board with --device"
        )
    ranked = fastest_first(board)
    slowest = ranked[-1].core.nominal_speed
    little = [cluster for cluster in board if cluster.core.nominal_speed == slowest]
    big = [cluster for cluster in board if cluster.core.nominal_speed > slowest] or little
    found = (
        [cluster for cluster in board if fold(cluster.name) == wanted]
        or [c for c in board if f" {fold(c.core.given_name)}".endswith(f" {wanted}")]
        or {"big": big, "little": little, "all": list(board)}.get(wanted)
    )
    if not found:
        raise BlockwattError(
            f"{device.name} has no cluster {word.strip()[:MAX_NAME_LENGTH]!r}; "
            f"it has {', '.join(map(describe, board))}"
        )
    return found


def describe(cluster: Cluster) -> str:
    return f"{cluster.name} ({cluster.core.given_name}, {format_cpus(cluster.cpus)})"


def confine(device: Device, cores: str | None, cpus: int | None = None) -> Device:
    """As `--cores` and `--cpus` say. On a board, `cpus` takes the fastest of the usable cores."""
    if cores is not None:
        device = replace(device, usable=_cores_named(device, cores))
    if not device.board:
        kept = device.usable if cores is not None or not cpus else None
        device = replace(device, cpus=cpus or device.cpus, usable=kept)
        if device.cpus:
            device.clusters(device.cpus)
        return device
    ranked = [cpu for cluster in fastest_first(device.board) for cpu in cluster.cpus]
    allowed = [cpu for cpu in ranked if device.usable is None or cpu in device.usable]
    if cpus and cpus > len(allowed) and cores is None:
        allowed = ranked
    if cpus and cpus > len(allowed):
        among = f" among cores {format_cpus(allowed)}" * (len(allowed) < len(ranked))
        raise BlockwattError(
            f"{device.name} has {len(allowed)} cores{among}, not {cpus}; for more, take a bare "
            f"core such as {leading(device).core.given_name}, or write a board file"
        )
    chosen = frozenset(allowed[:cpus])
    device = replace(device, usable=chosen if len(chosen) < len(ranked) else None)
    return with_clusters(device, device.board)


def _cores_named(device: Device, text: str) -> frozenset[int] | None:
    if fold(text) == "all" or (not device.board and fold(text) == fold(device.given_name)):
        return None
    found: set[int] = set()
    for item in text.split(","):
        if not fold(item):
            raise BlockwattError("name cores by their cluster or their numbers, as big or 4-7")
        found.update(parse_range(item) or (n for c in named(device, item) for n in c.cpus))
    count = sum(len(cluster.cpus) for cluster in device.board)
    if device.board and max(found) >= count:
        raise BlockwattError(
            f"{device.name} has no core {max(found)}; "
            f"it has {', '.join(map(describe, device.board))}"
        )
    return frozenset(found)
