"""Makes out reads, writes and syncs, and which of them only go on where the last had ended."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from blockwatt.engine.counting.io import Operation
from blockwatt.engine.linux.files.counters import Anonymous
from blockwatt.engine.linux.files.file import File
from blockwatt.engine.linux.process.tasks import Kernel, Thread
from blockwatt.engine.linux.sockets.socket import Socket
from blockwatt.engine.linux.syscalls.socketcall import SOCKET_CALLS

Observer = Callable[[Thread, list[int]], None]

#: Their first argument is the descriptor.
READS = ("read", "readv", "pread64", "preadv", "preadv2", "recv", "recvfrom", "recvmsg")
WRITES = ("write", "writev", "pwrite64", "pwritev", "pwritev2", "send", "sendto", "sendmsg")
SYNCS = ("fsync", "fdatasync")
#: Those whose third argument is a size. Other reads are not known to have had all they asked for.
_SIZED = ("read", "pread64", "recv", "recvfrom")
_AT_OFFSET = ("pread64", "pwrite64")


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


class IoObserver:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._latest: dict[File, _Latest] = {}

    def observe_calls(self) -> None:
        kernel = self._kernel
        groups: dict[Operation, tuple[str, ...]] = {"read": READS, "write": WRITES, "sync": SYNCS}
        for operation, names in groups.items():
            for name in names:
                observe(kernel, name, self._observer(name, operation))
        for name in ("lseek", "_llseek"):
            observe(kernel, name, self._seek)
        observe(kernel, "socketcall", self._socketcall)

    def _socketcall(self, thread: Thread, arguments: list[int]) -> None:
        name, _ = SOCKET_CALLS.get(arguments[0], ("", ""))
        if observer := self._kernel.on_call.get(name):
            observer(thread, [*thread.memory.unpack("iII", arguments[1])])

    def _seek(self, thread: Thread, arguments: list[int]) -> None:
        file = thread.process.descriptors.files.get(arguments[0])
        if file and (latest := self._latest.get(file)):
            latest.end = -1

    def _observer(self, name: str, operation: Operation) -> Observer:
        """Closures, since some guests make millions of these calls."""
        sized, at_offset, profiler = name in _SIZED, name in _AT_OFFSET, self._kernel.profiler

        def before(thread: Thread, values: list[int]) -> None:
            file = thread.process.descriptors.files.get(values[0])
            # A terminal is written a line at a time, and read a key at a time, on purpose.
            if file and profiler.tracing and not file.terminal:
                thread.on_result = partial(after, thread, file, values)

        def after(thread: Thread, file: File, values: list[int], result: int) -> None:
            if result < 0 or not profiler.tracing or not file.references:
                return
            latest, continues = self._latest.get(file) or self._meet(file), True
            if operation != "sync":
                start = values[3] if at_offset else None
                continues = latest.operation == operation and latest.end == start and latest.joins
                # A read that gets less than it asks for is small through no fault of its own.
                continues &= operation == "write" or (sized and result == values[2])
                latest.operation, latest.end = operation, None if start is None else start + result
            profiler.io.transferred(thread.tid, operation, result, continues, file.name)

        return before

    def _meet(self, file: File) -> _Latest:
        file.on_release.append(partial(self._latest.__delitem__, file))
        has_messages = isinstance(file, Socket) and file.kind != "STREAM"
        joins = not has_messages and not isinstance(file, Anonymous)
        return self._latest.setdefault(file, _Latest(joins))
