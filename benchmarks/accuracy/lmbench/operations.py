"""How each operation of measured/kernel.csv is run, and which are held out of tuning.

Held out: every chip in turn, and every operation but one for each amount of the table of work
that a row can tell. So UnixBench is held out whole.
"""

from collections.abc import Callable
from typing import NamedTuple

FILE_BYTES = 1 << 20

#: One for each of a core's figures but the vDSO's. A chip's figures are solved from its rows.
SOURCES = (
    *("lat_syscall-null", "lat_syscall-stat", "lat_proc-fork", "lat_pipe", "lat_pagefault"),
    "bw_file_rd-io-1mb",
)
#: These set amounts in costs/devices/kernel_work.py, which all cores share.
TUNING = (
    *("lat_syscall-read", "lat_syscall-write", "lat_syscall-fstat", "lat_sig-catch"),
    *("bw_pipe", "bw_unix"),
    # These two were held out, until their errors showed work that the table lacked.
    *("lat_mmap-1m", "lat_sig-prot"),
)
#: Nine rows in ten of these are to be within 25%.
TARGET = (*SOURCES[:5], "lat_syscall-read")


class Operation(NamedTuple):
    command: str
    iterations: int
    #: What the published figure is the time of: so many iterations of each loop that it times.
    weights: tuple[float, ...] = (1,)
    #: From that time in seconds to the row's unit, and back.
    figure: Callable[[float], float] = lambda seconds: seconds * 1e6
    seconds: Callable[[float], float] = lambda figure: figure / 1e6


def _rate(command, iterations, amount, weights=(1,)):
    return Operation(command, iterations, weights, lambda x: amount / x, lambda x: amount / x)


_PAGES = FILE_BYTES / 4096
OPERATIONS = {
    "lat_syscall-null": Operation("lat_syscall null", 200),
    "lat_syscall-read": Operation("lat_syscall read", 200),
    "lat_syscall-write": Operation("lat_syscall write", 200),
    # Four names deep, as lmbench's own choice of /usr/include/sys/types.h is.
    "lat_syscall-stat": Operation("lat_syscall stat a/b/c/file", 200),
    "lat_syscall-fstat": Operation("lat_syscall fstat a/b/c/file", 200),
    "lat_pagefault": Operation("lat_pagefault a/b/c/file", 8, (-1 / _PAGES, 1 / _PAGES)),
    "lat_mmap-1m": Operation("lat_mmap 1m a/b/c/file", 50),
    "lat_pipe": Operation("lat_pipe", 200),
    "lat_unix": Operation("lat_unix", 200),
    "lat_sem": Operation("lat_sem", 200, (0.5,)),
    "lat_ctx-2-128k": Operation("lat_ctx -s 128 2", 20, (-1, 0.5)),
    "lat_proc-fork": Operation("lat_proc fork", 10),
    # Its program is missing, as it must have been where the rows are barely above fork's.
    "lat_proc-exec": Operation("lat_proc exec", 10),
    "lat_sig-install": Operation("lat_sig install", 200),
    "lat_sig-catch": Operation("lat_sig catch", 400, (-1, 1)),
    "lat_sig-prot": Operation("lat_sig prot a/b/c/file", 400, (1, -1, 1)),
    "bw_file_rd-io-1mb": _rate("bw_file_rd 1m io_only a/b/c/file", 2, FILE_BYTES / 1e6),
    "bw_pipe": _rate("bw_pipe -M 1m", 3, FILE_BYTES / 1e6),
    "bw_unix": _rate("bw_unix -M 1m", 3, FILE_BYTES / 1e6),
    "Execl Throughput": _rate("unixbench execl", 2, 1, (-1, 1)),
    "Pipe Throughput": _rate("unixbench pipe", 200, 1),
    "Pipe-based Context Switching": _rate("unixbench switch", 200, 1),
    "Process Creation": _rate("unixbench spawn", 10, 1),
    "System Call Overhead": _rate("unixbench calls", 200, 1),
    "File Copy 256 bufsize 500 maxblocks": _rate("unixbench copy 256", 200, 0.25),
    "File Copy 4096 bufsize 8000 maxblocks": _rate("unixbench copy 4096", 100, 4),
}
