"""/dev. To add a device, write its `File` and give it a line in `Devices`."""

import errno
import functools
from collections.abc import Callable

from blockwatt.engine.counting.journal import Journal
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.common.randomness import Randomness
from blockwatt.engine.linux.devfs.ptys import PTS_MAJOR, Master, Ptys, Sessions
from blockwatt.engine.linux.devfs.streams import Console, Hold, RealStreams
from blockwatt.engine.linux.files.descriptors import Descriptors
from blockwatt.engine.linux.files.file import Data, File, Medium
from blockwatt.engine.linux.files.filesystem import FileSystem
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.linux.files.nodes import Device, Entry, Folder, Link
from blockwatt.engine.linux.files.terminal import CONSOLE_DEVICE
from blockwatt.engine.options import GuestOptions

#: What Linux says of its pool of random bytes, once that is ready.
ENTROPY_BITS = 256


class Null(File):
    medium: Medium = "nothing"

    def read(self, size: int) -> bytes:
        return b""

    def write(self, data: Data) -> int:
        return len(data)

    def read_at(self, size: int, offset: int) -> bytes:
        return self.read(size)

    def write_at(self, data: Data, offset: int) -> int:
        return self.write(data)

    def seek(self, offset: int, whence: int) -> int:
        return 0

    def reopen(self, flags: int) -> File:
        return type(self)(self.inode, flags, self.path)


class Zero(Null):
    def read(self, size: int) -> bytes:
        return bytes(size)

    def mapping_source(self, shared: bool) -> tuple[int, str, bool, bool]:
        return -1, self.path, self.readable, self.writable


class Full(Null):
    def read(self, size: int) -> bytes:
        return bytes(size)

    def write(self, data: Data) -> int:
        raise error(errno.ENOSPC)


class Random(Null):
    medium = "text"

    def __init__(self, inode: Inode, flags: int, path: str, source: Randomness) -> None:
        super().__init__(inode, flags, path)
        self._source = source

    def read(self, size: int) -> bytes:
        return self._source.for_keys(size)

    def reopen(self, flags: int) -> File:
        return Random(self.inode, flags, self.path, self._source)


def _by_flags(opener: Callable[[int], File]) -> Callable[[Inode, int, str], File]:
    """For a device that stands for a terminal, which has an inode and a name of its own."""
    return lambda inode, flags, path: opener(flags)


def _slave(master: Master) -> Entry:
    return Device(PTS_MAJOR, master.number, _by_flags(master.open_slave))


class Devices:
    def __init__(
        self,
        options: GuestOptions,
        files: FileSystem,
        journal: Journal,
        source: Randomness,
        hold: Hold,
    ) -> None:
        self.sessions = Sessions()
        self._real = RealStreams(files, journal, hold, options.kept_streams)
        self._passed_fds = options.passed_fds
        self.streams = Console(files.inodes, journal) if options.console else self._real
        ptys = Ptys(files.inodes, self.sessions)
        seeded = functools.partial(Random, source=source)
        self.entries: dict[str, Entry] = {
            "null": Device(1, 3, Null),
            "zero": Device(1, 5, Zero),
            "full": Device(1, 7, Full),
            "random": Device(1, 8, seeded),
            "urandom": Device(1, 9, seeded),
            "tty": Device(5, 0, _by_flags(self.sessions.open_controlling)),
            "console": Device(*CONSOLE_DEVICE, _by_flags(self.streams.open_terminal)),
            "ptmx": Device(5, 2, ptys.open_master),
            "pts": Folder(lambda: {str(n): _slave(master) for n, master in ptys.masters.items()}),
            "fd": Link("/proc/self/fd"),
            "stdin": Link("/proc/self/fd/0"),
            "stdout": Link("/proc/self/fd/1"),
            "stderr": Link("/proc/self/fd/2"),
            # Only for the listing: the folder itself is the host's.
            "shm": Folder({}),
        }
        files.namespace.mounts["dev"] = Folder(self.entries)

    def give_streams_to(self, leader: int) -> Descriptors:
        """The first process's descriptors. A terminal among them controls its session."""
        descriptors = Descriptors()
        for fd in range(3):
            if file := self.streams.open(fd):
                descriptors.put(fd, file)
        for fd in self._passed_fds:
            descriptors.put(fd, self._real.take_over(fd))
        if terminal := self.streams.terminal:
            self.sessions.attach(terminal, self.streams.open_terminal, leader, leader)
        return descriptors
