"""The first process's descriptors: the real ones, or a console that a viewer types to."""

import contextlib
import errno
import fcntl
import os
import stat
import struct
import time
from collections.abc import Callable, Iterator
from select import POLLIN, POLLOUT

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.counting.journal import Journal
from blockwatt.engine.linux.common.clock import BOOT_REALTIME_NS
from blockwatt.engine.linux.common.errors import required
from blockwatt.engine.linux.common.waiting import OutsideQueue, WaitQueue
from blockwatt.engine.linux.devfs.terminals import RealTerminal, VirtualTerminal
from blockwatt.engine.linux.files.file import Data, Duplex, File
from blockwatt.engine.linux.files.filesystem import FileSystem
from blockwatt.engine.linux.files.hostfiles import HostFile, HostStream, poll_host
from blockwatt.engine.linux.files.inodes import DEV, PIPES, SOCKETS, Inode, Inodes
from blockwatt.engine.linux.files.namespace import Located
from blockwatt.engine.linux.files.paths import guest_path
from blockwatt.engine.linux.files.pipes import PIPE_BUF
from blockwatt.engine.linux.files.terminal import CONSOLE_DEVICE
from blockwatt.engine.linux.sockets.host import adopt_socket

#: Returns when a host descriptor takes more data.
Hold = Callable[[int], None]
_Copy = Callable[[Data], None]

CONSOLE_PATH = "/dev/console"
#: A read of piped input waits this long for more, and this long in all, before it comes back short.
_LULL_MS = 50
_GATHER_S = 0.25


class RedirectedFile(HostFile):
    """A standard stream that is a regular file."""

    def __init__(self, inode: Inode, flags: int, host_fd: int, copy: _Copy) -> None:
        super().__init__(inode, flags, os.readlink(f"/proc/self/fd/{host_fd}"), host_fd)
        self._copy = copy
        if self.writable:
            # Where the run's output goes must not move the guest's clock.
            self.medium = "pipe"

    def write(self, data: Data) -> int:
        written = super().write(data)
        self._copy(data[:written])
        return written


class RealStream(HostStream):
    """A standard stream that is a pipe, socket or device. Others share it, so it stays blocking."""

    def __init__(
        self, inode: Inode, flags: int, path: str, host_fd: int, copy: _Copy, hold: Hold
    ) -> None:
        super().__init__(inode, flags, path, host_fd, WaitQueue())
        self._copy = copy
        self._hold = hold
        self._flowing = stat.S_ISFIFO(inode.mode)
        if os.isatty(host_fd):
            self.medium = "terminal"

    @contextlib.contextmanager
    def _despite_hang_up(self) -> Iterator[None]:
        """A run outlives the login that started it."""
        try:
            yield
        except OSError as problem:
            if problem.errno != errno.EIO or not stat.S_ISCHR(self.inode.mode):
                raise

    def read(self, size: int) -> bytes:
        if not stat.S_ISFIFO(self.inode.mode):
            with self._despite_hang_up():
                return super().read(size)
            return b""
        # How a busy writer's data is cut up is a race, and must not decide what the guest executes.
        if self._flowing:
            poll_host(self.host_fd, POLLIN, _LULL_MS)
        self._flowing = False
        data = more = super().read(size)
        give_up = time.monotonic() + _GATHER_S
        while more and len(data) < size and time.monotonic() < give_up:
            ready = poll_host(self.host_fd, POLLIN, _LULL_MS)
            more = os.read(self.host_fd, size - len(data)) if ready else b""
            data += more
        self._flowing = len(data) == size
        return data

    def write(self, data: Data) -> int:
        self.tried[POLLOUT].wake()
        view, done = memoryview(data), 0
        with self._despite_hang_up():
            while done < len(view):
                if not poll_host(self.host_fd, POLLOUT):
                    self._hold(self.host_fd)
                with contextlib.suppress(BlockingIOError):
                    done += os.write(self.host_fd, view[done : done + PIPE_BUF])
        self._copy(data)
        return len(data)

    def poll(self) -> int:
        # Writes never make a guest wait, however slow the reader outside is.
        return super().poll() | (POLLOUT if self.writable else 0)

    def seek(self, offset: int, whence: int) -> int:
        return os.lseek(self.host_fd, offset, whence)

    def reopen(self, flags: int) -> File:
        file = RealStream(
            self.inode, flags, self.path, os.dup(self.host_fd), self._copy, self._hold
        )
        file.terminal = self.terminal
        return file


class RealStreams:
    def __init__(
        self, files: FileSystem, journal: Journal, hold: Hold, kept: frozenset[int]
    ) -> None:
        self._kept = kept
        self.terminal: RealTerminal | None = None
        self._files = files
        self._hold = hold
        self._journal = journal

    def open(self, fd: int) -> File | None:
        """One of the standard three, which stays open in the emulator too."""
        try:
            flags = fcntl.fcntl(fd, fcntl.F_GETFL) & (3 | os.O_APPEND)
        except OSError:
            return None
        # What goes to a file or a pipe is data, which may be for fewer eyes than the run is.
        stored = os.isatty(fd) or fd in self._kept

        def copy(data: Data) -> None:
            if fd:
                self._journal.add_output(fd, data, stored)

        host_fd = fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 3)
        if os.isatty(fd):
            self.terminal = self.terminal or RealTerminal(fd, self._files.on_close)
            return self._on_terminal(flags, host_fd, copy, self.terminal)
        return self._wrap(flags, host_fd, copy)

    def take_over(self, fd: int) -> File:
        """Another descriptor that the shell passed on. It closes when the guests close it."""
        flags = fcntl.fcntl(fd, fcntl.F_GETFL) & (3 | os.O_APPEND | os.O_NONBLOCK | os.O_PATH)
        mode, namespace = os.fstat(fd).st_mode, self._files.namespace
        if stat.S_ISDIR(mode) or flags & os.O_PATH:
            host_path = os.readlink(f"/proc/self/fd/{fd}")
            os.close(fd)
            node = namespace.node(guest_path(namespace.layout.sysroot, host_path))
            if not node.mode:
                raise BlockwattError(f"guests cannot reach {host_path}, which is descriptor {fd}")
            return Located(namespace, node, flags)
        if stat.S_ISSOCK(mode):
            return adopt_socket(self._files.inodes.anonymous(SOCKETS, mode), flags, fd)
        if os.isatty(fd):
            terminal = self.terminal
            if not terminal or not os.path.sameopenfile(fd, terminal.host_fd):
                terminal = RealTerminal(os.dup(fd), self._files.on_close)
            return self._on_terminal(flags, fd, _no_copy, terminal)
        return self._wrap(flags, fd, _no_copy)

    def _wrap(self, flags: int, host_fd: int, copy: _Copy) -> File:
        found, inodes = os.fstat(host_fd), self._files.inodes
        if stat.S_ISREG(found.st_mode):
            inode = inodes.of(found)
            if flags & 3 != os.O_RDONLY:
                inode.modified_ns = inode.changed_ns = BOOT_REALTIME_NS
            return RedirectedFile(inode, flags, host_fd, copy)
        if stat.S_ISCHR(found.st_mode):
            inode = inodes.anonymous(DEV, found.st_mode, found.st_rdev)
            path = os.readlink(f"/proc/self/fd/{host_fd}")
        else:
            # A socket passes for a pipe: sshd and Node hand those out as standard streams.
            inode = inodes.anonymous(PIPES, stat.S_IFIFO | 0o600)
            path = f"pipe:[{inode.number}]"
        return RealStream(inode, flags, path, host_fd, copy, self._hold)

    def open_terminal(self, flags: int) -> File:
        terminal = required(self.terminal, errno.ENXIO)
        return self._on_terminal(flags, os.dup(terminal.host_fd), _no_copy, terminal)

    def _on_terminal(self, flags: int, host_fd: int, copy: _Copy, terminal: RealTerminal) -> File:
        inode = _console_inode(self._files.inodes)
        file = RealStream(inode, flags, CONSOLE_PATH, host_fd, copy, self._hold)
        file.terminal = terminal
        return file


def _no_copy(data: Data) -> None:
    """Only the standard streams are output that a viewer shows."""


def _console_inode(inodes: Inodes) -> Inode:
    return inodes.named(CONSOLE_PATH, DEV, stat.S_IFCHR | 0o620, os.makedev(*CONSOLE_DEVICE))


class Console:
    """A terminal of 24 rows and 80 columns, whose keys and screen are a viewer's."""

    def __init__(self, inodes: Inodes, journal: Journal) -> None:
        self.inode = _console_inode(inodes)
        self.journal = journal
        self.terminal = VirtualTerminal(lambda data: journal.add_output(1, data), OutsideQueue())
        self.terminal.resize(struct.pack("<4H", 24, 80, 0, 0))

    def open(self, fd: int) -> File | None:
        return ConsoleFile(self, os.O_RDWR, max(fd, 1))

    def open_terminal(self, flags: int) -> File:
        return ConsoleFile(self, flags, 1)


class TerminalFile(Duplex):
    """The programs' side of a virtual terminal."""

    medium = "terminal"
    noun = "input from a terminal"
    terminal: VirtualTerminal

    def __init__(self, inode: Inode, flags: int, path: str, terminal: VirtualTerminal) -> None:
        super().__init__(inode, flags, path)
        self.terminal = terminal
        self.readers = terminal.readers

    def read(self, size: int) -> bytes:
        return self.terminal.read(size)

    def available(self) -> int:
        return self.terminal.available()

    def patience_ns(self, events: int) -> int | None:
        return self.terminal.patience_ns() if events == POLLIN else None

    def poll(self) -> int:
        return POLLOUT | (POLLIN if self.terminal.has_input() else 0)


class ConsoleFile(TerminalFile):
    def __init__(self, console: Console, flags: int, stream: int) -> None:
        super().__init__(console.inode, flags, CONSOLE_PATH, console.terminal)
        self._console = console
        self._stream = stream

    def write(self, data: Data) -> int:
        self._console.journal.add_output(self._stream, data)
        return len(data)

    def reopen(self, flags: int) -> File:
        return ConsoleFile(self._console, flags, self._stream)
