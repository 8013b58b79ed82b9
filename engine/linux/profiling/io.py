"""Counts reads, writes and syncs by the place that made them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from blockwatt.engine import events
from blockwatt.engine.cpu import _probe
from blockwatt.engine.linux.files.counters import Anonymous
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.files.sockets import Socket
from blockwatt.engine.linux.journal import readable
from blockwatt.engine.linux.profiling.tally import Tally
from blockwatt.engine.linux.tasks import Kernel, Thread

Operation = Literal["read", "write", "sync"]
Observer = Callable[[Thread, list[int]], None]
#: Thread, context and block, operation, and size class.
_Key = tuple[int, tuple[int, int], Operation, int]

#: Their first argument is the descriptor.
READS = ("read", "readv", "pread64", "preadv", "preadv2", "recv", "recvfrom", "recvmsg")
WRITES = ("write", "writev", "pwrite64", "pwritev", "pwritev2", "send", "sendto", "sendmsg")
SYNCS = ("fsync", "fdatasync")
#: Those whose third argument is a size. Other reads are not known to have had all they asked for.
_SIZED = ("read", "pread64", "recv", "recvfrom")
_AT_OFFSET = ("pread64", "pwrite64")
#: The calls that `socketcall` stands for here, by their numbers in linux/net.h.
_SOCKET_CALLS = {
    **{1: "socket", 3: "connect", 5: "accept", 8: "socketpair", 9: "send", 10: "recv"},
    **{11: "sendto", 12: "recvfrom", 16: "sendmsg", 17: "recvmsg", 18: "accept4"},
    **{19: "recvmmsg", 20: "sendmmsg"},
}


@dataclass(slots=True)
class _Latest:
    """What was last done with an open file."""

    #: False where a buffer would change what its calls mean.
    joins: bool
    operation: str = ""
    #: Where a call at an offset ended; -1 after a seek.
    end: int | None = None


def observe(kernel: Kernel, name: str, observer: Observer) -> None:
    """After any that the call has already, unless one of those ends the process."""
    earlier = kernel.on_call.get(name)

    def both(thread: Thread, arguments: list[int]) -> None:
        assert earlier
        earlier(thread, arguments)
        if not thread.ended:
            observer(thread, arguments)

    kernel.on_call[name] = both if earlier else observer


class IoTally(Tally):
    """Adds I/O and strict mode's violations to the details that are sent."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        #: Calls, by the other fields of `events.Violation`.
        self.violations: dict[tuple[int, int, int, str, str, str], int] = {}
        #: Calls, continuations and bytes.
        self._transfers: dict[_Key, list[int]] = {}
        self._targets: dict[tuple[int, int], str] = {}
        self._latest: dict[File, _Latest] = {}
        if kernel.options.calls:
            self._observe_calls()

    def _observe_calls(self) -> None:
        kernel = self._kernel
        groups: dict[Operation, tuple[str, ...]] = {"read": READS, "write": WRITES, "sync": SYNCS}
        for operation, names in groups.items():
            for name in names:
                observe(kernel, name, self._observer(name, operation))
        for name in ("lseek", "_llseek"):
            observe(kernel, name, self._seek)
        observe(kernel, "socketcall", self._socketcall)

    def _socketcall(self, thread: Thread, arguments: list[int]) -> None:
        if observer := self._kernel.on_call.get(_SOCKET_CALLS.get(arguments[0], "")):
            observer(thread, [*thread.memory.unpack("iII", arguments[1])])

    def _seek(self, thread: Thread, arguments: list[int]) -> None:
        file = thread.process.descriptors.files.get(arguments[0])
        if file and (latest := self._latest.get(file)):
            latest.end = -1

    def _observer(self, name: str, operation: Operation) -> Observer:
        """Closures, since some guests make millions of these calls."""
        sized, at_offset, transfers = name in _SIZED, name in _AT_OFFSET, self._transfers

        def before(thread: Thread, values: list[int]) -> None:
            file = thread.process.descriptors.files.get(values[0])
            # A terminal is written a line at a time, and read a key at a time, on purpose.
            if file and self.tracing and not file.terminal:
                thread.on_result = partial(after, thread, file, values)

        def after(thread: Thread, file: File, values: list[int], result: int) -> None:
            if result < 0 or not self.tracing or not file.references:
                return
            key = (thread.tid, _probe.place(), operation, (result and result - 1).bit_length())
            row = transfers.get(key) or self._new_row(key, file)
            row[0] += 1
            row[2] += result
            latest = self._latest.get(file) or self._meet(file)
            if operation == "sync":
                row[1] += 1
                return
            start = values[3] if at_offset else None
            if latest.operation == operation and latest.end == start and latest.joins:
                # A read that gets less than it asks for is small through no fault of its own.
                row[1] += operation == "write" or (sized and result == values[2])
            latest.operation, latest.end = operation, None if start is None else start + result

        return before

    def _new_row(self, key: _Key, file: File) -> list[int]:
        self._targets.setdefault(key[1], readable(file.name()))
        return self._transfers.setdefault(key, [0, 0, 0])

    def _meet(self, file: File) -> _Latest:
        file.on_release.append(partial(self._forget, file))
        return self._latest.setdefault(file, _Latest(not _keeps_messages_apart(file)))

    def _forget(self, file: File) -> None:
        del self._latest[file]

    def send_details(self) -> None:
        super().send_details()
        transfers = [
            events.Transfer(tid, *place, operation, self._targets[place], size_class, *row)
            for (tid, place, operation, size_class), row in self._transfers.items()
        ]
        violations = [events.Violation(*key, calls) for key, calls in self.violations.items()]
        if transfers or violations:
            self._kernel.journal.emit(events.Io(self.windows, transfers, violations))
            self._transfers.clear()
            self.violations.clear()


def _keeps_messages_apart(file: File) -> bool:
    return isinstance(file, Anonymous) or (isinstance(file, Socket) and file.kind != "STREAM")
