"""The files of /proc and /sys that describe the whole machine."""

from collections.abc import Mapping

from blockwatt.engine.linux.common.clock import BOOT_REALTIME_NS, BOOT_UPTIME_NS, NS_PER_S
from blockwatt.engine.linux.files.descriptors import MAX_DESCRIPTORS
from blockwatt.engine.linux.files.nodes import Entry, Folder, Link, Text
from blockwatt.engine.linux.files.pipes import MAX_CAPACITY
from blockwatt.engine.linux.memory.space import LOWEST_ADDRESS, MAX_REGIONS
from blockwatt.engine.linux.process.tasks import HOST_NAME, KERNEL_RELEASE, Kernel
from blockwatt.engine.linux.procfs.processes import MOUNTS, TICK_NS
from blockwatt.engine.linux.sockets.local import MAX_BACKLOG
from blockwatt.engine.linux.sockets.network import FIRST_PORT, LAST_PORT

KERNEL_VERSION = "#1 SMP"
Tree = Mapping[str, "Tree | Entry | str | int"]


def _entries(tree: Tree) -> dict[str, Entry]:
    """A mapping becomes a folder, and a plain value a file of one line."""

    def entry(value: Tree | Entry | str | int) -> Entry:
        if isinstance(value, Mapping):
            return Folder(_entries(value))
        return value if isinstance(value, Entry) else Text(f"{value}\n")

    return {name: entry(value) for name, value in tree.items()}


def _meminfo(kernel: Kernel) -> str:
    total_kb = kernel.physical.limit_bytes >> 10
    free_kb = max(0, total_kb - (kernel.physical.used_bytes >> 10))
    figures = {"MemTotal": total_kb, "MemFree": free_kb, "MemAvailable": free_kb}
    unused = ["Buffers", "Cached", "SwapCached", "Active", "Inactive", "SwapTotal", "SwapFree"]
    figures |= dict.fromkeys([*unused, "Shmem", "SReclaimable"], 0)
    return "".join(f"{name + ':':<16}{kb:>8} kB\n" for name, kb in figures.items())


def _running(kernel: Kernel) -> int:
    return sum(thread.wait is None for thread in kernel.threads.values())


def _stat(kernel: Kernel) -> str:
    clock, cpus = kernel.clock, kernel.options.cpus
    busy = clock.duration_ns(clock.instructions) // TICK_NS
    total = (BOOT_UPTIME_NS + clock.now_ns) // TICK_NS
    # All guests share one timeline, which counts as the first core's.
    times = {"cpu ": (busy, cpus * total - busy), "cpu0": (busy, total - busy)}
    times |= {f"cpu{number}": (0, total) for number in range(1, cpus)}
    lines = [f"{name} {user} 0 0 {idle} 0 0 0 0 0 0" for name, (user, idle) in times.items()]
    lines += ["intr 0", "ctxt 0", f"btime {(BOOT_REALTIME_NS - BOOT_UPTIME_NS) // NS_PER_S}"]
    lines += [f"processes {kernel.next_id}", f"procs_running {_running(kernel)}", "procs_blocked 0"]
    return "\n".join(lines) + "\n"


def _uptime(kernel: Kernel) -> str:
    times_ns = (BOOT_UPTIME_NS + kernel.clock.now_ns, BOOT_UPTIME_NS + kernel.clock.idle_ns)
    return " ".join(f"{time_ns / NS_PER_S:.2f}" for time_ns in times_ns) + "\n"


def _loadavg(kernel: Kernel) -> str:
    return f"0.00 0.00 0.00 {_running(kernel)}/{len(kernel.threads)} {kernel.next_id - 1}\n"


def _uuid(kernel: Kernel) -> str:
    digits = kernel.randomness.for_keys(15).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-8{digits[15:18]}-{digits[18:]}\n"


def _settings(kernel: Kernel) -> Tree:
    return {
        "fs": {"file-max": 2**31 - 1, "nr_open": MAX_DESCRIPTORS, "pipe-max-size": MAX_CAPACITY},
        "kernel": {
            "cap_last_cap": 40,
            "hostname": HOST_NAME,
            "ngroups_max": 65536,
            "osrelease": KERNEL_RELEASE,
            "ostype": "Linux",
            "pid_max": 4194304,
            "random": {
                "boot_id": "00000000-0000-4000-8000-000000000001",
                "entropy_avail": 256,
                "uuid": Text(lambda: _uuid(kernel)),
            },
            "threads-max": kernel.options.task_limit,
            "version": KERNEL_VERSION,
        },
        "net": {
            "core": {"somaxconn": MAX_BACKLOG},
            "ipv4": {"ip_local_port_range": f"{FIRST_PORT}\t{LAST_PORT}"},
        },
        "vm": {
            "max_map_count": MAX_REGIONS,
            "mmap_min_addr": LOWEST_ADDRESS,
            "overcommit_memory": 0,
        },
    }


def _cpuinfo(kernel: Kernel) -> str:
    text = ""
    for number in range(kernel.options.cpus):
        lines = {"processor": number, **kernel.abi.describe_core(kernel.options, number)}
        text += "".join(f"{name}\t: {value}\n" for name, value in lines.items()) + "\n"
    return text


def proc_entries(kernel: Kernel) -> dict[str, Entry]:
    kinds = (f"{'' if kind == 'ext4' else 'nodev'}\t{kind}" for _, kind, _ in MOUNTS)
    return _entries(
        {
            "cgroups": "#subsys_name\thierarchy\tnum_cgroups\tenabled",
            "cmdline": "",
            "cpuinfo": Text(lambda: _cpuinfo(kernel)),
            "filesystems": "\n".join(dict.fromkeys(kinds)),
            "loadavg": Text(lambda: _loadavg(kernel)),
            "meminfo": Text(lambda: _meminfo(kernel)),
            "mounts": Link("self/mounts"),
            "net": {"if_inet6": f"{1:032x} 01 80 10 80       lo"},
            "stat": Text(lambda: _stat(kernel)),
            "sys": _settings(kernel),
            "uptime": Text(lambda: _uptime(kernel)),
            "version": f"Linux version {KERNEL_RELEASE} (blockwatt) {KERNEL_VERSION}",
        }
    )


def _mask(bits: int, cpus: int) -> str:
    return ",".join(f"{bits >> low & 0xFFFFFFFF:08x}" for low in reversed(range(0, cpus, 32)))


def sys_entries(kernel: Kernel) -> dict[str, Entry]:
    cpus = kernel.options.cpus
    every = f"0-{cpus - 1}" if cpus > 1 else "0"

    def core(number: int) -> Entry:
        topology: Tree = {
            "core_id": number,
            "core_siblings": _mask((1 << cpus) - 1, cpus),
            "core_siblings_list": every,
            "physical_package_id": 0,
            "thread_siblings": _mask(1 << number, cpus),
            "thread_siblings_list": number,
        }
        return Folder(lambda: _entries({"online": 1, "topology": topology}))

    cores: Tree = {
        **dict.fromkeys(("online", "possible", "present"), every),
        **{f"cpu{number}": core(number) for number in range(cpus)},
        "kernel_max": max(255, cpus - 1),
        "offline": "",
    }
    huge_pages: Tree = {"transparent_hugepage": {"enabled": "always madvise [never]"}}
    return _entries({"devices": {"system": {"cpu": cores}}, "fs": {}, "kernel": {"mm": huge_pages}})
