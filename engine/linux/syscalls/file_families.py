"""Importing this registers every system call on files, sockets and events."""

from blockwatt.engine.linux.syscalls import (  # noqa: F401
    fcntls,
    folders,
    ioctls,
    names,
    opening,
    status,
    transfer,
)
