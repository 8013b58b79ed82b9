"""File leases, which hold against guests but not against the host's programs."""

import errno
import os
from functools import partial

from blockwatt.engine.linux.common.clock import NS_PER_S
from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.activity import BREAK_TIME_S, Lease
from blockwatt.engine.linux.files.file import File, would_block
from blockwatt.engine.linux.files.hostfiles import HostFile
from blockwatt.engine.linux.files.hostlocks import EXCLUSIVE, SHARED, UNLOCKED
from blockwatt.engine.linux.files.nodes import Node
from blockwatt.engine.linux.process.credentials import EFFECTIVE
from blockwatt.engine.linux.process.tasks import Thread
from blockwatt.engine.linux.syscalls import ownership


def lease_of(thread: Thread, file: File) -> int:
    """While it is being broken, what it is to become."""
    lease = thread.kernel.filesystem.namespace.activity.leases.get(file)
    return lease.allowed if lease else UNLOCKED


def set_lease(thread: Thread, file: File, fd: int, kind: int) -> None:
    activity = thread.kernel.filesystem.namespace.activity
    if not isinstance(file, HostFile) or kind not in (SHARED, EXCLUSIVE, UNLOCKED):
        raise error(errno.EINVAL)
    if thread.process.credentials.uids[EFFECTIVE] not in (0, file.status().uid):
        raise error(errno.EACCES)
    held = activity.leases.get(file)
    if kind == UNLOCKED:
        if not held:
            raise would_block()
        activity.end_lease(file)
        return
    users = activity.open_files.get(file.inode, {})
    if any(user.writable if kind == SHARED else user is not file for user in users):
        raise would_block()
    ownership.claim(thread, file)
    if not held:
        file.on_release.append(partial(activity.end_lease, file))
    is_still_wanted = held and held.allowed == UNLOCKED
    activity.leases[file] = Lease(fd, kind, UNLOCKED if is_still_wanted else kind)
    activity.leases_changed.wake()


async def break_leases(thread: Thread, node: Node, flags: int) -> None:
    """Tell those whose leases are in the way of opening `node`, and wait for them to yield."""
    kernel, activity = thread.kernel, thread.kernel.filesystem.namespace.activity
    if not node.mode or flags & os.O_PATH:
        return
    inode, allowed = node.inode, UNLOCKED if flags & (3 | os.O_TRUNC) else SHARED

    def in_the_way() -> list[tuple[File, Lease]]:
        leases = activity.leases.items()
        return [(f, lease) for f, lease in leases if f.inode is inode and lease.kind != allowed]

    for file, lease in in_the_way():
        if lease.allowed not in (allowed, UNLOCKED):
            lease.allowed = allowed
            ownership.signal_owner(kernel, file, lease.fd, ownership.MESSAGE)
    if in_the_way() and flags & os.O_NONBLOCK:
        raise would_block()
    await thread.wait_for(
        lambda: not in_the_way() or None,
        [activity.leases_changed],
        f"a lease on {node.path}",
        deadline_ns=kernel.clock.now_ns + BREAK_TIME_S * NS_PER_S,
    )
    for file, lease in in_the_way():
        lease.kind = allowed
        if allowed == UNLOCKED:
            activity.end_lease(file)
