"""Sockets between guests: connections, queues and the options that all of them have."""

from __future__ import annotations

import errno
import os
import struct
from collections import deque
from collections.abc import Sequence
from select import POLLERR, POLLHUP, POLLIN, POLLOUT, POLLPRI, POLLRDHUP
from socket import SHUT_RD, SHUT_WR
from typing import Self

from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.common.flow import Flow
from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.files.file import Data, would_block
from blockwatt.engine.linux.files.inodes import Inode
from blockwatt.engine.linux.sockets import options
from blockwatt.engine.linux.sockets.inbox import Inbox
from blockwatt.engine.linux.sockets.interfaces import LOOPBACK_INDEX, LOOPBACK_NAME
from blockwatt.engine.linux.sockets.network import Network
from blockwatt.engine.linux.sockets.socket import (
    MSG_DONTWAIT,
    MSG_OOB,
    MSG_PEEK,
    MSG_WAITALL,
    Address,
    Envelope,
    Message,
    Socket,
)
from blockwatt.engine.waits import WaitKind

#: Linux's net.core.somaxconn.
MAX_BACKLOG = 4096
_NO_CREDENTIALS = (0, 0xFFFFFFFF, 0xFFFFFFFF)
_SMALLEST_BUFFERS = {"SNDBUF": 4608, "RCVBUF": 2304}
_LINGER = struct.Struct("<ii")


class LocalSocket(Socket):
    peer: Self | None = None

    def __init__(self, inode: Inode, flags: int, family: int, kind: str, network: Network) -> None:
        super().__init__(inode, flags, family, kind)
        self.network = network
        self.address: Address | None = None
        self.remote: Address | None = None
        #: The options that were set and are one number.
        self.settings: dict[str, int] = {}
        self.linger = (0, 0)
        #: Connections that wait to be accepted, if it listens.
        self.arrivals: deque[Self] | None = None
        self.backlog = 0
        self.closed = self.reading_ended = self.writing_ended = False
        self.failure = 0
        self.credentials = network.credentials()
        self.peer_credentials = _NO_CREDENTIALS
        self.inbox = Inbox()
        #: Of the inbox, by what its messages cost; or of the connections, if it listens.
        self.flow = Flow(inode.table.waits, WaitKind.SOCKET)
        self.has_connections = kind in ("STREAM", "SEQPACKET")

    def buffer_bytes(self, option: str) -> int:
        return self.setting(option)

    def room_at(self, receiver: LocalSocket) -> int:
        """How much more it may put into the queue of `receiver`."""
        return receiver.buffer_bytes("RCVBUF") - receiver.inbox.cost

    def unsent_bytes(self) -> int:
        return 0

    def setting(self, option: str) -> int:
        return self.settings.get(option, options.DEFAULTS[option])

    def is_listening(self) -> bool:
        return self.arrivals is not None and not self.reading_ended

    def join(self, other: Self) -> None:
        for one, two in ((self, other), (other, self)):
            one.peer, one.remote, one.peer_credentials = two, two.own_address(), two.credentials

    def listen(self, backlog: int) -> None:
        if not self.has_connections:
            raise error(errno.EOPNOTSUPP)
        if self.remote or not self.address:
            raise error(errno.EINVAL)
        self.arrivals = self.arrivals or deque()
        self.backlog = backlog if 0 <= backlog < MAX_BACKLOG else MAX_BACKLOG
        self.credentials = self.network.credentials()

    def call(self, listener: Self, far_end: Address | None) -> Self:
        """Connect to a new socket at `far_end`, which is for `listener` to accept."""
        assert listener.arrivals is not None
        if len(listener.arrivals) > listener.backlog:
            raise would_block()
        accepted = type(self)(listener.inode, 0, listener.family, self.kind, self.network)
        accepted.address, accepted.credentials = far_end, listener.credentials
        accepted.inherit(listener)
        self.credentials = self.network.credentials()
        self.join(accepted)
        self.writers.wake()
        return accepted

    def inherit(self, listener: Self) -> None:
        self.settings["PASSCRED"] = listener.setting("PASSCRED")

    def announce(self, connection: Self) -> None:
        assert self.arrivals is not None
        self.arrivals.append(connection)
        self.flow.put(1)
        self.readers.wake()

    def accept(self, inode: Inode) -> Socket:
        if not self.is_listening():
            raise error(errno.EINVAL if self.has_connections else errno.EOPNOTSUPP)
        if not self.arrivals:
            raise would_block()
        accepted = self.arrivals.popleft()
        self.flow.take(1)
        accepted.inode, accepted.path = inode, f"socket:[{inode.number}]"
        self.network.room.wake()
        return accepted

    def deliver(self, message: Message) -> None:
        self.inbox.add(message)
        self.flow.put(max(self.inbox.cost - self.flow.held, 0))
        self.readers.wake()

    def message(self, data: Data, envelope: Envelope) -> Message:
        credentials = envelope.credentials or self.network.credentials()
        time_ns = self.inode.clock.realtime_ns
        return Message(bytes(data), self.address, envelope.files, credentials, (), 0, time_ns)

    def send_bytes(self, peer: Self, data: Data, envelope: Envelope) -> int:
        """As much of a stream as has room. With MSG_OOB, the last byte goes out of band."""
        if not data:
            return 0
        room = self.room_at(peer)
        if room <= 0:
            raise would_block()
        peer.flow.need_room(min(room, len(data)), peer.inbox.cost + room)
        if not envelope.flags & MSG_OOB or room < len(data):
            peer.deliver(self.message(data[:room], envelope))
            return min(room, len(data))
        if len(data) > 1:
            peer.inbox.add(self.message(data[:-1], envelope))
        last = self.message(data[-1:], envelope._replace(files=()))
        peer.inbox.add_urgent(last, bool(peer.setting("OOBINLINE")))
        if peer.on_urgent:
            peer.on_urgent()
        peer.readers.wake()
        return len(data)

    def raise_failure(self) -> None:
        failure, self.failure = self.failure, 0
        if failure:
            raise error(failure)

    def _has_input(self) -> bool:
        inbox = self.inbox
        return len(inbox.messages) > (inbox.mark is not None and not self.setting("OOBINLINE"))

    def receive(self, size: int, flags: int) -> Message:
        peek, inline = bool(flags & MSG_PEEK), bool(self.setting("OOBINLINE"))
        if flags & MSG_OOB and self.kind == "STREAM":
            if inline:
                raise error(errno.EINVAL)
            return self.inbox.take_urgent(peek)._replace(flags=MSG_OOB)
        if not self._has_input():
            self.raise_failure()
            if self.has_connections and self.remote is None:
                raise error(errno.ENOTCONN)
            if self.reading_ended:
                self.flow.meet_end()
                return Message(b"")
            raise would_block()
        if self.kind != "STREAM":
            message = self.inbox.take_datagram(peek)
        elif self._wants_more(size, flags):
            raise would_block()
        else:
            message = self.inbox.take_bytes(size, peek, inline, bool(self.setting("PASSCRED")))
        if not peek:
            self.last_time_ns = message.time_ns
            self.flow.take(max(self.flow.held - self.inbox.cost, 0))
            (self.peer.writers if self.has_connections and self.peer else self.network.room).wake()
        return message

    def _wants_more(self, size: int, flags: int) -> bool:
        """Whether a read that may wait has less than it would settle for."""
        whole = flags & MSG_WAITALL and flags & MSG_PEEK
        if self.inbox.size >= size or (not whole and self.inbox.size >= self.setting("RCVLOWAT")):
            return False
        is_full = self.peer is None or self.peer.room_at(self) <= 0
        is_over = self.reading_ended or self.inbox.mark is not None
        return not (is_full or is_over or flags & MSG_DONTWAIT or self.flags & os.O_NONBLOCK)

    def queues(self, events: int) -> Sequence[WaitQueue]:
        waits_for_stranger = events & POLLOUT and not (self.has_connections and self.peer)
        return (*super().queues(events), *([self.network.room] if waits_for_stranger else []))

    def shutdown(self, how: int) -> None:
        self.reading_ended |= how != SHUT_WR
        self.writing_ended |= how != SHUT_RD
        self.wake_all()
        if self.peer and self.has_connections:
            self.peer.reading_ended |= how != SHUT_RD
            self.peer.flow.end()
            self.peer.wake_all()

    def release(self) -> None:
        self.closed = True
        if self.peer and self.has_connections:
            self.peer.lose_peer(reset=bool(self.inbox.messages))
        self.inbox.clear()
        while self.arrivals:
            self.arrivals.popleft().turn_away()
        self.network.room.wake()

    def turn_away(self) -> None:
        """End a connection that was never accepted."""
        assert self.peer
        self.peer.lose_peer(reset=True)
        self.release()

    def lose_peer(self, reset: bool) -> None:
        self.reading_ended = self.writing_ended = True
        self.flow.end()
        self.failure = errno.ECONNRESET if reset else self.failure
        self.wake_all()

    def available(self) -> int:
        if self.arrivals is not None:
            raise error(errno.EINVAL)
        if not self.has_connections:
            return len(self.inbox.messages[0].data) if self.inbox.messages else 0
        return self.inbox.size if self.setting("OOBINLINE") else self.inbox.before_mark()

    def at_mark(self) -> bool:
        return self.inbox.at_mark()

    def poll(self) -> int:
        if self.arrivals is not None:
            return POLLHUP if self.reading_ended else POLLIN if self.arrivals else 0
        events = (POLLIN if self._has_input() else 0) | (POLLERR if self.failure else 0)
        events |= POLLPRI if self.inbox.urgent else 0
        if self.reading_ended:
            events |= POLLIN | POLLRDHUP | (POLLHUP if self.writing_ended else 0)
        if self.has_connections and self.remote is None:
            events |= POLLHUP
        if self.writing_ended or self.peer is None or self.room_at(self.peer) > 0:
            events |= POLLOUT
        return events

    def own_address(self) -> Address:
        return self.address or Address()

    def peer_address(self) -> Address:
        return required(self.remote, errno.ENOTCONN)

    def get_option(self, option: str, size: int) -> bytes:
        match option:
            case "PEERCRED":
                return struct.pack("<III", *self.peer_credentials)
            case "LINGER":
                return _LINGER.pack(*self.linger)
            case "BINDTODEVICE":
                return LOOPBACK_NAME + b"\0" if self.setting("BINDTOIFINDEX") else b""
            case "COOKIE":
                return struct.pack("<Q", self.inode.number)
            case "PEERSEC":
                # As on any Linux that has no security module.
                raise error(errno.ENOPROTOOPT)
            case "ERROR":
                number, self.failure = self.failure, 0
            case "ACCEPTCONN":
                number = self.arrivals is not None
            case "SNDLOWAT" | "BSDCOMPAT":
                number = option == "SNDLOWAT"
            case _ if option in options.DEFAULTS:
                number = self.setting(option)
            case _:
                raise options.lacking(option)
        return struct.pack("<i", number)

    def set_option(self, option: str, value: bytes) -> None:
        if option == "BINDTODEVICE":
            # There is one device, so all that it sends and takes goes through that.
            if (name := value.partition(b"\0")[0]) not in (b"", LOOPBACK_NAME):
                raise error(errno.ENODEV)
            self.settings["BINDTOIFINDEX"] = LOOPBACK_INDEX if name else 0
            return
        number, buffer = options.number_in(option, value), option.removesuffix("FORCE")
        if buffer in _SMALLEST_BUFFERS:
            if buffer != option and self.network.credentials()[1]:
                raise error(errno.EPERM)
            most = options.BUFFER_BYTES if buffer == option else options.MAX_INT // 2
            # Linux doubles the request, to allow for its own bookkeeping.
            self.settings[buffer] = max(2 * min(number % 2**32, most), _SMALLEST_BUFFERS[buffer])
        elif option == "LINGER":
            if len(value) < _LINGER.size:
                raise error(errno.EINVAL)
            self.linger = (1, _LINGER.unpack_from(value)[1]) if number else (0, self.linger[1])
        elif option == "RCVLOWAT":
            self.settings[option] = options.MAX_INT if number < 0 else number or 1
        elif option != "BSDCOMPAT":
            self.settings[option] = options.checked(option, number)
