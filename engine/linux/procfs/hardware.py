"""/sys: the recording device's clusters and caches, in one package with one memory."""

from functools import partial

from blockwatt.costs.devices.geometry import Cache
from blockwatt.engine.linux.files.nodes import Link
from blockwatt.engine.linux.process.tasks import Kernel
from blockwatt.engine.linux.procfs.network import LOOPBACK_DEVICE
from blockwatt.engine.linux.procfs.tree import Tree, cpu_list, cpu_mask, folder, kilobytes, lines
from blockwatt.engine.options import Core, GuestOptions

CONTROLLERS = ("cpuset", "cpu", "memory", "pids")
_FULL_CAPACITY = 1024


def _mask(cores: range) -> int:
    return (1 << cores.stop) - (1 << cores.start)


def _cache(options: GuestOptions, number: int, cache: Cache) -> Tree:
    sharers = options.sharers(number, cache)
    policy = {"write_policy": "WriteBack" if cache.writes_back else "WriteThrough"}
    return {
        "coherency_line_size": cache.line_bytes,
        "id": sharers.start,
        "level": cache.level,
        "number_of_sets": cache.sets,
        "physical_line_partition": 1,
        "shared_cpu_list": cpu_list(_mask(sharers)),
        "shared_cpu_map": cpu_mask(_mask(sharers), options.cpus),
        "size": f"{cache.size_bytes >> 10}K",
        "type": cache.kind,
        "ways_of_associativity": cache.ways,
        **({} if cache.kind == "Instruction" else policy),
    }


def _topology(options: GuestOptions, number: int) -> Tree:
    cluster = options.cores[number].cluster
    earlier = {core.cluster for core in options.cores[: cluster.start]}
    found: dict[str, str | int] = {"core_id": number, "cluster_id": len(earlier)}
    groups = {
        **dict.fromkeys(("core_cpus", "thread_siblings"), 1 << number),
        "cluster_cpus": _mask(cluster),
        **dict.fromkeys(("core_siblings", "package_cpus"), _mask(range(options.cpus))),
    }
    for name, cores in groups.items():
        found |= {name: cpu_mask(cores, options.cpus), f"{name}_list": cpu_list(cores)}
    return found | {"physical_package_id": 0}


def _core(kernel: Kernel, number: int) -> Tree:
    options, core = kernel.options, kernel.options.cores[number]
    registers = kernel.abi.core_registers(options, number)
    identification = {name: f"{value:#018x}" for name, value in registers.items()}
    return {
        "cache": {f"index{n}": _cache(options, number, each) for n, each in enumerate(core.caches)},
        "cpu_capacity": max(1, int(_FULL_CAPACITY * core.speed)),
        "cpufreq": Link(f"../cpufreq/policy{core.cluster.start}"),
        "node0": Link("../../node/node0"),
        "online": 1,
        **({"regs": {"identification": identification}} if registers else {}),
        "topology": _topology(options, number),
    }


def _policy(options: GuestOptions, core: Core) -> Tree:
    """Always at the top, whatever frequency prices the run."""
    points = [round(hz) // 1000 for hz in core.frequencies_hz or [options.clock_rate]]
    ends = {"cur": points[-1], "max": points[-1], "min": points[0]}
    return {
        **{f"{a}_{b}_freq": khz for a in ("cpuinfo", "scaling") for b, khz in ends.items()},
        "scaling_available_frequencies": " ".join(map(str, points)),
        **dict.fromkeys(("affected_cpus", "related_cpus"), " ".join(map(str, core.cluster))),
        **dict.fromkeys(("scaling_governor", "scaling_available_governors"), "performance"),
    }


def _policies(options: GuestOptions) -> Tree:
    clusters = {core.cluster.start: core for core in options.cores}
    return {f"policy{first}": _policy(options, core) for first, core in clusters.items()}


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
        "cpufreq": _policies(kernel.options),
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
