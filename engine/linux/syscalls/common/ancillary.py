"""The control messages of `sendmsg` and `recvmsg`."""

import errno
import os
import struct
from socket import AF_UNIX

from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.common.errors import Unsupported, error
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.memory.structs import layout
from blockwatt.engine.linux.process.credentials import EFFECTIVE
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.sockets.options import NUMBERS
from blockwatt.engine.linux.sockets.socket import (
    MSG_CMSG_CLOEXEC,
    Control,
    Credentials,
    Envelope,
    Message,
    Socket,
)
from blockwatt.engine.linux.syscalls.common.lookup import install

SCM_RIGHTS, SCM_CREDENTIALS = 1, 2
#: The options that ask when a message came: the type of the answer, and its unit in nanoseconds.
STAMPS = {
    "TIMESTAMP": (29, 1000),
    "TIMESTAMPNS": (35, 1),
    "TIMESTAMP_NEW": (63, 1000),
    "TIMESTAMPNS_NEW": (64, 1),
}
#: Linux's net.core.optmem_max.
MAX_CONTROL_BYTES = 20480
_MAX_FILES = 253
_CREDENTIALS = struct.Struct("<III")
#: These begin with an errno.
_ERRORS = (NUMBERS["IP_RECVERR"], NUMBERS["IPV6_RECVERR"])


def time_layout(thread: Thread, option: str) -> struct.Struct:
    return struct.Struct("<qq" if option.endswith("NEW") or thread.abi.word_size == 8 else "<ii")


def _head(thread: Thread) -> struct.Struct:
    return layout("Lii", thread.abi.word_size).reader


def _aligned(thread: Thread, size: int) -> int:
    return size + -size % thread.abi.word_size


def _claimed(thread: Thread, data: bytes) -> Credentials:
    if len(data) != _CREDENTIALS.size:
        raise error(errno.EINVAL)
    pid, uid, gid = _CREDENTIALS.unpack(data)
    process, own = thread.process, thread.process.credentials
    if own.uids[EFFECTIVE] and (pid != process.pid or uid not in own.uids or gid not in own.gids):
        raise error(errno.EPERM)
    if pid not in thread.kernel.processes:
        raise error(errno.ESRCH)
    return pid, uid, gid


def read_controls(thread: Thread, socket: Socket, address: int, size: int) -> Envelope:
    if size > MAX_CONTROL_BYTES:
        raise error(errno.ENOBUFS)
    data, head = thread.memory.read(address, size), _head(thread)
    files: list[File] = []
    controls, credentials = [], None
    while len(data) >= head.size:
        size, level, kind = head.unpack_from(data)
        if not head.size <= size <= len(data):
            raise error(errno.EINVAL)
        body, data = data[head.size : size], data[_aligned(thread, size) :]
        if level != thread.abi.socket_level:
            controls.append((level, kind, body))
        elif kind not in (SCM_RIGHTS, SCM_CREDENTIALS):
            raise Unsupported(f"the control message {kind}")
        elif socket.family == AF_UNIX and kind == SCM_RIGHTS:
            fds = struct.unpack_from(f"<{len(body) // 4}i", body)
            files += map(thread.process.descriptors.get, fds)
        elif socket.family == AF_UNIX:
            credentials = _claimed(thread, body)
    if len(files) > _MAX_FILES:
        raise error(errno.EINVAL)
    return Envelope(files=files, credentials=credentials, controls=controls)


def _controls_of(thread: Thread, socket: Socket, message: Message) -> list[Control]:
    level, controls = thread.abi.socket_level, []
    if socket.stamping and message.time_ns:
        kind, unit_ns = STAMPS[socket.stamping]
        seconds, rest_ns = divmod(message.time_ns, NS_PER_S)
        stamp = time_layout(thread, socket.stamping).pack(seconds, rest_ns // unit_ns)
        controls.append((level, kind, stamp))
    if message.credentials and any(socket.get_option("PASSCRED", 4)):
        controls.append((level, SCM_CREDENTIALS, _CREDENTIALS.pack(*message.credentials)))
    for level, kind, body in message.controls:
        if (level, kind) in _ERRORS:
            code = thread.abi.guest_errno(int.from_bytes(body[:4], "little"))
            controls.append((level, kind, struct.pack("<I", code) + body[4:]))
        else:
            controls.append((level, kind, body))
    return controls


def pack_controls(
    thread: Thread, socket: Socket, message: Message, room: int, flags: int
) -> tuple[bytes, bool]:
    """A message's control data, with its files given descriptors, and whether all of it fits."""
    head, data, whole = _head(thread), bytearray(), True

    def add(level: int, kind: int, body: bytes) -> bool:
        size = min(head.size + len(body), room - len(data))
        if size >= head.size:
            record = (head.pack(size, level, kind) + body)[:size]
            data.extend(record.ljust(_aligned(thread, size), b"\0"))
        return size == head.size + len(body)

    for control in _controls_of(thread, socket, message):
        whole &= add(*control)
    fds = []
    for file in message.files[: max(0, (room - len(data) - head.size) // 4)]:
        try:
            fds.append(install(thread, file, os.O_CLOEXEC if flags & MSG_CMSG_CLOEXEC else 0))
        except OSError:
            break
    if fds:
        add(thread.abi.socket_level, SCM_RIGHTS, struct.pack(f"<{len(fds)}i", *fds))
    return bytes(data[:room]), whole and len(fds) == len(message.files)
