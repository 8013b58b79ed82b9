"""All that the guests of one run share on the file side."""

from __future__ import annotations

import contextlib
import os
import resource
from collections.abc import Callable
from typing import TYPE_CHECKING

from blockwatt.base.isas import Isa
from blockwatt.engine.linux.clock import Clock
from blockwatt.engine.linux.files import paths
from blockwatt.engine.linux.files.descriptors import Descriptors
from blockwatt.engine.linux.files.devices import device_entries
from blockwatt.engine.linux.files.dialects import DIALECTS
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.footprint import Footprint
from blockwatt.engine.linux.files.inodes import Inodes
from blockwatt.engine.linux.files.locks import Waiters
from blockwatt.engine.linux.files.namespace import Location, Namespace
from blockwatt.engine.linux.files.network import Network
from blockwatt.engine.linux.files.nodes import Folder
from blockwatt.engine.linux.files.ptys import Ptys, Sessions
from blockwatt.engine.linux.files.streams import Console, Hold, RealStreams
from blockwatt.engine.linux.journal import Journal
from blockwatt.engine.linux.randomness import Randomness
from blockwatt.engine.options import GuestOptions

if TYPE_CHECKING:
    from blockwatt.engine.linux.files.terminal import Terminal


class Folders:
    """A process's working folder and umask."""

    def __init__(self, location: Location, umask: int) -> None:
        self.location = location
        self.umask = umask

    @property
    def cwd(self) -> str:
        return self.location.path

    def copy(self) -> Folders:
        return Folders(self.location, self.umask)


class FileSystem:
    def __init__(
        self,
        options: GuestOptions,
        isa: Isa,
        clock: Clock,
        journal: Journal,
        randomness: Randomness,
        sysroot: str | None,
        hold: Hold,
    ) -> None:
        self.dialect = DIALECTS[isa]
        self.inodes = Inodes(clock, _busy_folders(options))
        own = paths.program_folder(sysroot, options.argv[0])
        layout = paths.Layout(sysroot, libraries_only=options.sysroot is None, own=own)
        self.footprint = Footprint(journal, layout, options)
        self.namespace = Namespace(layout, self.inodes, self.footprint, options)
        self.on_close: list[Callable[[], None]] = []
        self.lock_waiters = Waiters()
        #: Until this time of the guests' clock, their sleeps take real time.
        self.real_time_until_ns = 0
        self.network = Network(journal)
        self.sessions = Sessions()
        self._streams = (
            Console(self.inodes, journal)
            if options.console
            else RealStreams(self.inodes, journal, hold, options.kept_streams)
        )
        ptys = Ptys(self.inodes, self.sessions)
        self.devices = device_entries(randomness, ptys, self._streams.open_terminal)
        self.namespace.mounts["dev"] = Folder(self.devices)
        # Each guest has a umask and a limit on open files; the host's would apply on top of those.
        self._host_umask = os.umask(0)
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        with contextlib.suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    def first_folders(self) -> Folders:
        return Folders(self.namespace.location(paths.working_folder()), self._host_umask)

    def first_descriptors(self) -> Descriptors:
        descriptors = Descriptors()
        for fd in range(3):
            if file := self._streams.open(fd):
                descriptors.put(fd, file)
        return descriptors

    def give_terminal_to(self, leader: int) -> None:
        """Make the run's terminal, if it has one, control the first process's session."""
        if self.terminal:
            self.sessions.attach(self.terminal, self._streams.open_terminal, leader, leader)

    @property
    def terminal(self) -> Terminal | None:
        """The one that the run was started on."""
        return self._streams.terminal

    @property
    def foreground_group(self) -> int:
        """The process group that the console's keys signal; 0 for the first process's."""
        return self.terminal.group if self.terminal else 0

    def type_to_console(self, data: bytes) -> list[str]:
        """Gives the names of the signals that the keys raise."""
        return self._streams.terminal.type(data) if isinstance(self._streams, Console) else []

    def open_error_stream(self) -> File | None:
        """The run's standard error, whatever guests have done with their own."""
        return self._streams.open(2)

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
        if isinstance(self._streams, RealStreams) and self._streams.terminal:
            with contextlib.suppress(OSError):
                self._streams.terminal.restore()


def _busy_folders(options: GuestOptions) -> set[str]:
    folders = [*paths.own_folders(), *map(os.path.dirname, options.hidden_paths)]
    return {"/", *(step for folder in folders for step in paths.ancestors(folder))}
