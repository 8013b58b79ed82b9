"""Reading, writing and seeking."""

import errno
import os
from collections.abc import Callable
from functools import partial
from select import POLLIN, POLLOUT

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.file import MAX_OFFSET, Data, File
from blockwatt.engine.linux.files.hostfiles import HostFile
from blockwatt.engine.linux.process.signalling import raise_in_thread
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.blocking import when_ready
from blockwatt.engine.linux.syscalls.common.buffers import PIECE, Buffers, read_vectors
from blockwatt.engine.linux.syscalls.common.lookup import sink, source
from blockwatt.engine.linux.syscalls.common.registry import (
    Int,
    Long,
    Pointer,
    Size,
    UInt,
    Wide,
    syscall,
)

RWF_NOWAIT, RWF_APPEND, _RWF_KNOWN = 0x8, 0x10, 0x1F


def check_offset(offset: int, size: int = 0) -> int:
    if not 0 <= offset <= MAX_OFFSET - size:
        raise error(errno.EINVAL)
    return offset


async def read_stream(thread: Thread, file: File, size: int, wait: bool = True) -> bytes:
    try:
        return await when_ready(thread, file, POLLIN, partial(file.read, size), wait)
    except BlockingIOError:
        # A terminal's VTIME ends in an empty read, not in an error.
        if file.terminal and wait and not file.flags & os.O_NONBLOCK:
            return b""
        raise


async def read_into(
    thread: Thread, file: File, buffers: Buffers, offset: int | None = None, wait: bool = True
) -> int:
    done = 0
    try:
        while True:
            size = buffers.room()
            if offset is not None:
                data = file.read_at(size, check_offset(offset + done, size))
            else:
                data = await read_stream(thread, file, size, wait)
            buffers.store(data)
            done += len(data)
            if file.waits or len(data) < size or not buffers.left:
                break
    except OSError:
        if not done:
            raise
    thread.bytes_read += done
    return done


async def write_all(
    thread: Thread,
    file: File,
    buffers: Buffers,
    put: Callable[[Data], int],
    *,
    wait: bool = True,
    signal: bool = True,
) -> int:
    """Hand `buffers` to `put` until all is taken. An error after the first byte ends it short."""
    done, piece = 0, memoryview(b"")
    file.references += 1
    try:
        while True:
            piece = piece or memoryview(buffers.load())
            written = await when_ready(thread, file, POLLOUT, partial(put, piece), wait)
            buffers.skip(written)
            done, piece = done + written, piece[written:]
            if not written or not buffers.left:
                break
    except OSError as failure:
        if failure.errno == errno.EPIPE and signal:
            raise_in_thread(thread, "SIGPIPE")
        file.was_full |= failure.errno == errno.EAGAIN
        if not done:
            raise
    finally:
        file.drop()
    thread.bytes_written += done
    return done


async def write_from(
    thread: Thread, file: File, buffers: Buffers, offset: int | None = None, wait: bool = True
) -> int:
    if offset is None:
        return await write_all(thread, file, buffers, file.write, wait=wait)
    end = check_offset(offset, buffers.left) + buffers.left
    return await write_all(
        thread, file, buffers, lambda data: file.write_at(data, end - buffers.left)
    )


@syscall("read")
async def read(thread: Thread, fd: Int, buffer: Pointer, size: Size) -> int:
    file, memory = source(thread, fd), thread.process.memory
    if not 0 < size <= PIECE or memory.writable_length(buffer, size) < size:
        return await read_into(thread, file, Buffers(thread, [(buffer, size)]))
    try:
        data = file.read(size)
    except BlockingIOError:
        data = await read_stream(thread, file, size)
    memory.write(buffer, data)
    thread.bytes_read += len(data)
    return len(data)


@syscall("write")
async def write(thread: Thread, fd: Int, buffer: Pointer, size: Size) -> int:
    file, done = sink(thread, fd), 0
    if 0 < size <= PIECE:
        try:
            done = file.write(thread.process.memory.read(buffer, size))
        except (BlockingIOError, BrokenPipeError):
            pass  # Met again below, where they are dealt with.
        else:
            thread.bytes_written += done
            if done == size or not file.waits:
                return done
    try:
        rest = Buffers(thread, [(buffer + done, size - done)])
        return done + await write_from(thread, file, rest)
    except OSError:
        if not done:
            raise
        return done


@syscall("pread64")
async def pread64(thread: Thread, fd: Int, buffer: Pointer, size: Size, offset: Wide) -> int:
    file, memory = source(thread, fd), thread.process.memory
    if not 0 < size <= PIECE or memory.writable_length(buffer, size) < size:
        return await read_into(thread, file, Buffers(thread, [(buffer, size)]), offset)
    data = file.read_at(size, check_offset(offset, size))
    memory.write(buffer, data)
    thread.bytes_read += len(data)
    return len(data)


@syscall("pwrite64")
async def pwrite64(thread: Thread, fd: Int, buffer: Pointer, size: Size, offset: Wide) -> int:
    file = sink(thread, fd)
    if not 0 < size <= PIECE:
        return await write_from(thread, file, Buffers(thread, [(buffer, size)]), offset)
    done = file.write_at(thread.process.memory.read(buffer, size), check_offset(offset, size))
    thread.bytes_written += done
    return done


@syscall("readv")
async def readv(thread: Thread, fd: Int, vectors: Pointer, count: Int) -> int:
    return await read_into(thread, source(thread, fd), read_vectors(thread, vectors, count))


@syscall("writev")
async def writev(thread: Thread, fd: Int, vectors: Pointer, count: Int) -> int:
    return await write_from(thread, sink(thread, fd), read_vectors(thread, vectors, count))


def _joined(thread: Thread, low: int, high: int) -> int:
    """An offset in two registers that need no alignment. One is enough on 64-bit ISAs."""
    offset = low if thread.abi.word_size == 8 else high << 32 | low
    return offset - (offset >> 63 << 64)


def _position(thread: Thread, fd: int, offset: int, flags: int) -> int | None:
    if offset != -1:
        check_offset(offset)
        # Linux asks this before whether the file was opened for the transfer.
        if thread.process.descriptors.get(fd).waits:
            raise error(errno.ESPIPE)
    if flags & ~_RWF_KNOWN:
        raise error(errno.EOPNOTSUPP)
    return None if offset == -1 else offset


@syscall("preadv2")
async def preadv2(
    thread: Thread, fd: Int, vectors: Pointer, count: Int, low: Size, high: Size, flags: UInt
) -> int:
    offset, file = _position(thread, fd, _joined(thread, low, high), flags), source(thread, fd)
    buffers = read_vectors(thread, vectors, count)
    return await read_into(thread, file, buffers, offset, not flags & RWF_NOWAIT)


@syscall("pwritev2")
async def pwritev2(
    thread: Thread, fd: Int, vectors: Pointer, count: Int, low: Size, high: Size, flags: UInt
) -> int:
    offset, file = _position(thread, fd, _joined(thread, low, high), flags), sink(thread, fd)
    buffers = read_vectors(thread, vectors, count)
    if flags & RWF_APPEND and not file.waits:
        if offset is None:
            file.seek(0, os.SEEK_END)
        else:
            offset = file.status().size
    done = await write_from(thread, file, buffers, offset, not flags & RWF_NOWAIT)
    if flags & (os.RWF_SYNC | os.RWF_DSYNC) and isinstance(file, HostFile):
        os.fsync(file.host_fd)
    return done


@syscall("preadv", writing=False)
@syscall("pwritev", writing=True)
async def transfer_at(
    thread: Thread, fd: Int, vectors: Pointer, count: Int, low: Size, high: Size, *, writing: bool
) -> int:
    """Unlike the newer calls, these do not take -1 for the file's own position."""
    check_offset(_joined(thread, low, high))
    return await (pwritev2 if writing else preadv2)(thread, fd, vectors, count, low, high, 0)


def _seek(thread: Thread, fd: int, offset: int, whence: int) -> int:
    file = thread.process.descriptors.opened(fd)
    if whence > os.SEEK_HOLE:
        raise error(errno.EINVAL)
    return file.seek(offset, whence)


@syscall("lseek")
def lseek(thread: Thread, fd: Int, offset: Long, whence: UInt) -> int:
    position = _seek(thread, fd, offset, whence)
    if position >> (8 * thread.abi.word_size - 1):
        raise error(errno.EOVERFLOW)
    return position


@syscall("_llseek")
def llseek(thread: Thread, fd: Int, high: Size, low: Size, result: Pointer, whence: UInt) -> None:
    thread.memory.pack("q", result, _seek(thread, fd, _joined(thread, low, high), whence))
