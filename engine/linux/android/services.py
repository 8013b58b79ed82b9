"""Gives an Android tree's programs what its kernel and `init` would."""

import os

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.linux.android.ashmem import Ashmem, ashmem_ioctl
from blockwatt.engine.linux.android.log import add_log
from blockwatt.engine.linux.android.properties import Properties, read_properties
from blockwatt.engine.linux.exec.command import environment
from blockwatt.engine.linux.files.android_tree import DATA_FOLDER, Tree, find_tree
from blockwatt.engine.linux.files.nodes import Device
from blockwatt.engine.linux.process.tasks import Kernel
from blockwatt.engine.linux.syscalls.ioctls import DEVICE_IOCTLS


def mount(kernel: Kernel) -> None:
    """Does nothing unless the sysroot is an Android tree."""
    tree = find_tree(kernel.options.sysroot)
    if tree is None:
        return
    devices = kernel.devices.entries
    devices["ashmem"] = Device(10, 55, Ashmem)
    DEVICE_IOCTLS[Ashmem] = ashmem_ioctl
    devices["__properties__"] = Properties(read_properties(f"{tree.system}/build.prop"))
    add_log(kernel)
    _add_data_folder(kernel, tree)


def _add_data_folder(kernel: Kernel, tree: Tree) -> None:
    # Slow to import, and of no use to other guests.
    from pathlib import Path

    from blockwatt.engine.linux.android.boot import Boot, BootOptions, make_cache_folders
    from blockwatt.engine.linux.android.data import DataFolder

    filesystem, variables = kernel.filesystem, environment(kernel.options)
    if (chosen := variables["ANDROID_DATA"]) != f"/{DATA_FOLDER}":
        try:
            make_cache_folders(Path(filesystem.namespace.layout.locate(os.path.abspath(chosen))))
        except OSError as problem:
            raise BlockwattError(f"cannot use ANDROID_DATA={chosen}: {problem.strerror}") from None
        return
    if isinstance(kernel.options, BootOptions):
        filesystem.namespace.layout.bound[DATA_FOLDER] = kernel.options.data
        return
    data = DataFolder(Boot(tree, kernel.options))
    filesystem.namespace.layout.bound[DATA_FOLDER] = str(data.path)
    filesystem.on_close.append(data.close)
