"""Importing this registers every system call."""

from blockwatt.engine.linux.syscalls import (
    children,
    clocks,
    file_families,
    futexes,
    identity,
    ipc,
    mappings,
    processes,
    scheduling,
    signals,
    system,
    timers,
)

__all__ = [
    "children",
    "clocks",
    "file_families",
    "futexes",
    "identity",
    "ipc",
    "mappings",
    "processes",
    "scheduling",
    "signals",
    "system",
    "timers",
]
