"""Sending and receiving on sockets, with addresses and descriptors."""

import errno
from functools import partial
from select import POLLIN, POLLPRI
from socket import AF_UNIX
from typing import NamedTuple

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.file import Data
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.sockets.network import NoGuestThere
from blockwatt.engine.linux.sockets.socket import (
    MSG_CMSG_CLOEXEC,
    MSG_CTRUNC,
    MSG_DONTWAIT,
    MSG_ERRQUEUE,
    MSG_NOSIGNAL,
    MSG_OOB,
    MSG_PEEK,
    MSG_TRUNC,
    MSG_WAITALL,
    MSG_WAITFORONE,
    Address,
    Envelope,
    Message,
    Socket,
    drop_files,
)
from blockwatt.engine.linux.syscalls.common.ancillary import pack_controls, read_controls
from blockwatt.engine.linux.syscalls.common.blocking import when_ready
from blockwatt.engine.linux.syscalls.common.buffers import (
    MAX_TRANSFER,
    MAX_VECTORS,
    PIECE,
    Buffers,
    read_vectors,
)
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.common.timespec import deadline_from
from blockwatt.engine.linux.syscalls.sockets import (
    MAX_ADDRESS,
    leave_run,
    read_address,
    socket_at,
    store_address,
)
from blockwatt.engine.linux.syscalls.transfer import write_all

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
    if header.name and header.name_size & 1 << 31:
        raise error(errno.EINVAL)
    return header._replace(name_size=min(header.name_size & 0xFFFFFFFF, MAX_ADDRESS))


def _destination(thread: Thread, socket: Socket, address: int, size: int) -> Address | None:
    if not address or not size:
        return None
    return read_address(thread, socket, address, size)


async def _send(thread: Thread, socket: Socket, buffers: Buffers, envelope: Envelope) -> int:
    rest, flags = envelope, envelope.flags

    def put(data: Data) -> int:
        nonlocal rest
        # Only the very last byte is urgent.
        is_last = len(data) == buffers.left
        sent = socket.send(data, rest if is_last else rest._replace(flags=flags & ~MSG_OOB))
        if rest.files:
            rest = rest._replace(files=())
        return sent

    for file in envelope.files:
        file.references += 1
    try:
        wait, signal = not flags & MSG_DONTWAIT, not flags & MSG_NOSIGNAL
        return await write_all(thread, socket, buffers, put, wait=wait, signal=signal)
    except NoGuestThere as refusal:
        assert envelope.to
        outside = leave_run(thread, socket, envelope.to, refusal)
        return await _send(thread, outside, buffers, envelope._replace(to=None))
    finally:
        drop_files(envelope.files)


@syscall("sendto")
@syscall("send", address=0, length=0)
async def sendto(
    thread: Thread, fd: Int, buffer: Pointer, size: Size, flags: UInt, address: Pointer, length: Int
) -> int:
    socket = socket_at(thread, fd)
    envelope = Envelope(_destination(thread, socket, address, length), flags)
    return await _send(thread, socket, Buffers(thread, [(buffer, size)]), envelope)


@syscall("sendmsg")
async def sendmsg(thread: Thread, fd: Int, address: Pointer, flags: UInt) -> int:
    socket, header = socket_at(thread, fd), _header(thread, address)
    to = _destination(thread, socket, header.name, header.name_size)
    buffers = read_vectors(thread, header.vectors, header.vector_count)
    envelope = read_controls(thread, socket, header.control, header.control_size)
    return await _send(thread, socket, buffers, envelope._replace(to=to, flags=flags))


async def _take(thread: Thread, socket: Socket, size: int, flags: int) -> Message:
    at_once = MSG_DONTWAIT | (MSG_OOB if socket.kind == "STREAM" else 0)
    at_once |= 0 if socket.family == AF_UNIX else MSG_ERRQUEUE
    if not flags & at_once:
        try:
            return await when_ready(thread, socket, POLLIN, partial(socket.receive, size, flags))
        except BlockingIOError:
            pass  # Its time is up, and less than it hoped for will do.
    return socket.receive(size, flags | MSG_DONTWAIT)


async def _receive(
    thread: Thread, socket: Socket, buffers: Buffers, flags: int
) -> tuple[int, bool, Message]:
    """The call's result, whether a datagram was cut short, and the message with its files."""
    done, message, is_stream = 0, Message(b""), socket.kind == "STREAM"
    fill = is_stream and flags & (MSG_WAITALL | MSG_PEEK | MSG_OOB) == MSG_WAITALL
    # To TCP the flag means that the data is not wanted.
    discard = is_stream and flags & MSG_TRUNC and socket.family != AF_UNIX
    try:
        while True:
            size = min(buffers.left, PIECE) if discard else buffers.room()
            message = await _take(thread, socket, size, flags)
            data = message.data[:size]
            if discard:
                buffers.skip(len(data))
            else:
                buffers.store(data)
            done += len(data)
            if not (fill and data and buffers.left) or message.files:
                break
            if socket.poll() & POLLPRI and socket.at_mark():
                break
    except OSError:
        if not done:
            raise
    if message.flags & MSG_CTRUNC:
        text = "descriptors that were sent from outside the run did not reach the guest"
        thread.kernel.journal.note("unsupported", text)
    thread.bytes_read += 0 if flags & MSG_PEEK else done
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


@syscall("recvmsg")
async def recvmsg(thread: Thread, fd: Int, address: Pointer, flags: UInt) -> int:
    socket, header, word = socket_at(thread, fd), _header(thread, address), thread.abi.word_size
    buffers = read_vectors(thread, header.vectors, header.vector_count)
    result, is_cut, message = await _receive(thread, socket, buffers, flags)
    room = header.control_size if header.control else 0
    control, whole = pack_controls(thread, socket, message, room, flags)
    drop_files(message.files)
    thread.memory.write(header.control, control)
    if header.name:
        store_address(thread, socket, message.sender, header.name, address + _NAME_SIZE * word)
    seen = (MSG_TRUNC if is_cut else 0) | (0 if whole else MSG_CTRUNC)
    seen |= message.flags | flags & MSG_CMSG_CLOEXEC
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
