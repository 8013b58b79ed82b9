"""/proc and /sys, made from the guest machine's own state. The host's never show through."""

from collections.abc import Mapping
from functools import partial

from blockwatt.engine.linux.files.nodes import Entry, Folder, Link
from blockwatt.engine.linux.process.signalling import raise_in_thread, signal_group
from blockwatt.engine.linux.process.tasks import INIT_PID, Kernel, Thread
from blockwatt.engine.linux.procfs.hardware import hardware
from blockwatt.engine.linux.procfs.machine import machine
from blockwatt.engine.linux.procfs.processes import INIT, Task
from blockwatt.engine.linux.procfs.tree import folder


def caller_of(kernel: Kernel) -> Thread:
    assert kernel.current, "files are reached only in a system call"
    return kernel.current


class ProcFolder(Folder):
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._fixed = folder(partial(machine, kernel))

    def entries(self) -> Mapping[str, Entry]:
        names = [*self._fixed.entries(), "self", "thread-self", *map(str, self._kernel.processes)]
        return {name: entry for name in names if (entry := self.child(name))}

    def child(self, name: str) -> Entry | None:
        kernel, caller = self._kernel, caller_of(self._kernel)
        if name == "self":
            return Link(str(caller.process.pid))
        if name == "thread-self":
            return Link(f"{caller.process.pid}/task/{caller.tid}")
        if not (name.isascii() and name.isdigit()):
            return self._fixed.child(name)
        if int(name) == INIT_PID:
            return folder(lambda: INIT)
        thread = kernel.threads.get(int(name))
        process = thread.process if thread else kernel.processes.get(int(name))
        return Folder(Task(process, thread, alone=False).entries) if process else None


def mount(kernel: Kernel) -> None:
    """Add /proc and /sys, and tell the file side what it needs to know of processes."""
    filesystem, devices = kernel.filesystem, kernel.devices
    filesystem.namespace.mounts["proc"] = ProcFolder(kernel)
    filesystem.namespace.mounts["sys"] = folder(partial(hardware, kernel))
    filesystem.inodes.size_limit = lambda: caller_of(kernel).process.limits["FSIZE"][0]
    filesystem.inodes.on_too_large = lambda: raise_in_thread(caller_of(kernel), "SIGXFSZ")
    devices.sessions.current = lambda: caller_of(kernel).process.session_id
    devices.sessions.signal_group = lambda group, name: signal_group(kernel, group, name)
