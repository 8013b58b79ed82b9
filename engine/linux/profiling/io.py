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


@dataclass
class _Latest:
    """What was last done with an open file."""

    operation: Operation
    #: Where a call at an offset ended.
    end: int | None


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
        #: Calls, continuations and bytes, by thread, context, block, operation and size class.
        self._transfers: dict[tuple[int, int, int, Operation, int], list[int]] = {}
        self._targets: dict[tuple[int, int], str] = {}
        self._latest: dict[File, _Latest] = {}
        if kernel.options.calls:
            self._observe_calls()

    def _observe_calls(self) -> None:
        kernel = self._kernel
        groups: dict[Operation, tuple[str, ...]] = {"read": READS, "write": WRITES, "sync": SYNCS}
        for operation, names in groups.items():
            for name in names:
                observe(kernel, name, partial(self._before, name, operation))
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

    def _before(self, name: str, operation: Operation, thread: Thread, values: list[int]) -> None:
        file = thread.process.descriptors.files.get(values[0])
        # A terminal is written a line at a time, and read a key at a time, on purpose.
        if file and self.tracing and not file.terminal:
            wanted = values[2] if name in _SIZED else None
            start = values[3] if name in _AT_OFFSET else None
            thread.on_result = partial(self._after, thread, file, operation, wanted, start)

    def _after(
        self,
        thread: Thread,
        file: File,
        operation: Operation,
        wanted: int | None,
        start: int | None,
        result: int,
    ) -> None:
        if result < 0 or not self.tracing or not file.references:
            return
        place = _probe.place()
        if place not in self._targets:
            self._targets[place] = readable(file.name())
        key = (thread.tid, *place, operation, max(result - 1, 0).bit_length())
        row = self._transfers.get(key) or self._transfers.setdefault(key, [0, 0, 0])
        row[0] += 1
        # A read that gets less than it asks for is small through no fault of its own.
        row[1] += self._continues(file, operation, start, result) and (
            operation != "read" or result == wanted
        )
        row[2] += result

    def _continues(self, file: File, operation: Operation, start: int | None, size: int) -> bool:
        latest = self._latest.get(file)
        if latest is None:
            file.on_release.append(partial(self._forget, file))
        if operation == "sync":
            self._latest.setdefault(file, _Latest(operation, None))
            return latest is not None
        self._latest[file] = _Latest(operation, None if start is None else start + size)
        return latest == _Latest(operation, start) and not _keeps_messages_apart(file)

    def _forget(self, file: File) -> None:
        del self._latest[file]

    def send_details(self) -> None:
        super().send_details()
        transfers = [
            events.Transfer(tid, context, block, operation, self._targets[context, block], n, *row)
            for (tid, context, block, operation, n), row in self._transfers.items()
        ]
        violations = [events.Violation(*key, calls) for key, calls in self.violations.items()]
        if transfers or violations:
            self._kernel.journal.emit(events.Io(self.windows, transfers, violations))
            self._transfers, self.violations = {}, {}


def _keeps_messages_apart(file: File) -> bool:
    """A buffer would change what such a file's calls mean."""
    return isinstance(file, Anonymous) or (isinstance(file, Socket) and file.kind != "STREAM")
