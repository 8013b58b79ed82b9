"""A call's buffers in guest memory, taken a piece at a time so that no size is allocated unseen."""

import errno

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.process.tasks import Thread

#: More than any pipe or datagram holds.
PIECE = 2 << 20
#: Linux moves no more in one call.
MAX_TRANSFER = 0x7FFFF000
MAX_VECTORS = 1024


class Buffers:
    def __init__(self, thread: Thread, spans: list[tuple[int, int]]) -> None:
        self.memory = thread.process.memory
        #: Address and size of what is left, the next one last.
        self._spans = [span for span in reversed(spans) if span[1]]
        if any(size >> (8 * thread.abi.word_size - 1) for _, size in spans):
            raise error(errno.EINVAL)
        self.left = min(sum(size for _, size in spans), MAX_TRANSFER)

    def _next(self, size: int) -> list[tuple[int, int]]:
        parts = []
        for address, length in reversed(self._spans):
            if size <= 0:
                break
            parts.append((address, min(length, size)))
            size -= length
        return parts

    def skip(self, size: int) -> None:
        self.left -= size
        while size:
            address, length = self._spans.pop()
            if length > size:
                self._spans.append((address + size, length - size))
            size -= min(size, length)

    def room(self) -> int:
        """How much of the next piece can be stored. Asked before input is taken from a file."""
        total = 0
        for address, size in self._next(min(self.left, PIECE)):
            usable = self.memory.writable_length(address, size)
            total += usable
            if usable < size:
                break
        if self.left and not total:
            raise error(errno.EFAULT)
        return total

    def store(self, data: bytes) -> None:
        done = 0
        for address, size in self._next(len(data)):
            self.memory.write(address, data[done : done + size])
            done += size
        self.skip(done)

    def load(self, most: int = PIECE) -> bytes:
        """The next piece; `skip` says how much of it was used."""
        return b"".join([self.memory.read(*part) for part in self._next(min(self.left, most))])


def read_vectors(thread: Thread, address: int, count: int) -> Buffers:
    if not 0 <= count <= MAX_VECTORS:
        raise error(errno.EINVAL)
    words = thread.memory.unpack("LL" * count, address) if count else ()
    return Buffers(thread, list(zip(words[::2], words[1::2], strict=True)))
