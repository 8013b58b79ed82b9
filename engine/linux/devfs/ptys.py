"""Pseudo-terminals between guests, and which terminal controls which session."""

import errno
import itertools
import os
import stat
import termios
from collections.abc import Callable
from select import POLLERR, POLLHUP, POLLIN, POLLOUT

from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.devfs.streams import TerminalFile
from blockwatt.engine.linux.devfs.terminals import MAX_LINE, VirtualTerminal
from blockwatt.engine.linux.files.file import Data, Duplex, File, would_block
from blockwatt.engine.linux.files.inodes import PTS, Inode, Inodes
from blockwatt.engine.linux.files.terminal import Terminal

MAX_PTYS = 1024
PTS_MAJOR = 136
_CAPACITY = 65536


class Sessions:
    """What terminals need of processes. The layer that knows them fills in the two functions."""

    def __init__(self) -> None:
        self.current: Callable[[], int] = lambda: 0
        self.signal_group: Callable[[int, str], None] = lambda group, name: None
        #: By session: its controlling terminal, and what opens that for /dev/tty.
        self._controlling: dict[int, tuple[Terminal, Callable[[int], File]]] = {}

    def attach(
        self, terminal: Terminal, opener: Callable[[int], File], session: int, group: int
    ) -> None:
        self.detach(terminal)
        self._controlling[session] = terminal, opener
        terminal.session, terminal.group = session, group

    def detach(self, terminal: Terminal) -> None:
        if terminal.session is not None:
            del self._controlling[terminal.session]
        terminal.session, terminal.group = None, 0

    def has_terminal(self, session: int) -> bool:
        return session in self._controlling

    def open_controlling(self, flags: int) -> File:
        return required(self._controlling.get(self.current()), errno.ENXIO)[1](flags)

    def describe(self, session: int) -> tuple[int, int]:
        """The number of its terminal's device, and the group in the foreground."""
        if session not in self._controlling:
            return 0, -1
        terminal = self._controlling[session][0]
        return terminal.device, terminal.group

    def signal(self, terminal: Terminal, name: str) -> None:
        if terminal.group:
            self.signal_group(terminal.group, name)


class Master(Duplex):
    medium = "terminal"
    noun = "a pseudo-terminal"
    terminal: VirtualTerminal

    def __init__(self, inode: Inode, flags: int, path: str, ptys: "Ptys", number: int) -> None:
        super().__init__(inode, flags, path)
        self.number = number
        self.terminal = VirtualTerminal(self.show, WaitQueue())
        self.terminal.device = os.makedev(PTS_MAJOR, number)
        self.locked = True
        self.stopped = False
        self.screen = bytearray()
        self.screen_writers = WaitQueue()
        #: None until the first is opened.
        self.slaves: int | None = None
        self._ptys = ptys

    def show(self, data: bytes) -> None:
        flags = self.terminal.settings().output
        if flags & termios.OPOST and flags & termios.ONLCR:
            data = data.replace(b"\n", b"\r\n")
        # Echo that nobody reads is dropped.
        if len(self.screen) < 2 * _CAPACITY:
            self.screen += data
        self.readers.wake()

    def open_slave(self, flags: int) -> File:
        if self.locked or self.terminal.hung_up:
            raise error(errno.EIO)
        path = f"/dev/pts/{self.number}"
        inode = self._ptys.inodes.named(path, PTS, stat.S_IFCHR | 0o620, self.terminal.device)
        return Slave(inode, flags, path, self)

    def release(self) -> None:
        del self._ptys.masters[self.number]
        sessions, leader = self._ptys.sessions, self.terminal.session
        self.terminal.hung_up = True
        self.terminal.discard_input()
        sessions.detach(self.terminal)
        if leader is not None:
            sessions.signal_group(leader, "SIGHUP")
            sessions.signal_group(leader, "SIGCONT")
        self.terminal.readers.wake()
        self.screen_writers.wake()

    def read(self, size: int) -> bytes:
        if size and not self.screen:
            raise error(errno.EIO) if self.slaves == 0 else would_block()
        data = bytes(self.screen[:size])
        del self.screen[:size]
        self.screen_writers.wake()
        return data

    def write(self, data: Data) -> int:
        if self.terminal.available() >= _CAPACITY:
            raise would_block()
        keys = bytes(data[:MAX_LINE])
        for name in self.terminal.type(keys):
            self._ptys.sessions.signal(self.terminal, name)
        return len(keys)

    def available(self) -> int:
        return len(self.screen)

    def poll(self) -> int:
        events = POLLOUT if self.terminal.available() < _CAPACITY else 0
        return events | (POLLIN if self.screen else 0) | (POLLHUP if self.slaves == 0 else 0)


class Slave(TerminalFile):
    def __init__(self, inode: Inode, flags: int, path: str, master: Master) -> None:
        super().__init__(inode, flags, path, master.terminal)
        self.writers = master.screen_writers
        self._master = master
        master.slaves = (master.slaves or 0) + 1

    def release(self) -> None:
        self._master.slaves = (self._master.slaves or 1) - 1
        self._master.wake_all()

    def read(self, size: int) -> bytes:
        data = super().read(size)
        self._master.writers.wake()
        return data

    def write(self, data: Data) -> int:
        if self.terminal.hung_up:
            raise error(errno.EIO)
        room = self._room()
        if room <= 0:
            raise would_block()
        self._master.show(bytes(data[:room]))
        return min(len(data), room)

    def poll(self) -> int:
        if self.terminal.hung_up:
            return POLLIN | POLLOUT | POLLERR | POLLHUP
        return super().poll() & ~(POLLOUT if self._room() <= 0 else 0)

    def _room(self) -> int:
        return 0 if self._master.stopped else _CAPACITY - len(self._master.screen)

    def control_flow(self, action: int) -> None:
        """As `tcflow`: stop or restart its own output, or ask the other side to."""
        if action in (termios.TCOOFF, termios.TCOON):
            self._master.stopped = action == termios.TCOOFF
            self.writers.wake()
        else:
            key = termios.VSTOP if action == termios.TCIOFF else termios.VSTART
            self._master.show(self.terminal.settings().keys[key : key + 1])

    def reopen(self, flags: int) -> File:
        return self._master.open_slave(flags)


class Ptys:
    def __init__(self, inodes: Inodes, sessions: Sessions) -> None:
        self.inodes = inodes
        self.sessions = sessions
        self.masters: dict[int, Master] = {}

    def open_master(self, inode: Inode, flags: int, path: str) -> File:
        number = next(n for n in itertools.count() if n not in self.masters)
        if number >= MAX_PTYS:
            raise error(errno.ENOSPC)
        self.masters[number] = Master(inode, flags, path, self, number)
        return self.masters[number]
