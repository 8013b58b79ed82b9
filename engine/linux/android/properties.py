"""/dev/__properties__: the tree's build.prop, as the trie that bionic maps since Android 4.4."""

import os
import stat
import struct
from collections.abc import Mapping

from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.hostfiles import HostFile, descriptor_path
from blockwatt.engine.linux.files.inodes import Inode, Status
from blockwatt.engine.linux.files.nodes import Entry

#: Bytes used, serial number, magic and version.
_HEADER = struct.Struct("<4I112x")
_MAGIC, _VERSION = 0x504F5250, 0xFC6ED0AB
#: The length of its name; the offsets of its property, two siblings and first child.
_NODE = struct.Struct("<5I")
_PROPERTY, _LEFT, _RIGHT, _CHILDREN = 4, 8, 12, 16
_VALUE_BYTES, _MAX_NAME_BYTES = 92, 255
_MAX_FILE_BYTES = 1 << 20


def read_properties(path: str) -> dict[bytes, bytes]:
    """As `init` reads them: of read-only properties the first value holds, of others the last."""
    if not os.path.isfile(path):
        return {}
    with open(path, "rb") as file:
        lines = file.read(_MAX_FILE_BYTES).removeprefix(b"\xef\xbb\xbf").splitlines()
    properties: dict[bytes, bytes] = {}
    for line in lines:
        name, equals, value = (part.strip() for part in line.partition(b"="))
        fits = len(name) <= _MAX_NAME_BYTES and len(value) < _VALUE_BYTES
        named = equals and all(name.split(b".")) and not name.startswith(b"#")
        if fits and named and not (name.startswith(b"ro.") and name in properties):
            properties[name] = value
    return properties


def property_area(properties: Mapping[bytes, bytes]) -> bytes:
    data = bytearray(_NODE.size)
    names: dict[int, bytes] = {}

    def append(link: int, head: bytes, name: bytes) -> int:
        start = len(data)
        struct.pack_into("<I", data, link, start)
        data.extend(head + name + bytes(4 - len(name) % 4))
        return start

    def child(parent: int, name: bytes) -> int:
        link = parent + _CHILDREN
        while node := int.from_bytes(data[link : link + 4], "little"):
            if names[node] == name:
                return node
            link = node + (_LEFT if (len(name), name) < (len(names[node]), names[node]) else _RIGHT)
        node = append(link, _NODE.pack(len(name), 0, 0, 0, 0), name)
        names[node] = name
        return node

    for name, value in properties.items():
        node = 0
        for part in name.split(b"."):
            node = child(node, part)
        append(node + _PROPERTY, struct.pack(f"<I{_VALUE_BYTES}s", len(value) << 24, value), name)
    return _HEADER.pack(len(data), 0, _MAGIC, _VERSION) + data


class _AreaFile(HostFile):
    def status(self) -> Status:
        """Bionic refuses an area that anyone but root could change."""
        return super().status()._replace(mode=Properties.mode, uid=0, gid=0, links=1)


class Properties(Entry):
    mode = stat.S_IFREG | 0o444

    def __init__(self, properties: Mapping[bytes, bytes]) -> None:
        self._fd = os.memfd_create("properties")
        os.write(self._fd, property_area(properties))

    def open(self, inode: Inode, flags: int, path: str) -> File:
        inode.modify()
        return _AreaFile(inode, os.O_RDONLY, path, os.open(descriptor_path(self._fd), os.O_RDONLY))
