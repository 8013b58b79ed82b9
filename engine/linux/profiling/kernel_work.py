"""Makes out the work that Linux would do for a system call, beyond the call itself."""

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


def count_transfer(kernel: KernelCounts, medium: Medium, read: int, written: int) -> None:
    """A call that moves bytes from one file to another copies them once, as they are written."""
    once, each = _WRITES[medium] if written else _READS[medium]
    if once:
        kernel.did(once)
    if each:
        kernel.did(each, written or read)
