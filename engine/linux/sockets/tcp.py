"""TCP between guests. Nothing is lost or late, so what is sent lies in the peer's queue at once."""

import errno
import os
import struct
from select import POLLIN
from socket import AF_INET, SHUT_RD
from typing import Self

from blockwatt.engine.linux.common.clock import NS_PER_S, Timer
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.file import Data, would_block
from blockwatt.engine.linux.sockets.interfaces import LOOPBACK_MTU
from blockwatt.engine.linux.sockets.local import MAX_BACKLOG, LocalSocket
from blockwatt.engine.linux.sockets.loopback import LoopbackSocket
from blockwatt.engine.linux.sockets.network import NoGuestThere
from blockwatt.engine.linux.sockets.socket import (
    MSG_ERRQUEUE,
    MSG_FASTOPEN,
    MSG_MORE,
    MSG_OOB,
    Address,
    Envelope,
    Message,
)

ESTABLISHED, FIN_WAIT2, CLOSE, CLOSE_WAIT, LISTEN = 1, 5, 7, 8, 10
CONGESTION_CONTROLS = (b"reno", b"cubic")
#: How long Linux keeps a part of a segment back for more.
_CORK_NS = NS_PER_S // 5
_DEFAULT_SEGMENT, _SMALLEST_SEGMENT = 536, 88
#: Of struct tcp_info: state, timeout, segment sizes, connections that wait and their limit, MTU,
#: window in segments, the segment size advertised, and bytes sent and received.
_INFO = struct.Struct("<B7xI4xIIII28xI16xII32xQQ96x")
_TIMEOUT_US, _WINDOW_SEGMENTS = 200_000, 10


class TcpSocket(LoopbackSocket):
    #: Set until a later `connect` has told how one that could not wait came out.
    _connecting = False
    _congestion = CONGESTION_CONTROLS[-1]
    #: Kept back by TCP_CORK or MSG_MORE, and when it goes anyway.
    _held = b""
    _release_timer: Timer | None = None
    #: With TCP_DEFER_ACCEPT: who is to accept it once data comes, and when it stops waiting.
    _deferred: tuple["TcpSocket", Timer] | None = None
    _sent_bytes = 0

    def state(self) -> int:
        if self.is_listening():
            return LISTEN
        if self.peer is None or (self.writing_ended and self.reading_ended):
            return CLOSE
        if self.peer.writing_ended or self.peer.closed:
            return CLOSE_WAIT
        return FIN_WAIT2 if self.writing_ended else ESTABLISHED

    def listen(self, backlog: int) -> None:
        self.ensure_port()
        # Real TCP tries again when the queue is full, so its length changes nothing but time.
        super().listen(MAX_BACKLOG)

    def connect(self, address: Address | None) -> None:
        if address is None:
            self._disconnect()
        elif self._connecting:
            self._connecting = False
            if self.remote is None:
                self.reading_ended = self.writing_ended = False
                self.raise_failure()
                raise error(errno.ECONNABORTED)
        elif self.remote or self.arrivals is not None:
            raise error(errno.EISCONN)
        elif self.flags & os.O_NONBLOCK:
            to = self.destination(address)
            try:
                self._call_at(to)
            except NoGuestThere as refusal:
                self.network.refused(refusal.address)
                self.failure = errno.ECONNREFUSED
                self.reading_ended = self.writing_ended = True
                self.wake_all()
            self._connecting = True
            raise error(errno.EINPROGRESS)
        else:
            self._call_at(self.destination(address))

    def _call_at(self, to: Address) -> None:
        takers = [
            one for one in self.on_port(to.port) if one.is_listening() and one.covers(to.host)
        ]
        if not takers:
            raise NoGuestThere(errno.ECONNREFUSED, to.text(self.family))
        self.address = self.source(to)
        listener = self.chosen(takers, self.address)
        accepted = self.call(listener, to)
        if (seconds := listener.setting("TCP_DEFER_ACCEPT")) > 0:
            clock = self.inode.clock
            timer = clock.call_at(clock.now_ns + seconds * NS_PER_S, accepted._stop_deferring)
            accepted._deferred = listener, timer
        else:
            listener.announce(accepted)

    def _stop_deferring(self) -> None:
        if self._deferred:
            (listener, timer), self._deferred = self._deferred, None
            timer.cancel()
            if listener.closed:
                self.turn_away()
            else:
                listener.announce(self)

    def _disconnect(self) -> None:
        if self.peer:
            self.peer.lose_peer(reset=True)
        self.inbox.clear()
        self.peer = self.remote = None
        self.reading_ended = self.writing_ended = self._connecting = False

    def inherit(self, listener: Self) -> None:
        self.settings, self.timeouts_ns = listener.settings.copy(), listener.timeouts_ns.copy()
        self.linger, self._congestion = listener.linger, listener._congestion

    def room_at(self, receiver: LocalSocket) -> int:
        capacity = self.buffer_bytes("SNDBUF") + receiver.buffer_bytes("RCVBUF")
        return capacity // 2 - receiver.inbox.cost - len(self._held)

    def unsent_bytes(self) -> int:
        return len(self._held)

    def _segment_bytes(self) -> int:
        if self.peer is None:
            return self.setting("TCP_MAXSEG") or _DEFAULT_SEGMENT
        # The headers of IP and TCP, and TCP's option of time stamps.
        most = LOOPBACK_MTU - (40 if self.family == AF_INET else 60)
        return min(one.setting("TCP_MAXSEG") or most for one in (self, self.peer)) - 12

    def send(self, data: Data, envelope: Envelope) -> int:
        if envelope.flags & MSG_FASTOPEN and envelope.to and self.remote is None:
            self._call_at(self.destination(envelope.to))
        self.raise_failure()
        peer = self.peer
        if peer is None or self.writing_ended:
            raise error(errno.EPIPE)
        if peer.closed and data:
            # TCP learns that the far end has gone only from the answer to this write.
            super().lose_peer(reset=False)
            return len(data)
        corked = envelope.flags & MSG_MORE or self.setting("TCP_CORK")
        fits = corked and len(self._held) + len(data) < self._segment_bytes()
        if fits and not envelope.flags & MSG_OOB and self.room_at(peer) > 0:
            clock = self.inode.clock
            self._held += data
            if not self._release_timer:
                self._release_timer = clock.call_at(clock.now_ns + _CORK_NS, self._flush)
            return len(data)
        self._flush()
        sent = self.send_bytes(peer, data, envelope)
        self._sent_bytes += sent
        peer._stop_deferring()
        return sent

    def _flush(self) -> None:
        if self._release_timer:
            self._release_timer.cancel()
            held, self._held, self._release_timer = self._held, b"", None
            if held and self.peer and not self.peer.closed:
                self._sent_bytes += len(held)
                self.peer.deliver(self.message(held, Envelope()))
                self.peer._stop_deferring()

    def receive(self, size: int, flags: int) -> Message:
        if flags & MSG_ERRQUEUE:
            raise would_block()
        return super().receive(size, flags)

    def message(self, data: Data, envelope: Envelope) -> Message:
        return Message(bytes(data), time_ns=self.inode.clock.realtime_ns)

    def poll(self) -> int:
        events = super().poll()
        if self.peer and not self.reading_ended and self.inbox.size < self.setting("RCVLOWAT"):
            return events & ~POLLIN if self.peer.room_at(self) > 0 else events
        return events

    def shutdown(self, how: int) -> None:
        if how != SHUT_RD and self.peer:
            self._flush()
            self.peer._stop_deferring()
        super().shutdown(how)

    def release(self) -> None:
        if self.peer and self.linger == (1, 0):
            self.peer.lose_peer(reset=True)
            self._held = b""
        self._flush()
        super().release()
        if self.peer:
            self.peer._stop_deferring()

    def lose_peer(self, reset: bool) -> None:
        if reset:
            super().lose_peer(reset)
        self.reading_ended = True
        self.wake_all()

    def get_option(self, option: str, size: int) -> bytes:
        if option == "TCP_CONGESTION":
            return self._congestion.ljust(16, b"\0")
        if option == "TCP_MAXSEG":
            return struct.pack("<i", self._segment_bytes())
        if option != "TCP_INFO":
            return super().get_option(option, size)
        segment = self._segment_bytes()
        queue = (0, 0) if self.arrivals is None else (len(self.arrivals), self.backlog)
        counts = self._sent_bytes, self.peer._sent_bytes if self.peer else 0
        sizes = LOOPBACK_MTU - 1, _WINDOW_SEGMENTS, segment
        return _INFO.pack(self.state(), _TIMEOUT_US, segment, segment, *queue, *sizes, *counts)

    def set_option(self, option: str, value: bytes) -> None:
        if option == "TCP_CONGESTION":
            if (name := value.partition(b"\0")[0]) not in CONGESTION_CONTROLS:
                raise error(errno.ENOENT)
            self._congestion = name
            return
        if option == "TCP_MAXSEG" and 0 < int.from_bytes(value[:4], "little") < _SMALLEST_SEGMENT:
            raise error(errno.EINVAL)
        super().set_option(option, value)
        if option in ("TCP_CORK", "TCP_NODELAY") and self.setting(option) == (option != "TCP_CORK"):
            self._flush()
