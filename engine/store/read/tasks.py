"""Reads processes, threads and their system calls."""

from collections.abc import Collection
from dataclasses import dataclass

from blockwatt.engine.store.read.shapes import by_row, listed, one_row
from blockwatt.engine.store.types import Query


@dataclass(frozen=True)
class Process:
    pid: int
    parent_pid: int
    #: That of its program. A viewer puts its main thread's here, as `ps` shows it.
    name: str
    command: str
    state: str
    exit_code: int | None
    #: The signal that killed it, and the instruction that it was at.
    signal: str | None
    signal_pc: int | None
    signal_symbol: str | None


@dataclass(frozen=True)
class Thread:
    tid: int
    pid: int
    name: str


@dataclass(frozen=True)
class Syscall:
    pid: int
    name: str
    calls: int
    errors: int
    bytes_read: int
    bytes_written: int


def processes(after_pid: int = -1, also: Collection[int] = ()) -> Query[list[Process]]:
    return by_row(
        Process,
        "SELECT pid, parent_pid, coalesce(split_part(argv[1], '/', -1), ''), command, state, "
        "exit_code, signal, signal_pc, coalesce(signal_symbol, signal_image) "
        f"FROM _raw.processes WHERE {_among(after_pid, also)} ORDER BY pid",
    )


def threads(after_pid: int = -1, also: Collection[int] = ()) -> Query[list[Thread]]:
    return by_row(
        Thread, f"SELECT tid, pid, name FROM _raw.threads WHERE {_among(after_pid, also)}"
    )


def syscalls(pid: int | None) -> Query[list[Syscall]]:
    """Of one process or of all, the most called first."""
    return by_row(
        Syscall,
        "SELECT pid, name, calls, errors, bytes_read, bytes_written FROM _raw.syscalls "
        f"WHERE {_of(pid)} ORDER BY calls DESC, pid, name",
    )


def network_bytes(pid: int | None) -> Query[int]:
    return one_row(
        int, f"SELECT coalesce(sum(network_bytes), 0)::BIGINT FROM _raw.syscalls WHERE {_of(pid)}"
    )


def _among(after_pid: int, also: Collection[int]) -> str:
    return f"pid > {after_pid:d}" + (f" OR pid IN {listed(also)}" if also else "")


def _of(pid: int | None) -> str:
    return "true" if pid is None else f"pid = {pid:d}"
