"""/sys: one package of equal cores, which share only a second-level cache and the memory."""

from functools import partial

from blockwatt.costs.devices.geometry import Cache
from blockwatt.engine.linux.files.nodes import Link
from blockwatt.engine.linux.process.tasks import Kernel
from blockwatt.engine.linux.procfs.network import LOOPBACK_DEVICE
from blockwatt.engine.linux.procfs.tree import Tree, cpu_list, cpu_mask, folder, kilobytes, lines

CONTROLLERS = ("cpuset", "cpu", "memory", "pids")
_FULL_CAPACITY = 1024


def _cache(cache: Cache, number: int, count: int) -> Tree:
    sharers = 1 << number if cache.level == 1 else (1 << count) - 1
    policy = {"write_policy": "WriteBack" if cache.writes_back else "WriteThrough"}
    return {
        "coherency_line_size": cache.line_bytes,
        "id": number if cache.level == 1 else 0,
        "level": cache.level,
        "number_of_sets": cache.sets,
        "physical_line_partition": 1,
        "shared_cpu_list": cpu_list(sharers),
        "shared_cpu_map": cpu_mask(sharers, count),
        "size": f"{cache.size_bytes >> 10}K",
        "type": cache.kind,
        "ways_of_associativity": cache.ways,
        **({} if cache.kind == "Instruction" else policy),
    }


def _core(kernel: Kernel, number: int) -> Tree:
    count, caches = kernel.options.cpus, kernel.options.caches
    topology: dict[str, str | int] = {"core_id": number, "cluster_id": 0, "physical_package_id": 0}
    for name in ("core_cpus", "thread_siblings", "cluster_cpus", "core_siblings", "package_cpus"):
        cores = 1 << number if name in ("core_cpus", "thread_siblings") else (1 << count) - 1
        topology |= {name: cpu_mask(cores, count), f"{name}_list": cpu_list(cores)}
    return {
        "cache": {f"index{n}": _cache(cache, number, count) for n, cache in enumerate(caches)},
        "cpu_capacity": _FULL_CAPACITY,
        "cpufreq": Link("../cpufreq/policy0"),
        "node0": Link("../../node/node0"),
        "online": 1,
        "topology": topology,
    }


def _frequency(kernel: Kernel) -> Tree:
    """The guests' clock counts one cycle for each instruction, whatever device prices the run."""
    names = (f"{a}_{b}_freq" for a in ("cpuinfo", "scaling") for b in ("cur", "max", "min"))
    members = " ".join(map(str, range(kernel.options.cpus)))
    return {
        **dict.fromkeys(
            [*names, "scaling_available_frequencies"], kernel.options.clock_rate // 1000
        ),
        **dict.fromkeys(("affected_cpus", "related_cpus"), members),
        **dict.fromkeys(("scaling_governor", "scaling_available_governors"), "performance"),
    }


def _node_memory(kernel: Kernel) -> str:
    total, used = kernel.physical.limit_bytes, kernel.physical.used_bytes
    return kilobytes(
        {"MemTotal": total, "MemFree": max(0, total - used), "MemUsed": used}, "Node 0 "
    )


def _root_group(kernel: Kernel, every: str) -> Tree:
    """The root of the control groups, which has no limits."""
    return {
        "cgroup.controllers": " ".join(CONTROLLERS),
        "cgroup.procs": lambda: lines(map(str, kernel.processes)),
        "cgroup.subtree_control": "",
        "cgroup.threads": lambda: lines(map(str, kernel.threads)),
        "cpuset.cpus.effective": every,
        "cpuset.mems.effective": 0,
    }


def hardware(kernel: Kernel) -> Tree:
    count = kernel.options.cpus
    every, names = cpu_list((1 << count) - 1), [f"cpu{number}" for number in range(count)]
    cores: Tree = {
        **dict.fromkeys(("online", "possible", "present"), every),
        **{name: folder(partial(_core, kernel, number)) for number, name in enumerate(names)},
        "cpufreq": {"policy0": _frequency(kernel)},
        **dict.fromkeys(("isolated", "offline"), ""),
        "kernel_max": max(255, count - 1),
        "smt": {"active": 0, "control": "notsupported"},
    }
    nodes: Tree = {
        **dict.fromkeys(("has_cpu", "has_memory", "has_normal_memory", "online", "possible"), 0),
        "node0": {
            **{name: Link(f"../../cpu/{name}") for name in names},
            "cpulist": every,
            "cpumap": cpu_mask((1 << count) - 1, count),
            "distance": 10,
            "meminfo": partial(_node_memory, kernel),
        },
    }
    on_bus = {name: Link(f"../../../devices/system/cpu/{name}") for name in names}
    huge_pages = {"enabled": "always madvise [never]", "defrag": "always madvise [never]"}
    return {
        "block": {},
        "bus": {"cpu": {"devices": on_bus}},
        "class": {"net": LOOPBACK_DEVICE},
        "devices": {"system": {"cpu": cores, "node": nodes}},
        "fs": {"cgroup": _root_group(kernel, every)},
        "kernel": {"mm": {"transparent_hugepage": huge_pages}},
    }
