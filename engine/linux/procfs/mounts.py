"""The file systems that guests are told of. All of the host's files pass for one."""

import os

from blockwatt.engine.linux.process.tasks import Kernel
from blockwatt.engine.linux.procfs.tree import lines

#: The type by the place, each after the one that it lies on.
MOUNTS = {
    "/": "ext4",
    "/dev": "devtmpfs",
    "/dev/pts": "devpts",
    "/dev/shm": "tmpfs",
    "/proc": "proc",
    "/sys": "sysfs",
    "/sys/fs/cgroup": "cgroup2",
}
_OPTIONS = "rw,nosuid,noatime"


def mounts() -> str:
    return lines(f"{kind} {place} {kind} {_OPTIONS} 0 0" for place, kind in MOUNTS.items())


def mountinfo(kernel: Kernel) -> str:
    numbers, rows = {place: n for n, place in enumerate(MOUNTS, 1)}, []
    for place, kind in MOUNTS.items():
        node = kernel.filesystem.namespace.node(place)
        if node.mode:
            below = numbers.get("/" + place.split("/")[1], 1) if place.count("/") > 1 else 1
            device = f"{os.major(node.inode.device)}:{os.minor(node.inode.device)}"
            rows.append(
                f"{numbers[place]} {below} {device} / {place} {_OPTIONS} - {kind} {kind} rw"
            )
    return lines(rows)


def filesystems() -> str:
    return lines(f"{'' if kind == 'ext4' else 'nodev'}\t{kind}" for kind in MOUNTS.values())
