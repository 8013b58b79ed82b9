"""All that the guests of one run share on the file side."""

from __future__ import annotations

import os
from collections.abc import Callable

from blockwatt.engine.counting.journal import Journal
from blockwatt.engine.counting.waits import Waits
from blockwatt.engine.linux.common.clock import Clock
from blockwatt.engine.linux.common.hostfds import raise_limit
from blockwatt.engine.linux.files import paths
from blockwatt.engine.linux.files.footprint import Footprint
from blockwatt.engine.linux.files.inodes import Inodes
from blockwatt.engine.linux.files.locks import Waiters
from blockwatt.engine.linux.files.namespace import Location, Namespace
from blockwatt.engine.options import GuestOptions


class Folders:
    """A process's working folder and umask."""

    def __init__(self, location: Location, umask: int) -> None:
        self.location = location
        self.umask = umask

    def copy(self) -> Folders:
        return Folders(self.location, self.umask)


class FileSystem:
    def __init__(
        self,
        options: GuestOptions,
        clock: Clock,
        waits: Waits,
        journal: Journal,
        sysroot: str | None,
    ) -> None:
        self.inodes = Inodes(clock, waits, _busy_folders(options))
        own = paths.program_folder(sysroot, options.argv[0])
        layout = paths.Layout(sysroot, libraries_only=options.sysroot is None, own=own)
        self.footprint = Footprint(journal, layout, options)
        self.namespace = Namespace(layout, self.inodes, self.footprint, options)
        self.on_close: list[Callable[[], None]] = []
        self.lock_waiters = Waiters()
        #: Until this time of the guests' clock, their sleeps take real time.
        self.real_time_until_ns = 0
        # Each guest has a umask and a limit on open files; the host's would apply on top of those.
        self._host_umask = os.umask(0)
        raise_limit()

    def first_folders(self) -> Folders:
        return Folders(self.namespace.location(paths.working_folder()), self._host_umask)

    def is_android(self, path: str) -> bool:
        """Such a file may be run whatever its mode: copies of Android trees often lose theirs."""
        return "system" in self.namespace.layout.bound and path.startswith("/system/")

    def perf_map_path(self, pid: int) -> str:
        """Where on the host a guest's /tmp/perf-PID.map is, if it has one."""
        return f"{self.namespace.layout.private}/perf-{pid}.map"

    def close(self) -> None:
        os.umask(self._host_umask)
        for action in self.on_close:
            action()
        if os.path.isdir(self.namespace.layout.private):
            import shutil  # Slow to import, and seldom needed.

            shutil.rmtree(self.namespace.layout.private, ignore_errors=True)


def _busy_folders(options: GuestOptions) -> set[str]:
    folders = [*paths.own_folders(), *map(os.path.dirname, options.hidden_paths)]
    return {"/", *(step for folder in folders for step in paths.ancestors(folder))}
