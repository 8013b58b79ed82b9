"""Sockets between guests: connections and queues. `unix` and `loopback` add addresses."""

from __future__ import annotations

import errno
import struct
from abc import abstractmethod
from collections import deque
from collections.abc import Sequence
from select import POLLERR, POLLHUP, POLLIN, POLLOUT, POLLRDHUP
from socket import SHUT_RD, SHUT_WR
from typing import Self

from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.files.file import Data, File, would_block
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.linux.sockets.network import Network
from blockwatt.engine.linux.sockets.socket import Address, Message, Option, Socket, drop_files

#: Linux's net.core.wmem_default and net.core.somaxconn.
BUFFER_BYTES = 212992
MAX_BACKLOG = 4096
#: Each message costs this much beside its data, so that empty ones fill a queue too.
_OVERHEAD = 64
_NO_CREDENTIALS = (0, 0xFFFFFFFF, 0xFFFFFFFF)
_DEFAULTS: dict[Option, int] = {
    "SNDBUF": BUFFER_BYTES,
    "RCVBUF": BUFFER_BYTES,
    "RCVLOWAT": 1,
    "SNDLOWAT": 1,
}


class LocalSocket(Socket):
    #: What may wait in its queue.
    capacity = BUFFER_BYTES

    def __init__(self, inode: Inode, flags: int, family: int, kind: str, network: Network) -> None:
        super().__init__(inode, flags, family, kind)
        self.network = network
        self.address: Address | None = None
        self.remote: Address | None = None
        self.peer: LocalSocket | None = None
        self.options: dict[Option, bytes] = {}
        #: Connections that wait to be accepted, if it listens.
        self.arrivals: deque[LocalSocket] | None = None
        self.backlog = 0
        self.closed = self.reading_ended = self.writing_ended = False
        self.failure = 0
        self.credentials = network.credentials()
        self.peer_credentials = _NO_CREDENTIALS
        self._inbox: deque[Message] = deque()
        self._queued_bytes = 0

    @abstractmethod
    def listener_at(self, address: Address) -> Self:
        """Who takes connections to `address`. Gives this socket an address if it needs one."""

    @abstractmethod
    def send_datagram(self, data: Data, to: Address | None, files: Sequence[File]) -> int: ...

    @abstractmethod
    def associate(self, address: Address) -> None:
        """`connect` for datagrams."""

    def local_end(self, listener: Self, address: Address) -> Address | None:
        """The address of the socket that `listener` makes for a connection to `address`."""
        return listener.address

    def is_listening(self) -> bool:
        return self.arrivals is not None and not self.reading_ended

    def is_set(self, option: Option) -> bool:
        return any(self.options.get(option, b""))

    def join(self, other: Self) -> None:
        for one, two in ((self, other), (other, self)):
            one.peer, one.remote, one.peer_credentials = two, two.own_address(), two.credentials

    def listen(self, backlog: int) -> None:
        if self.kind == "DGRAM":
            raise error(errno.EOPNOTSUPP)
        if self.remote or not self.address:
            raise error(errno.EINVAL)
        self.arrivals = self.arrivals or deque()
        self.backlog = backlog if 0 <= backlog < MAX_BACKLOG else MAX_BACKLOG
        self.credentials = self.network.credentials()

    def connect(self, address: Address | None) -> None:
        if self.kind == "DGRAM":
            self.peer = self.remote = None
            if address:
                self.associate(address)
            return
        if address is None:
            raise error(errno.EINVAL)
        if self.remote or self.arrivals is not None:
            raise error(errno.EISCONN)
        listener = self.listener_at(address)
        assert listener.arrivals is not None
        if len(listener.arrivals) > listener.backlog:
            raise would_block()
        accepted = type(self)(listener.inode, 0, listener.family, self.kind, self.network)
        accepted.address = self.local_end(listener, address)
        accepted.options, accepted.credentials = listener.options.copy(), listener.credentials
        self.credentials = self.network.credentials()
        self.join(accepted)
        listener.arrivals.append(accepted)
        listener.readers.wake()
        self.writers.wake()

    def accept(self, inode: Inode) -> Socket:
        if not self.is_listening():
            raise error(errno.EOPNOTSUPP if self.kind == "DGRAM" else errno.EINVAL)
        if not self.arrivals:
            raise would_block()
        accepted = self.arrivals.popleft()
        accepted.inode, accepted.path = inode, f"socket:[{inode.number}]"
        self.network.room.wake()
        return accepted

    def room(self) -> int:
        return self.capacity - self._queued_bytes - _OVERHEAD * len(self._inbox)

    def deliver(self, sender: Address | None, data: Data, files: Sequence[File]) -> None:
        for file in files:
            file.references += 1
        self._inbox.append(Message(bytes(data), sender, files, self.network.credentials()))
        self._queued_bytes += len(data)
        self.readers.wake()

    def raise_failure(self) -> None:
        failure, self.failure = self.failure, 0
        if failure:
            raise error(failure)

    def send(self, data: Data, to: Address | None, files: Sequence[File]) -> int:
        if self.writing_ended:
            raise error(errno.EPIPE)
        if self.kind == "DGRAM":
            self.raise_failure()
            return self.send_datagram(data, to, files)
        if self.peer is None:
            raise error(errno.ENOTCONN)
        if self.kind == "SEQPACKET":
            if len(data) > self.capacity:
                raise error(errno.EMSGSIZE)
        elif not data:
            return 0
        room = self.peer.room()
        if room <= 0:
            raise would_block()
        data = data[:room] if self.kind == "STREAM" else data
        self.peer.deliver(self.address, data, files)
        return len(data)

    def receive(self, size: int, peek: bool) -> Message:
        if not self._inbox:
            self.raise_failure()
            if self.kind != "DGRAM" and self.remote is None:
                raise error(errno.ENOTCONN)
            if self.reading_ended:
                return Message(b"")
            raise would_block()
        count, message = self._gather(size) if self.kind == "STREAM" else (1, self._inbox[0])
        used = min(size, len(message.data)) if self.kind == "STREAM" else len(message.data)
        if peek:
            for file in message.files:
                file.references += 1
        else:
            for _ in range(count):
                last = self._inbox.popleft()
            if rest := message.data[used:]:
                self._inbox.appendleft(last._replace(data=rest, files=()))
            self._queued_bytes -= used
            self._wake_senders()
        return message._replace(data=message.data[:used])

    def _gather(self, size: int) -> tuple[int, Message]:
        """The first messages of a stream as one. Descriptors end it."""
        parts = []
        for message in self._inbox:
            parts.append(message.data)
            size -= len(message.data)
            if size <= 0 or message.files:
                break
        return len(parts), self._inbox[0]._replace(data=b"".join(parts), files=message.files)

    def _wake_senders(self) -> None:
        if self.kind == "DGRAM":
            self.network.room.wake()
        elif self.peer:
            self.peer.writers.wake()

    def queues(self, events: int) -> Sequence[WaitQueue]:
        waits_for_stranger = events & POLLOUT and (self.kind == "DGRAM" or not self.peer)
        return (*super().queues(events), *([self.network.room] if waits_for_stranger else []))

    def shutdown(self, how: int) -> None:
        self.reading_ended |= how != SHUT_WR
        self.writing_ended |= how != SHUT_RD
        self.wake_all()
        if self.peer and self.kind != "DGRAM":
            self.peer.reading_ended |= how != SHUT_RD
            self.peer.wake_all()

    def release(self) -> None:
        self.closed = True
        if self.peer and self.kind != "DGRAM":
            self.peer.lose_peer(reset=bool(self._inbox))
        while self._inbox:
            drop_files(self._inbox.popleft().files)
        self._queued_bytes = 0
        while self.arrivals:
            waiting = self.arrivals.popleft()
            assert waiting.peer
            waiting.peer.lose_peer(reset=True)
            waiting.release()
        self.network.room.wake()

    def lose_peer(self, reset: bool) -> None:
        self.reading_ended = self.writing_ended = True
        self.failure = errno.ECONNRESET if reset else self.failure
        self.wake_all()

    def available(self) -> int:
        if self.kind == "DGRAM":
            return len(self._inbox[0].data) if self._inbox else 0
        return self._queued_bytes

    def poll(self) -> int:
        if self.arrivals is not None:
            return POLLHUP if self.reading_ended else POLLIN if self.arrivals else 0
        events = (POLLIN if self._inbox else 0) | (POLLERR if self.failure else 0)
        if self.reading_ended:
            events |= POLLIN | POLLRDHUP | (POLLHUP if self.writing_ended else 0)
        if self.kind != "DGRAM" and self.remote is None:
            events |= POLLHUP
        if self.writing_ended or self.peer is None or self.peer.room() > 0:
            events |= POLLOUT
        return events

    def own_address(self) -> Address:
        return self.address or Address()

    def peer_address(self) -> Address:
        return required(self.remote, errno.ENOTCONN)

    def get_option(self, option: Option, size: int) -> bytes:
        if option == "PEERCRED":
            return struct.pack("<III", *self.peer_credentials)
        if option == "ERROR":
            value, self.failure = self.failure, 0
        elif option == "ACCEPTCONN":
            value = self.arrivals is not None
        elif option in self.options:
            return self.options[option]
        else:
            value = _DEFAULTS.get(option, 0)
        return value.to_bytes(8 if option == "LINGER" else 4, "little")

    def set_option(self, option: Option, value: bytes) -> None:
        """Options that tune a real network are only remembered."""
        if option in ("SNDBUF", "RCVBUF"):
            # Linux doubles the request, to allow for its own bookkeeping.
            size = min(int.from_bytes(value[:4], "little"), BUFFER_BYTES)
            value = max(2 * size, 4608).to_bytes(4, "little")
        self.options[option] = value
