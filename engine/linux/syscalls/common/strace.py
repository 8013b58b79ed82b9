"""Prints system calls for `--strace`."""

import errno
import os
from collections.abc import Sequence
from contextlib import suppress

from blockwatt.engine.linux.common.errors import error_name
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls.common.registry import NO_RESULT

_STDERR = 2
#: Larger results are addresses, as a rule.
_LARGEST_DECIMAL = 1 << 21


def _show(thread: Thread, kind: str, value: int) -> str:
    if kind == "text" and value:
        with suppress(OSError):
            text = thread.memory.read_string(value).decode("latin-1").encode("unicode_escape")
            return '"{}"'.format(text.decode().replace('"', '\\"'))
    if kind in ("text", "pointer"):
        return hex(value) if value else "NULL"
    return str(value)


def describe_call(
    thread: Thread, name: str, kinds: Sequence[str | None], arguments: Sequence[int]
) -> str:
    given = zip(kinds, arguments, strict=True)
    shown = (_show(thread, kind, value) for kind, value in given if kind)
    return f"{name}({', '.join(shown)})"


def print_call(thread: Thread, call: str, result: int) -> None:
    if result == NO_RESULT:
        outcome = "?"
    elif -result in errno.errorcode:
        outcome = f"-1 {error_name(-result)} ({os.strerror(-result)})"
    else:
        outcome = hex(result) if result > _LARGEST_DECIMAL else str(result)
    print_line(thread, f"{call} = {outcome}")


def print_line(thread: Thread, text: str) -> None:
    line = f"[{thread.tid}] {text}\n".encode()
    if thread.kernel.options.console:
        thread.kernel.journal.add_output(_STDERR, line)
    else:
        with suppress(OSError):
            os.write(_STDERR, line)
