"""The work that Linux would do for a read or a write, by the kind of file."""

from collections.abc import Callable
from typing import NamedTuple

from blockwatt.engine.counting.kernel import KernelCounts
from blockwatt.engine.linux.files.file import Medium


class _Transfer(NamedTuple):
    #: The work that is done once, and for each byte.
    once: str | None
    each: str | None


_SOCKET_BYTES = "bytes sent or received"
_READS: dict[Medium, _Transfer] = {
    "nothing": _Transfer(None, "bytes cleared"),
    "memory": _Transfer(None, "bytes copied"),
    "text": _Transfer("file read", "bytes generated"),
    "file": _Transfer("file read", "bytes copied"),
    "pipe": _Transfer("pipe transfer", "bytes piped"),
    "socket": _Transfer("socket transfer", _SOCKET_BYTES),
    "network": _Transfer("network receive", _SOCKET_BYTES),
    "terminal": _Transfer("terminal transfer", "bytes generated"),
}
_WRITES: dict[Medium, _Transfer] = _READS | {
    "nothing": _Transfer(None, None),
    "file": _Transfer("file write", "bytes stored"),
    "network": _Transfer("network send", _SOCKET_BYTES),
}


#: By medium, for reads and for writes: what counts the work that is done once, and for each byte.
Counters = dict[Medium, list[list[Callable[[int], None] | None]]]


def transfer_counters(kernel: KernelCounts) -> Counters:
    return {
        medium: [
            [kernel.counter(work) if work else None for work in way[medium]]
            for way in (_READS, _WRITES)
        ]
        for medium in _READS
    }
