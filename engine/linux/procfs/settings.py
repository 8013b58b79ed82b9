"""/proc/sys. Guests can read the settings, but not change them."""

from blockwatt.engine.linux.devfs.entries import ENTROPY_BITS
from blockwatt.engine.linux.devfs.ptys import MAX_PTYS
from blockwatt.engine.linux.files.activity import BREAK_TIME_S
from blockwatt.engine.linux.files.descriptors import MAX_DESCRIPTORS
from blockwatt.engine.linux.files.inotify import MAX_EVENTS, MAX_WATCHES
from blockwatt.engine.linux.files.pipes import MAX_CAPACITY
from blockwatt.engine.linux.memory.space import LOWEST_ADDRESS, MAX_REGIONS
from blockwatt.engine.linux.process.credentials import LAST_CAPABILITY
from blockwatt.engine.linux.process.tasks import HOST_NAME, KERNEL_RELEASE, Kernel
from blockwatt.engine.linux.procfs import ipc
from blockwatt.engine.linux.procfs.tree import Tree
from blockwatt.engine.linux.sockets.local import MAX_BACKLOG
from blockwatt.engine.linux.sockets.network import FIRST_PORT, LAST_PORT
from blockwatt.engine.linux.sockets.options import BUFFER_BYTES, DEFAULTS, MAX_INT
from blockwatt.engine.linux.sockets.tcp import CONGESTION_CONTROLS

KERNEL_VERSION = "#1 SMP"
_NOBODY = 65534


def _uuid(kernel: Kernel) -> str:
    digits = kernel.randomness.for_keys(15).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-8{digits[15:18]}-{digits[18:]}\n"


def _open_files(kernel: Kernel) -> str:
    files = {file for one in kernel.processes.values() for file in one.descriptors.files.values()}
    return f"{len(files)}\t0\t{MAX_INT}\n"


def _network() -> Tree:
    buffers = ("rmem_default", "rmem_max", "wmem_default", "wmem_max")
    return {
        "core": {"somaxconn": MAX_BACKLOG, **dict.fromkeys(buffers, BUFFER_BYTES)},
        "ipv4": {
            "ip_default_ttl": DEFAULTS["IP_TTL"],
            "ip_local_port_range": f"{FIRST_PORT}\t{LAST_PORT}",
            "ip_unprivileged_port_start": 0,
            "tcp_available_congestion_control": b" ".join(CONGESTION_CONTROLS).decode(),
            "tcp_congestion_control": CONGESTION_CONTROLS[-1].decode(),
            "tcp_keepalive_intvl": DEFAULTS["TCP_KEEPINTVL"],
            "tcp_keepalive_probes": DEFAULTS["TCP_KEEPCNT"],
            "tcp_keepalive_time": DEFAULTS["TCP_KEEPIDLE"],
        },
        "ipv6": {"bindv6only": DEFAULTS["IPV6_V6ONLY"]},
    }


def settings(kernel: Kernel) -> Tree:
    return {
        "crypto": {"fips_enabled": 0},
        "fs": {
            "file-max": MAX_INT,
            "file-nr": lambda: _open_files(kernel),
            "inotify": {
                "max_queued_events": MAX_EVENTS,
                "max_user_instances": MAX_INT,
                "max_user_watches": MAX_WATCHES,
            },
            "lease-break-time": BREAK_TIME_S,
            "leases-enable": 1,
            "mqueue": ipc.QUEUE_SETTINGS,
            "nr_open": MAX_DESCRIPTORS,
            "pipe-max-size": MAX_CAPACITY,
            # No limit.
            **dict.fromkeys(("pipe-user-pages-hard", "pipe-user-pages-soft"), 0),
        },
        "kernel": {
            **ipc.SETTINGS,
            "cap_last_cap": LAST_CAPABILITY,
            "core_pattern": "core",
            "core_uses_pid": 0,
            "domainname": "(none)",
            "hostname": HOST_NAME,
            "ngroups_max": 65536,
            "osrelease": KERNEL_RELEASE,
            "ostype": "Linux",
            **dict.fromkeys(("overflowgid", "overflowuid"), _NOBODY),
            "pid_max": 4194304,
            "pty": {"max": MAX_PTYS},
            "random": {
                "boot_id": "00000000-0000-4000-8000-000000000001",
                **dict.fromkeys(("entropy_avail", "poolsize"), ENTROPY_BITS),
                "uuid": lambda: _uuid(kernel),
            },
            "randomize_va_space": 0,
            "tainted": 0,
            "threads-max": kernel.options.task_limit,
            "version": KERNEL_VERSION,
        },
        "net": _network(),
        "vm": {
            "max_map_count": MAX_REGIONS,
            "min_free_kbytes": 0,
            "mmap_min_addr": LOWEST_ADDRESS,
            "nr_hugepages": 0,
            "overcommit_memory": 0,
            "overcommit_ratio": 50,
            "swappiness": 60,
        },
    }
