"""What a path leads to: a file of the host, or one that the emulator makes up."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Mapping

from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.files.file import Data, File, Positioned
from blockwatt.engine.linux.files.hostfiles import HostFile, descriptor_path
from blockwatt.engine.linux.files.inodes import Inode, Inodes, Status


class Node:
    """Of this class itself, a name that does not exist and cannot be made."""

    #: 0 if it does not exist.
    mode = 0
    #: The path for the host's own calls, if it is a host file.
    host: str | None = None

    def __init__(self, path: str) -> None:
        self.path = path

    @property
    def inode(self) -> Inode:
        raise error(errno.ENOENT)

    def status(self) -> Status:
        return self.inode.status()

    def read_link(self) -> str:
        raise error(errno.EINVAL)

    def follow(self) -> str | File:
        return self.read_link()


class HostNode(Node):
    host: str

    def __init__(self, path: str, host: str, inodes: Inodes) -> None:
        self.path = path
        self.host = host
        self._inodes = inodes
        self._found: os.stat_result | None = None
        try:
            self._found = os.lstat(host)
        except FileNotFoundError:
            return
        self.mode = self._found.st_mode

    @property
    def found(self) -> os.stat_result:
        if self._found is None:
            raise error(errno.ENOENT)
        return self._found

    @property
    def inode(self) -> Inode:
        return self._inodes.of(self.found)

    def status(self) -> Status:
        found = self.found
        return self._inodes.of(found).status(found)

    def read_link(self) -> str:
        return os.readlink(self.host) if stat.S_ISLNK(self.mode) else super().read_link()


class OpenNode(Node):
    """A file reached through a descriptor, whatever has become of its name."""

    def __init__(self, file: File) -> None:
        self.file = file
        self.path = file.name()
        # Even a file of no type, such as an eventfd, has permission bits.
        self.mode = file.status().mode or stat.S_IFREG
        if isinstance(file, HostFile):
            self.host = descriptor_path(file.host_fd)

    @property
    def inode(self) -> Inode:
        return self.file.inode

    def status(self) -> Status:
        return self.file.status()


class Entry:
    """Describes a file of /dev, /proc or /sys."""

    mode = 0
    special_device = 0

    def open(self, inode: Inode, flags: int, path: str) -> File:
        raise error(errno.ENXIO)


class Folder(Entry):
    mode = stat.S_IFDIR | 0o555

    def __init__(self, entries: Mapping[str, Entry] | Callable[[], Mapping[str, Entry]]) -> None:
        self._entries = entries

    def entries(self) -> Mapping[str, Entry]:
        return self._entries() if callable(self._entries) else self._entries

    def child(self, name: str) -> Entry | None:
        return self.entries().get(name)


class Link(Entry):
    mode = stat.S_IFLNK | 0o777

    def __init__(self, target: str | File, magic: bool = False) -> None:
        self.target = target
        #: Whether it leads to a file itself, as those of a process do, and not to a name.
        self.magic = magic


class Device(Entry):
    """A character device. `opener` makes its `File` from an inode, flags and a path."""

    mode = stat.S_IFCHR | 0o666

    def __init__(self, major: int, minor: int, opener: Callable[[Inode, int, str], File]) -> None:
        self.special_device = os.makedev(major, minor)
        self._opener = opener

    def open(self, inode: Inode, flags: int, path: str) -> File:
        return self._opener(inode, flags, path)


class Text(Entry):
    """A file whose content is made when it is read from its start."""

    def __init__(
        self, content: str | Callable[[], str | bytes], store: Callable[[bytes], None] | None = None
    ) -> None:
        self._content = content
        self.store = store
        self.mode = stat.S_IFREG | (0o644 if store else 0o444)

    def content(self) -> bytes:
        return os.fsencode(self._content() if callable(self._content) else self._content)

    def open(self, inode: Inode, flags: int, path: str) -> File:
        if flags & 3 != os.O_RDONLY and not self.store:
            if path.startswith(("/proc/sys/", "/sys/")) and not os.geteuid():
                raise Unsupported(f"writing to {path}", errno.EACCES)
            raise error(errno.EACCES)
        return TextFile(inode, flags, path, self)


class TextFile(Positioned):
    def __init__(self, inode: Inode, flags: int, path: str, text: Text) -> None:
        super().__init__(inode, flags, path)
        self._text = text
        self._content: bytes | None = None

    def read_at(self, size: int, offset: int) -> bytes:
        if self._content is None or offset == 0:
            self._content = self._text.content()
        return self._content[offset : offset + size]

    def write(self, data: Data) -> int:
        if self._text.store:
            self._text.store(bytes(data))
        return len(data)

    def write_at(self, data: Data, offset: int) -> int:
        return self.write(data)

    def reopen(self, flags: int) -> File:
        return self._text.open(self.inode, flags, self.path)


class VirtualNode(Node):
    def __init__(self, path: str, entry: Entry, inode: Inode) -> None:
        self.path = path
        self.entry = entry
        self.mode = entry.mode
        self._inode = inode

    @property
    def inode(self) -> Inode:
        return self._inode

    def read_link(self) -> str:
        target = self.follow()
        return target if isinstance(target, str) else target.name()

    def follow(self) -> str | File:
        if not isinstance(self.entry, Link):
            raise error(errno.EINVAL)
        return self.entry.target
