"""Calls that move data from one descriptor to another."""

import errno
import os
import stat
from functools import partial
from select import POLLERR, POLLHUP, POLLIN, POLLOUT

from blockwatt.engine.linux.common.errors import Unsupported, check_flags, error
from blockwatt.engine.linux.files.counters import Anonymous
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.hostfiles import HostFile
from blockwatt.engine.linux.files.inotify import Inotify
from blockwatt.engine.linux.files.namespace import Located
from blockwatt.engine.linux.files.pipes import PipeEnd
from blockwatt.engine.linux.process.signalling import raise_in_thread
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.blocking import when_ready
from blockwatt.engine.linux.syscalls.common.buffers import MAX_TRANSFER, PIECE, read_vectors
from blockwatt.engine.linux.syscalls.common.lookup import sink, source
from blockwatt.engine.linux.syscalls.common.registry import Int, Pointer, Size, UInt, syscall
from blockwatt.engine.linux.syscalls.transfer import check_offset, read_into, write_from

SPLICE_F_NONBLOCK, _SPLICE_FLAGS = 2, 0xF


class End:
    """A file, with the guest's variable for the offset if its own position is not to be used."""

    def __init__(self, thread: Thread, file: File, address: int, layout: str = "q") -> None:
        self.file = file
        self._store = partial(thread.memory.pack, layout, address)
        self.offset = check_offset(thread.memory.unpack(layout, address)[0]) if address else None
        if address and file.waits:
            raise error(errno.ESPIPE)

    def position(self) -> int:
        return self.file.seek(0, os.SEEK_CUR) if self.offset is None else self.offset

    def peek(self, size: int) -> bytes:
        if isinstance(self.file, PipeEnd):
            return self.file.peek(size)
        return self.file.read_at(size, check_offset(self.position(), size))

    def consume(self, size: int) -> None:
        if isinstance(self.file, PipeEnd):
            self.file.read(size)
        elif self.offset is None:
            self.file.seek(size, os.SEEK_CUR)
        else:
            self._advance(self.offset + size)

    def write(self, data: bytes) -> int:
        if self.offset is None:
            return self.file.write(data)
        written = self.file.write_at(data, check_offset(self.offset, len(data)))
        self._advance(self.offset + written)
        return written

    def _advance(self, offset: int) -> None:
        self.offset = offset
        self._store(offset)


def _step(origin: End, target: End, size: int, consume: bool) -> int:
    """Move what can be moved now. Nothing is taken that the target has no room for."""
    if isinstance(target.file, PipeEnd):
        size = min(size, max(target.file.pipe.room(), 1))
    if origin.file.waits and not isinstance(origin.file, PipeEnd):
        if not isinstance(target.file, PipeEnd):
            raise Unsupported("a pipe of the host")
        # A socket or terminal cannot be given its data back.
        if target.file.poll() != POLLOUT:
            raise error(errno.EPIPE if target.file.poll() & POLLERR else errno.EAGAIN)
        return target.write(origin.file.read(size))
    data = origin.peek(size)
    written = target.write(data) if data else 0
    if consume:
        origin.consume(written)
    return written


def _require(file: File, events: int) -> None:
    if not file.poll() & (events | POLLHUP | POLLERR):
        raise error(errno.EAGAIN)


async def _copy(
    thread: Thread, origin: End, target: End, size: int, wait: bool = True, consume: bool = True
) -> int:
    done, size = 0, min(size, MAX_TRANSFER)
    try:
        while done < size:
            for file, events in ((origin.file, POLLIN), (target.file, POLLOUT)):
                await when_ready(thread, file, events, partial(_require, file, events), wait)
            if not origin.file.poll():
                continue  # Another reader was first.
            moved = _step(origin, target, min(size - done, PIECE), consume)
            done += moved
            if not moved or origin.file.waits or isinstance(target.file, PipeEnd):
                break
    except OSError as failure:
        if failure.errno == errno.EPIPE:
            raise_in_thread(thread, "SIGPIPE")
        if not done:
            raise
    thread.bytes_read += done
    thread.bytes_written += done
    return done


def _is_pipe(file: File) -> bool:
    return stat.S_ISFIFO(file.inode.mode)


def _check_ends(origin: File, target: File) -> None:
    """Folders, and descriptors such as an eventfd, have no stream of bytes."""
    has_stream = not any(
        isinstance(file, Anonymous | Inotify | Located) for file in (origin, target)
    )
    if not has_stream or target.flags & os.O_APPEND:
        raise error(errno.EINVAL)


@syscall("sendfile", layout="l")
@syscall("sendfile64", layout="q")
async def sendfile(
    thread: Thread, to_fd: Int, from_fd: Int, offset: Pointer, size: Size, *, layout: str
) -> int:
    origin = End(thread, source(thread, from_fd), offset, layout)
    target = End(thread, sink(thread, to_fd), 0)
    to_pipe = _is_pipe(target.file) and not _is_pipe(origin.file)
    if origin.file.waits and not to_pipe:
        raise error(errno.EINVAL)
    _check_ends(origin.file, target.file)
    return await _copy(thread, origin, target, size)


@syscall("copy_file_range")
async def copy_file_range(
    thread: Thread,
    from_fd: Int,
    from_offset: Pointer,
    to_fd: Int,
    to_offset: Pointer,
    size: Size,
    flags: UInt,
) -> int:
    files = source(thread, from_fd), sink(thread, to_fd)
    check_flags(flags, 0)
    if not all(isinstance(file, HostFile) for file in files):
        modes = [file.status().mode for file in files]
        if stat.S_ISDIR(modes[0]):
            raise error(errno.EISDIR)
        raise error(errno.EXDEV if all(map(stat.S_ISREG, modes)) else errno.EINVAL)
    if files[1].flags & os.O_APPEND:
        raise error(errno.EBADF)
    origin, target = End(thread, files[0], from_offset), End(thread, files[1], to_offset)
    if max(origin.position(), target.position()) + size >= 2**64:
        raise error(errno.EOVERFLOW)
    size = min(size, max(0, origin.file.status().size - origin.position()))
    if files[0].inode is files[1].inode and abs(origin.position() - target.position()) < size:
        raise error(errno.EINVAL)
    return await _copy(thread, origin, target, size)


@syscall("splice")
async def splice(
    thread: Thread,
    from_fd: Int,
    from_offset: Pointer,
    to_fd: Int,
    to_offset: Pointer,
    size: Size,
    flags: UInt,
) -> int:
    check_flags(flags, _SPLICE_FLAGS)
    origin = End(thread, source(thread, from_fd), from_offset)
    target = End(thread, sink(thread, to_fd), to_offset)
    has_pipe = _is_pipe(origin.file) or _is_pipe(target.file)
    if not has_pipe or origin.file.inode is target.file.inode:
        raise error(errno.EINVAL)
    _check_ends(origin.file, target.file)
    return await _copy(thread, origin, target, size, not flags & SPLICE_F_NONBLOCK)


@syscall("tee")
async def tee(thread: Thread, from_fd: Int, to_fd: Int, size: Size, flags: UInt) -> int:
    check_flags(flags, _SPLICE_FLAGS)
    origin, target = End(thread, source(thread, from_fd), 0), End(thread, sink(thread, to_fd), 0)
    both_pipes = _is_pipe(origin.file) and _is_pipe(target.file)
    if not both_pipes or origin.file.inode is target.file.inode:
        raise error(errno.EINVAL)
    if not isinstance(origin.file, PipeEnd):
        raise Unsupported("a pipe of the host")
    return await _copy(thread, origin, target, size, not flags & SPLICE_F_NONBLOCK, consume=False)


@syscall("vmsplice")
async def vmsplice(thread: Thread, fd: Int, vectors: Pointer, count: Int, flags: UInt) -> int:
    check_flags(flags, _SPLICE_FLAGS)
    file = thread.process.descriptors.opened(fd)
    if not _is_pipe(file):
        raise error(errno.EBADF)
    buffers, wait = read_vectors(thread, vectors, count), not flags & SPLICE_F_NONBLOCK
    if not file.writable:
        return await read_into(thread, file, buffers, None, wait)
    # Unlike `write`, it returns as soon as the pipe is full.
    if buffers.left:
        await when_ready(thread, file, POLLOUT, partial(_require, file, POLLOUT), wait)
    return await write_from(thread, file, buffers, None, False)
