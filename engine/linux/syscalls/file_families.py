"""Importing this registers every system call on files, sockets and events."""

from blockwatt.engine.linux.syscalls import (  # noqa: F401
    attributes,
    copying,
    epolls,
    eventfds,
    fcntls,
    folders,
    ioctls,
    locking,
    messages,
    names,
    opening,
    polling,
    sizes,
    socketcall,
    sockets,
    sockopts,
    status,
    transfer,
    xattrs,
)
