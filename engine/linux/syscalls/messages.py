"""Sending and receiving on sockets, with addresses and descriptors."""

import errno
import os
import struct
from collections.abc import Sequence
from functools import partial
from select import POLLIN
from typing import NamedTuple

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.file import Data, File, would_block
from blockwatt.engine.linux.memory.structs import layout
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.sockets.network import NoGuestThere
from blockwatt.engine.linux.sockets.socket import Address, Message, Socket, drop_files
from blockwatt.engine.linux.syscalls.common.blocking import when_ready
from blockwatt.engine.linux.syscalls.common.buffers import (
    MAX_TRANSFER,
    MAX_VECTORS,
    Buffers,
    read_vectors,
)
from blockwatt.engine.linux.syscalls.common.lookup import install
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.common.timespec import deadline_from
from blockwatt.engine.linux.syscalls.sockets import (
    leave_run,
    read_address,
    socket_at,
    store_address,
)
from blockwatt.engine.linux.syscalls.transfer import write_all

MSG_OOB, MSG_PEEK, MSG_CTRUNC, MSG_TRUNC, MSG_DONTWAIT, MSG_WAITALL = 1, 2, 8, 0x20, 0x40, 0x100
MSG_ERRQUEUE, MSG_NOSIGNAL, MSG_WAITFORONE, MSG_CMSG_CLOEXEC = 0x2000, 0x4000, 0x10000, 1 << 30
SCM_RIGHTS, SCM_CREDENTIALS = 1, 2
_MAX_CONTROL = 20480
_MAX_FILES = 253
#: Where fields lie, in words: in struct msghdr, and the length that struct mmsghdr adds to it.
_NAME_SIZE, _CONTROL_SIZE, _LENGTH, _MMSGHDR_WORDS = 1, 5, 7, 8


class Header(NamedTuple):
    name: int
    name_size: int
    vectors: int
    vector_count: int
    control: int
    control_size: int


def _header(thread: Thread, address: int) -> Header:
    header = Header(*thread.memory.unpack("6L", address))
    if header.vector_count > MAX_VECTORS:
        raise error(errno.EMSGSIZE)
    return header._replace(name_size=header.name_size & 0xFFFFFFFF)


def _control_head(thread: Thread) -> struct.Struct:
    return layout("Lii", thread.abi.word_size).reader


def _aligned(thread: Thread, size: int) -> int:
    return size + -size % thread.abi.word_size


def _refuse_urgent(thread: Thread, flags: int) -> None:
    if flags & MSG_OOB:
        thread.kernel.journal.note("unsupported", "out-of-band data on a socket")
        raise error(errno.EOPNOTSUPP)


async def _send(
    thread: Thread,
    socket: Socket,
    buffers: Buffers,
    flags: int,
    to: Address | None,
    files: Sequence[File] = (),
) -> int:
    _refuse_urgent(thread, flags)
    unsent = files

    def put(data: Data) -> int:
        nonlocal unsent
        sent = socket.send(data, to, unsent)
        unsent = ()
        return sent

    for file in files:
        file.references += 1
    try:
        wait, signal = not flags & MSG_DONTWAIT, not flags & MSG_NOSIGNAL
        return await write_all(thread, socket, buffers, put, wait=wait, signal=signal)
    except NoGuestThere as refusal:
        assert to
        return await _send(thread, leave_run(thread, socket, to, refusal), buffers, flags, None)
    finally:
        drop_files(files)


@syscall("sendto")
@syscall("send", address=0, length=0)
async def sendto(
    thread: Thread, fd: Int, buffer: Pointer, size: Size, flags: UInt, address: Pointer, length: Int
) -> int:
    socket = socket_at(thread, fd)
    to = read_address(thread, socket, address, length) if address and length else None
    return await _send(thread, socket, Buffers(thread, [(buffer, size)]), flags, to)


def _files_to_send(thread: Thread, header: Header) -> list[File]:
    if header.control_size > _MAX_CONTROL:
        raise error(errno.ENOBUFS)
    data, head = thread.memory.read(header.control, header.control_size), _control_head(thread)
    files: list[File] = []
    while len(data) >= head.size:
        size, level, kind = head.unpack_from(data)
        if not head.size <= size <= len(data):
            raise error(errno.EINVAL)
        if level == thread.abi.socket_level and kind == SCM_RIGHTS:
            fds = struct.unpack_from(f"<{(size - head.size) // 4}i", data, head.size)
            files += map(thread.process.descriptors.get, fds)
        data = data[_aligned(thread, size) :]
    if len(files) > _MAX_FILES:
        raise error(errno.EINVAL)
    return files


@syscall("sendmsg")
async def sendmsg(thread: Thread, fd: Int, address: Pointer, flags: UInt) -> int:
    socket, header, to = socket_at(thread, fd), _header(thread, address), None
    if header.name and header.name_size:
        to = read_address(thread, socket, header.name, header.name_size)
    buffers = read_vectors(thread, header.vectors, header.vector_count)
    return await _send(thread, socket, buffers, flags, to, _files_to_send(thread, header))


async def _receive(
    thread: Thread, socket: Socket, buffers: Buffers, flags: int
) -> tuple[int, bool, Message]:
    """The call's result, whether a datagram was cut short, and the message with its files."""
    _refuse_urgent(thread, flags)
    if flags & MSG_ERRQUEUE:
        raise would_block()
    peek, done, message = bool(flags & MSG_PEEK), 0, Message(b"")
    fill = flags & MSG_WAITALL and socket.kind == "STREAM" and not peek
    try:
        while True:
            size = buffers.room()
            take = partial(socket.receive, size, peek)
            message = await when_ready(thread, socket, POLLIN, take, not flags & MSG_DONTWAIT)
            buffers.store(message.data[:size])
            done += min(size, len(message.data))
            if not (fill and message.data and buffers.left) or message.files:
                break
    except OSError:
        if not done:
            raise
    thread.bytes_read += 0 if peek else done
    is_cut = len(message.data) > done
    return len(message.data) if is_cut and flags & MSG_TRUNC else done, is_cut, message


@syscall("recvfrom")
@syscall("recv", address=0, size_address=0)
async def recvfrom(
    thread: Thread,
    fd: Int,
    buffer: Pointer,
    size: Size,
    flags: UInt,
    address: Pointer,
    size_address: Pointer,
) -> int:
    socket, buffers = socket_at(thread, fd), Buffers(thread, [(buffer, min(size, MAX_TRANSFER))])
    result, _, message = await _receive(thread, socket, buffers, flags)
    drop_files(message.files)
    if address:
        store_address(thread, socket, message.sender, address, size_address)
    return result


def _control(
    thread: Thread, socket: Socket, message: Message, room: int, flags: int
) -> tuple[bytes, bool]:
    """A message's control data, with its files given descriptors, and whether all of it fits."""
    head, level = _control_head(thread), thread.abi.socket_level

    def record(kind: int, *values: int) -> bytes:
        data = head.pack(head.size + 4 * len(values), level, kind)
        data += struct.pack(f"<{len(values)}I", *values)
        return data.ljust(_aligned(thread, len(data)), b"\0")

    data, whole = b"", True
    if message.credentials and any(socket.get_option("PASSCRED", 4)):
        whole = room >= head.size + 12
        data = record(SCM_CREDENTIALS, *message.credentials) if whole else b""
    fds = []
    for file in message.files[: max(0, (room - len(data) - head.size) // 4)]:
        try:
            fds.append(install(thread, file, os.O_CLOEXEC if flags & MSG_CMSG_CLOEXEC else 0))
        except OSError:
            break
    data += record(SCM_RIGHTS, *fds) if fds else b""
    return data[:room], whole and len(fds) == len(message.files)


@syscall("recvmsg")
async def recvmsg(thread: Thread, fd: Int, address: Pointer, flags: UInt) -> int:
    socket, header, word = socket_at(thread, fd), _header(thread, address), thread.abi.word_size
    buffers = read_vectors(thread, header.vectors, header.vector_count)
    result, is_cut, message = await _receive(thread, socket, buffers, flags)
    room = header.control_size if header.control else 0
    control, whole = _control(thread, socket, message, room, flags)
    drop_files(message.files)
    thread.memory.write(header.control, control)
    if header.name:
        store_address(thread, socket, message.sender, header.name, address + _NAME_SIZE * word)
    seen = (MSG_TRUNC if is_cut else 0) | (0 if whole else MSG_CTRUNC) | flags & MSG_CMSG_CLOEXEC
    thread.memory.pack("Li", address + _CONTROL_SIZE * word, len(control), seen)
    return result


@syscall("recvmmsg", "recvmmsg_time64", receiving=True)
@syscall("sendmmsg", timeout=0, receiving=False)
async def each_message(
    thread: Thread,
    fd: Int,
    address: Pointer,
    count: UInt,
    flags: UInt,
    timeout: Pointer,
    *,
    time64: bool,
    receiving: bool,
) -> int:
    done, word, end_ns = 0, thread.abi.word_size, deadline_from(thread, timeout, time64)
    try:
        while done < min(count, MAX_VECTORS):
            header = address + done * _MMSGHDR_WORDS * word
            length = await (recvmsg if receiving else sendmsg)(thread, fd, header, flags)
            thread.memory.pack("I", header + _LENGTH * word, length)
            done += 1
            flags |= MSG_DONTWAIT if flags & MSG_WAITFORONE else 0
            # As in Linux, the time is looked at only between messages.
            if end_ns is not None and thread.kernel.clock.now_ns >= end_ns:
                break
    except OSError:
        if not done:
            raise
    return done
