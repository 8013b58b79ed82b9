"""Android's log, printed on the run's standard error as `logcat` would.

Up to Android 4.4 programs write to devices in /dev/log; later ones send to the socket of `logd`.
"""

import contextlib
import os
import stat
from socket import AF_UNIX

from blockwatt.engine.linux.devfs.entries import Null
from blockwatt.engine.linux.files.file import Data
from blockwatt.engine.linux.files.nodes import Device, Entry, Folder
from blockwatt.engine.linux.process.tasks import Kernel
from blockwatt.engine.linux.procfs import caller_of
from blockwatt.engine.linux.sockets.socket import Address, Message
from blockwatt.engine.linux.sockets.unix import UnixSocket

_PRIORITIES = b"??VDIWEF"
_SOCKET = "/dev/socket/logdw"
#: A datagram begins with its log's number, a thread id and a time.
_DATAGRAM_HEAD = 11
#: Main, radio, system and crash. The others are binary.
_TEXT_LOGS = (b"\0", b"\1", b"\3", b"\4")
_MAX_ENTRY_BYTES = 4076


class _SocketEntry(Entry):
    mode = stat.S_IFSOCK | 0o222


def _as_text(entry: Data, pid: int) -> bytes:
    """An entry is a priority, then a tag and a message that each end in a zero."""
    tag, _, message = bytes(entry[1:_MAX_ENTRY_BYTES]).partition(b"\0")
    priority = _PRIORITIES[entry[0] : entry[0] + 1] or b"?"
    lines = message.partition(b"\0")[0].splitlines() or [b""]
    return b"".join(b"%s/%s(%5d): %s\n" % (priority, tag, pid, line) for line in lines)


def add_log(kernel: Kernel) -> None:
    # The run's own, whatever guests do with theirs.
    stream = kernel.devices.streams.open(2)

    def show(entry: Data) -> None:
        if entry and stream:
            with contextlib.suppress(OSError):
                stream.write(_as_text(entry, caller_of(kernel).process.pid))

    class LogDevice(Null):
        def write(self, data: Data) -> int:
            show(data)
            return len(data)

    class LogSocket(UnixSocket):
        def deliver(self, message: Message) -> None:
            if message.data[:1] in _TEXT_LOGS:
                show(message.data[_DATAGRAM_HEAD:])

    logs = {name: Device(10, 40, LogDevice) for name in ("main", "radio", "system")}
    kernel.devices.entries["log"] = Folder(logs | {"events": Device(10, 41, Null)})
    kernel.devices.entries["socket"] = Folder({"logdw": _SocketEntry()})
    inode = kernel.filesystem.namespace.lookup(_SOCKET).inode
    daemon = LogSocket(inode, os.O_RDWR, AF_UNIX, "DGRAM", kernel.network)
    daemon.address = Address(_SOCKET.encode())
    kernel.network.add(inode, daemon)
