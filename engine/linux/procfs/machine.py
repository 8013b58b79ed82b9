"""The files of /proc that describe the whole machine."""

import os
from functools import partial

from blockwatt.engine.cpu.memory import PAGE_SIZE
from blockwatt.engine.linux.common.clock import BOOT_REALTIME_NS, BOOT_UPTIME_NS, NS_PER_S
from blockwatt.engine.linux.files.hostlocks import END_OF_FILE
from blockwatt.engine.linux.files.nodes import Folder, Link, Text
from blockwatt.engine.linux.memory.space import is_data
from blockwatt.engine.linux.process.tasks import KERNEL_RELEASE, Kernel
from blockwatt.engine.linux.procfs import ipc
from blockwatt.engine.linux.procfs.hardware import CONTROLLERS
from blockwatt.engine.linux.procfs.mounts import filesystems
from blockwatt.engine.linux.procfs.network import network
from blockwatt.engine.linux.procfs.processes import TICK_NS
from blockwatt.engine.linux.procfs.settings import KERNEL_VERSION, settings
from blockwatt.engine.linux.procfs.tree import Tree, folder, kilobytes, lines


def _meminfo(kernel: Kernel) -> str:
    """Only private pages count. There is no swap, and files are cached by the host."""
    total, used = kernel.physical.limit_bytes, kernel.physical.used_bytes
    spaces = dict.fromkeys(process.memory for process in kernel.processes.values())
    promised = sum(region.size for space in spaces for region in space.regions if is_data(region))
    names = (
        "MemTotal MemFree MemAvailable Buffers Cached SwapCached Active Inactive Active(anon) "
        "Inactive(anon) Active(file) Inactive(file) SwapTotal SwapFree Dirty Writeback AnonPages "
        "Mapped Shmem Slab SReclaimable SUnreclaim PageTables CommitLimit Committed_AS"
    )
    figures = dict.fromkeys(names.split(), 0)
    figures |= {"MemTotal": total, "CommitLimit": total // 2, "Committed_AS": promised}
    figures |= dict.fromkeys(("MemFree", "MemAvailable"), max(0, total - used))
    return kilobytes(figures | dict.fromkeys(("Active", "Active(anon)", "AnonPages"), used))


def _vmstat(kernel: Kernel) -> str:
    total, used = kernel.physical.limit_bytes // PAGE_SIZE, kernel.physical.used_bytes // PAGE_SIZE
    figures = {"nr_free_pages": max(0, total - used), "nr_anon_pages": used}
    figures |= dict.fromkeys(("pgpgin", "pgpgout", "pswpin", "pswpout", "pgmajfault"), 0)
    return lines(f"{name} {count}" for name, count in figures.items())


def _locks(kernel: Kernel) -> str:
    rows = []
    for inode in kernel.filesystem.namespace.activity.open_files:
        tables = {"POSIX": inode.locks.ranges, "FLOCK": inode.locks.whole} if inode.locks else {}
        file = f"{os.major(inode.device):02x}:{os.minor(inode.device):02x}:{inode.number}"
        for name, table in tables.items():
            for _, kind, start, end, pid in table.held:
                what = f"{'OFDLCK' if name == 'POSIX' and pid < 0 else name:<6} ADVISORY "
                place = f"{file} {start} {'EOF' if end == END_OF_FILE else end - 1}"
                rows.append(f"{what} {'WRITE' if kind else 'READ'} {pid} {place}")
    return lines(f"{number}: {row}" for number, row in enumerate(rows, 1))


def _running(kernel: Kernel) -> int:
    return sum(thread.wait is None for thread in kernel.threads.values())


def _stat(kernel: Kernel) -> str:
    clock = kernel.clock
    total = (BOOT_UPTIME_NS + clock.now_ns) // TICK_NS
    times = {}
    for core in kernel.cores.all:
        busy = kernel.cores.busy_time_of(core)
        user, system = clock.in_ticks(busy - core.system), clock.in_ticks(core.system)
        times[f"cpu{core.number}"] = user, 0, system, total - clock.in_ticks(busy)
    every = {"cpu ": tuple(map(sum, zip(*times.values(), strict=True))), **times}
    rows = [f"{name} {' '.join(map(str, ticks))} 0 0 0 0 0 0" for name, ticks in every.items()]
    usages = [usage for one in kernel.processes.values() for usage in (one.usage, one.child_usage)]
    switches = sum(usage.waits + usage.preemptions for usage in usages)
    rows += [
        "intr 0",
        f"ctxt {switches}",
        f"btime {(BOOT_REALTIME_NS - BOOT_UPTIME_NS) // NS_PER_S}",
    ]
    rows += [f"processes {kernel.next_id}", f"procs_running {_running(kernel)}", "procs_blocked 0"]
    return lines(rows)


def _uptime(kernel: Kernel) -> str:
    up_ns = BOOT_UPTIME_NS + kernel.clock.now_ns
    times_ns = up_ns, kernel.options.cpus * up_ns - kernel.clock.in_ns(kernel.cores.busy_time)
    return " ".join(f"{time_ns / NS_PER_S:.2f}" for time_ns in times_ns) + "\n"


def _loadavg(kernel: Kernel) -> str:
    return f"0.00 0.00 0.00 {_running(kernel)}/{len(kernel.threads)} {kernel.next_id - 1}\n"


def _cpuinfo(kernel: Kernel) -> str:
    text = ""
    for number in range(kernel.options.cpus):
        fields = {"processor": number, **kernel.abi.describe_core(kernel.options, number)}
        text += "".join(f"{name}\t: {value}\n" for name, value in fields.items()) + "\n"
    return text


def machine(kernel: Kernel) -> Tree:
    made = (_cpuinfo, _loadavg, _locks, _meminfo, _stat, _uptime, _vmstat)
    groups = (f"{name}\t0\t1\t1" for name in CONTROLLERS)
    return {
        **{function.__name__[1:]: partial(function, kernel) for function in made},
        "cgroups": Text(lines(["#subsys_name\thierarchy\tnum_cgroups\tenabled", *groups])),
        "cmdline": "",
        **dict.fromkeys(("diskstats", "modules"), Text("")),
        "filesystems": filesystems,
        "mounts": Link("self/mounts"),
        "net": folder(partial(network, kernel)),
        "partitions": "major minor  #blocks  name\n",
        "swaps": "Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority",
        "sys": folder(partial(settings, kernel)),
        "sysvipc": Folder(partial(ipc.entries, kernel)),
        "version": f"Linux version {KERNEL_RELEASE} (blockwatt) {KERNEL_VERSION}",
    }
