"""The addresses at which guests' sockets can be reached."""

import errno
from collections.abc import Hashable, Iterator

from blockwatt.engine.linux.errors import error
from blockwatt.engine.linux.files.file import File

FIRST_PORT, LAST_PORT = 32768, 60999


class Network:
    def __init__(self) -> None:
        #: By inode or abstract name for AF_UNIX, else by type and port.
        self.bound: dict[Hashable, list[File]] = {}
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
