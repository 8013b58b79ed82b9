"""Android's log, printed on the run's standard error as `logcat` would.

Up to Android 4.4 programs write to devices in /dev/log; later ones send to the socket of `logd`.
"""

import contextlib
import os
import stat
from collections.abc import Sequence
from socket import AF_UNIX

from blockwatt.engine.linux.devfs.entries import Null
from blockwatt.engine.linux.files.file import Data, File
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.linux.files.nodes import Device, Entry, Folder
from blockwatt.engine.linux.process.tasks import Kernel
from blockwatt.engine.linux.procfs import caller_of
from blockwatt.engine.linux.sockets.socket import Address
from blockwatt.engine.linux.sockets.unix import UnixSocket

_PRIORITIES = b"??VDIWEF"
_SOCKET = "/dev/socket/logdw"
#: A datagram begins with its log's number, a thread id and a time.
_DATAGRAM_HEAD = 11
#: Main, radio, system and crash. The others are binary.
_TEXT_LOGS = (b"\0", b"\1", b"\3", b"\4")
_MAX_ENTRY_BYTES = 4076


class _Printer:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._stream = kernel.devices.open_error_stream()

    def print(self, entry: Data) -> None:
        """An entry is a priority, then a tag and a message that each end in a zero."""
        if not entry or not self._stream:
            return
        tag, _, message = bytes(entry[1:_MAX_ENTRY_BYTES]).partition(b"\0")
        priority = _PRIORITIES[entry[0] : entry[0] + 1] or b"?"
        head = b"%s/%s(%5d): " % (priority, tag, caller_of(self._kernel).process.pid)
        lines = message.partition(b"\0")[0].splitlines() or [b""]
        with contextlib.suppress(OSError):
            self._stream.write(b"".join(head + line + b"\n" for line in lines))


class _LogDevice(Null):
    printer: _Printer | None = None

    def write(self, data: Data) -> int:
        if self.printer:
            self.printer.print(data)
        return len(data)


class _LogSocket(UnixSocket):
    printer: _Printer

    def deliver(self, sender: Address | None, data: Data, files: Sequence[File]) -> None:
        if data[:1] in _TEXT_LOGS:
            self.printer.print(data[_DATAGRAM_HEAD:])


class _SocketEntry(Entry):
    mode = stat.S_IFSOCK | 0o222


def add_log(kernel: Kernel) -> None:
    devices, printer = kernel.devices.entries, _Printer(kernel)

    def open_device(inode: Inode, flags: int, path: str) -> File:
        device = _LogDevice(inode, flags, path)
        device.printer = printer
        return device

    logs = {name: Device(10, 40, open_device) for name in ("main", "radio", "system")}
    devices["log"] = Folder(logs | {"events": Device(10, 41, Null)})
    devices["socket"] = Folder({"logdw": _SocketEntry()})
    inode = kernel.filesystem.namespace.lookup(_SOCKET).inode
    daemon = _LogSocket(inode, os.O_RDWR, AF_UNIX, "DGRAM", kernel.network)
    daemon.printer, daemon.address = printer, Address(_SOCKET.encode())
    kernel.network.add(inode, daemon)
