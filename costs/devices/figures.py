"""The figures of a device, by key in files and in `--set`, and the geometry that they give."""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from blockwatt.base import quantities
from blockwatt.base.errors import BlockwattError
from blockwatt.base.events import EVENTS
from blockwatt.base.quantities import COUNT, Choice, Quantity, Word, format_bytes
from blockwatt.costs.devices import kernel_work
from blockwatt.costs.devices.geometry import (
    FEWEST_TLB_ENTRIES,
    PREDICTORS,
    REPLACEMENTS,
    SCOPES,
    WRITES,
    Geometry,
    Shape,
)

Value = float | str


class Kind(NamedTuple):
    quantity: Quantity | Choice | Word
    #: For a file with no base that leaves it out.
    default: Value

    def read(self, typed: object) -> Value:
        return self.quantity.read(typed)


class _Rate(Quantity):
    """Or 0 for none. Anything else that is tiny more likely lacks its unit."""

    def read(self, value: object) -> float:
        given = Quantity(self.example, -inf, inf, suffixes=self.suffixes).read(value)
        return given and super().read(value)


def _cache(level: str, size_bytes: int, ways: int) -> dict[str, Kind]:
    return {
        f"{level}.size": Kind(quantities.CACHE_SIZE, size_bytes),
        f"{level}.ways": Kind(COUNT.within(1, 32, "4"), ways),
        f"{level}.line": Kind(quantities.LINE_SIZE, 64),
        f"{level}.replacement": Kind(Choice(REPLACEMENTS), "lru"),
    }


_WRITE = Kind(Choice(WRITES), "back")
_FIRST_TLB = COUNT.within(0, 256, "32, or 0 to leave it out")
_DELAY = quantities.CYCLES.within(0, 100, "1")
_PENALTY = quantities.CYCLES.within(0, 1e6, "12")
_OVERLAP = Quantity("1 or 2.5", 1, 1e3)
_BANDWIDTH = _Rate(
    "12 GB/s, or 0 for no limit", 1e6, 1e15, " B/s", quantities.scaled("b/s", by=quantities.LARGE)
)
_STRING_RATE = _Rate("8, or 0 to go by timings.string", 0.01, 1e4)
_BYTES_A_CYCLE = _Rate("16, or 0 for no limit", 0.01, 1e4)

#: A file with no base must give these.
REQUIRED = {
    "frequency": Kind(quantities.FREQUENCY, 0),
    "flat.cpi": Kind(quantities.CYCLES, 0),
    "flat.core_power_w": Kind(quantities.POWER, 0),
}
FLAT_FIGURES = REQUIRED | {
    "memory.static_power_w": Kind(quantities.STATIC_POWER, 0.0),
    "memory.access_energy_j": Kind(quantities.ENERGY, 0.0),
    "memory.access_share": Kind(quantities.SHARE, 0.0),
}
#: The probes take the figures of a unit in this order.
PIPELINE_FIGURES: dict[str, Kind] = {
    **_cache("l1i", 32 << 10, 4),
    **_cache("l1d", 32 << 10, 4),
    "l1d.write": _WRITE,
    **_cache("l2", 512 << 10, 8),
    "l2.write": _WRITE,
    "l2.scope": Kind(Choice(SCOPES), "shared"),
    **_cache("l3", 0, 16),
    "tlb.page": Kind(quantities.SIZE.within(1 << 12, 1 << 21, "4K or 16K"), 1 << 12),
    "tlb.instruction_entries": Kind(_FIRST_TLB, 0),
    "tlb.data_entries": Kind(_FIRST_TLB, 0),
    "tlb.second_entries": Kind(COUNT.within(0, 4096, "1024, or 0 for none"), 0),
    "predictor.entries": Kind(COUNT.within(1, 1 << 20, "4096"), 4096),
    "predictor.history_bits": Kind(COUNT.within(0, 64, "8"), 8),
    "predictor.target_entries": Kind(COUNT.within(0, 1 << 16, "256"), 256),
    "predictor.target_history": Kind(COUNT.within(0, 4, "1"), 0),
    "predictor.return_entries": Kind(COUNT.within(0, 64, "8"), 8),
    "predictor.kind": Kind(Choice(PREDICTORS), "gshare"),
    "pipeline.width": Kind(COUNT.within(1, 16, "2"), 1),
    "pipeline.window": Kind(COUNT.within(0, 1024, "128, or 0 for in order"), 0),
    "pipeline.queue": Kind(COUNT.within(0, 1024, "8, or 0 for no limit"), 0),
    "pipeline.vector_queue": Kind(COUNT.within(0, 1024, "16, or 0 for none"), 0),
    "pipeline.fetch_bytes": Kind(COUNT.within(0, 1024, "8, or 0 for no limit"), 0),
    "pipeline.taken_branch_cycles": Kind(_DELAY, 0),
    "pipeline.near_branches": Kind(COUNT.within(0, 1 << 16, "16"), 0),
    "pipeline.far_branch_cycles": Kind(_DELAY, 0),
    "pipeline.address_cycles": Kind(_DELAY, 0),
    "pipeline.shift_cycles": Kind(_DELAY, 0),
    "pipeline.forward_cycles": Kind(_DELAY, 0),
    "penalties.misprediction_cycles": Kind(_PENALTY, 10),
    "penalties.l2_cycles": Kind(_PENALTY, 15),
    "penalties.l3_cycles": Kind(_PENALTY, 30),
    "penalties.tlb_cycles": Kind(_PENALTY, 0),
    "penalties.walk_cycles": Kind(_PENALTY, 0),
    "penalties.coherence_cycles": Kind(_PENALTY, 60),
    "penalties.memory_ns": Kind(quantities.NANOSECONDS, 130),
    "penalties.overlap": Kind(_OVERLAP, 1),
    "penalties.prefetched_share": Kind(quantities.SHARE, 0),
    "penalties.strided_share": Kind(quantities.SHARE, 0),
    "penalties.write_share": Kind(quantities.SHARE, 0.25),
    "penalties.eviction": Kind(Choice(("counted", "random")), "counted"),
    "bandwidth.l2_bytes": Kind(_BYTES_A_CYCLE, 0),
    "bandwidth.l3_bytes": Kind(_BYTES_A_CYCLE, 0),
    "bandwidth.read": Kind(_BANDWIDTH, 0),
    "bandwidth.write": Kind(_BANDWIDTH, 0),
    "bandwidth.shared": Kind(_BANDWIDTH, 0),
    # The defaults of these follow from the capacity: see `default_kernel`.
    **{
        key: Kind(quantities.CYCLES.within(0, 1e9, f"{usual:g}"), usual)
        for key, usual in zip(kernel_work.FIGURES, kernel_work.REFERENCE, strict=True)
    },
    "strings.start_cycles": Kind(_PENALTY, 0),
    "strings.move_bytes": Kind(_STRING_RATE, 0),
    "strings.store_bytes": Kind(_STRING_RATE, 0),
    "strings.compare_cycles": Kind(_STRING_RATE, 0),
    "strings.scan_cycles": Kind(_STRING_RATE, 0),
    "energy.voltage_v": Kind(quantities.VOLTAGE, 1),
    "energy.instructions": Kind(Choice(("weighted", "equal")), "weighted"),
    # The defaults of the rest follow from the core's power: see `default_energy`.
    "energy.static_power_w": Kind(quantities.STATIC_POWER, 0),
    "energy.cycle_j": Kind(quantities.ENERGY, 0),
    "energy.instruction_j": Kind(quantities.ENERGY, 0),
    "energy.l1_access_j": Kind(quantities.ENERGY, 0),
    "energy.l2_access_j": Kind(quantities.ENERGY, 0),
    "energy.l3_access_j": Kind(quantities.ENERGY, 0),
    "energy.dram_access_j": Kind(quantities.ENERGY, 0),
}
#: What an energy figure can cover, from the narrowest.
COVERS = ("cores", "chip", "board")
#: What is drawn beside the code's own energy, under every model.
POWER_FIGURES = {
    "power.covers": Kind(Choice(("all", *COVERS)), "all"),
    "power.core_idle_share": Kind(quantities.SHARE, 1),
    "power.cluster_w": Kind(quantities.STATIC_POWER, 0),
    "power.cluster_idle_share": Kind(quantities.SHARE, 1),
    "power.cluster_cycle_j": Kind(quantities.ENERGY, 0),
    "power.memory_w": Kind(quantities.STATIC_POWER, 0),
    "power.chip_w": Kind(quantities.STATIC_POWER, 0),
    "power.board_w": Kind(quantities.STATIC_POWER, 0),
    "power.supply_loss": Kind(quantities.SHARE, 0),
}
#: What a guest is told that a core is, and its rank among a board's.
CPU_FIGURES = {
    "cpu.id": Kind(Word("0x410fd083"), "0x0"),
    "cpu.capacity": Kind(COUNT.within(0, 100_000, "1024"), 0),
}
FIGURES = FLAT_FIGURES | CPU_FIGURES | PIPELINE_FIGURES | POWER_FIGURES
DEFAULTS = {key: kind.default for key, kind in FIGURES.items()}
#: Those that give a device's geometry.
UNIT_FIGURES = {
    key: kind
    for key, kind in PIPELINE_FIGURES.items()
    if key.partition(".")[0] in ("tlb", *(event.unit for event in EVENTS))
}
_POWERS_OF_TWO = ("tlb.page", "predictor.entries", "predictor.target_entries")
_A53_CAPACITY = 427


def default_energy(core_power_w: float, frequency_hz: float) -> dict[str, Value]:
    """A core's power split as a Cortex-A15's is: 82% follows time, and 18% instructions."""
    cycle_j = min(core_power_w / frequency_hz, 1.0)
    return {"energy.cycle_j": 0.82 * cycle_j, "energy.instruction_j": 0.18 * cycle_j}


def default_kernel(capacity: float) -> dict[str, Value]:
    """For a core on which nobody measured them: Cortex-A53's, scaled as its own code's speed is.

    Entering the kernel and switching drain the pipeline, so no core is quicker at those.
    """
    a53 = kernel_work.REFERENCE
    scaled = kernel_work.Amounts(*(figure * _A53_CAPACITY / capacity for figure in a53))
    usual = scaled._replace(call_cycles=a53.call_cycles, switch_cycles=a53.switch_cycles)
    return {key: float(f"{n:.3g}") for key, n in zip(kernel_work.FIGURES, usual, strict=True)}


def geometry_of(values: Mapping[str, Value]) -> Geometry:
    """Refuses a unit that cannot be simulated."""
    for key in _POWERS_OF_TWO:
        if int(values[key]).bit_count() > 1:
            raise BlockwattError(f"{key}: {int(values[key])} is not a power of two")
    tlbs, geometry = _tlbs(values), {}
    for event in EVENTS:
        shape = tlbs.get(event.name, _section(values, event.unit))
        # Only a unit behind others can be done without, and the TLBs.
        if shape is None or (event.fed_by and shape.get("size") == 0):
            continue
        if event.is_cache:
            _check_cache(event.unit, shape)
        geometry[event.name] = shape
    _fit_levels(geometry)
    return geometry


def _section(values: Mapping[str, Value], name: str) -> Shape:
    return {
        key.partition(".")[2]: value if isinstance(value := values[key], str) else int(value)
        for key in UNIT_FIGURES
        if key.startswith(f"{name}.")
    }


def _tlbs(values: Mapping[str, Value]) -> dict[str, Shape | None]:
    page, code, data, second = (int(value) for value in _section(values, "tlb").values())
    for key, count in (("instruction", code), ("data", data)):
        if 0 < count < FEWEST_TLB_ENTRIES:
            raise BlockwattError(
                f"tlb.{key}_entries: {count} is too few; give {FEWEST_TLB_ENTRIES} or more, or 0"
            )
    # A TLB of one level walks at each miss.
    walks = max(data, second, FEWEST_TLB_ENTRIES) if data or second else 0
    entries = {"itlb_misses": code, "dtlb_misses": data, "tlb_walks": walks}
    return {name: {"entries": n, "page": page} if n else None for name, n in entries.items()}


def _fit_levels(geometry: Geometry) -> None:
    second, third = geometry.get("l2_misses"), geometry.get("l3_misses")
    if third and not second:
        raise BlockwattError("l3.size: an L3 needs an L2; set l3.size to 0, or describe it as [l2]")
    if third and second and third["line"] != second["line"]:
        raise BlockwattError(
            f"l3.line: an L3 holds the lines that leave the L2, which have {second['line']} bytes"
        )
    # Stores reach the second level as a run only past a first that lets them by.
    if second and second["write"] == "streaming" != geometry["l1d_misses"]["write"]:
        second["write"] = "back"


def _check_cache(level: str, shape: Shape) -> None:
    size, ways, line = (int(shape[key]) for key in ("size", "ways", "line"))
    if line.bit_count() != 1:
        raise BlockwattError(f"{level}.line: {line} bytes is not a power of two")
    sets, rest = divmod(size, ways * line)
    if rest or sets.bit_count() != 1:
        below = ways * line << max(sets.bit_length() - 1, 0)
        raise BlockwattError(
            f"{level}.size: {format_bytes(size)} in {ways} ways of {line}-byte lines does not give "
            f"a power of two of sets; use {format_bytes(below)} or {format_bytes(2 * below)}, "
            f"or change {level}.ways"
        )
