"""The addresses at which guests' sockets can be reached."""

import errno
import os
from collections.abc import Callable, Hashable, Iterator

from blockwatt.engine.counting.journal import Journal
from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.files.file import File

FIRST_PORT, LAST_PORT = 32768, 60999
#: C libraries try these caches of user names and this crash reporter, and do without.
_ROUTINE = ("/var/run/nscd/socket", "/run/systemd/userdb/", "@android:debuggerd")


class NoGuestThere(OSError):
    """Whoever has this address, if anyone, is outside the run."""

    def __init__(self, code: int, address: str) -> None:
        super().__init__(code, os.strerror(code))
        self.address = address


class Network:
    #: This and `credentials` depend on the caller, and are filled in by the layer that knows it.
    #: The inode of the socket at a path, which is made first if the second argument says so.
    socket_file: Callable[[bytes, bool], Hashable]

    def __init__(self, journal: Journal) -> None:
        #: The calling process's PID, user and group.
        self.credentials: Callable[[], tuple[int, int, int]] = lambda: (0, 0, 0)
        #: By inode or abstract name for AF_UNIX, else by type and port.
        self.bound: dict[Hashable, list[File]] = {}
        #: Woken when a listener or a datagram socket has room again.
        self.room = WaitQueue()
        #: Over the loopback, without headers.
        self.carried_bytes = self.carried_packets = 0
        self._journal = journal
        self._next_port = FIRST_PORT

    def add(self, key: Hashable, socket: File) -> None:
        self.bound.setdefault(key, []).append(socket)
        socket.on_release.append(lambda: self._remove(key, socket))

    def _remove(self, key: Hashable, socket: File) -> None:
        self.bound[key].remove(socket)
        if not self.bound[key]:
            del self.bound[key]

    def ports(self) -> Iterator[int]:
        """Ephemeral ports in turn, so that each run is given the same ones."""
        for _ in range(FIRST_PORT, LAST_PORT + 1):
            port = self._next_port
            self._next_port = port + 1 if port < LAST_PORT else FIRST_PORT
            yield port
        raise error(errno.EADDRINUSE)

    def lacks(self, problem: Unsupported) -> None:
        """For a refusal that the guest gets as a message."""
        self._journal.note("unsupported", problem.note("a netlink message"))

    def refused(self, address: str) -> None:
        if not address.startswith(_ROUTINE):
            text = f"no guest answers at {address}; sockets reach outside the run only with --net"
            self._journal.note("network", text)
