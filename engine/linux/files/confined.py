"""Finding a file under the restrictions of `openat2`."""

import errno
import stat

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.namespace import Namespace
from blockwatt.engine.linux.files.nodes import Link, Node, VirtualNode
from blockwatt.engine.linux.files.paths import MAX_LINKS

NO_XDEV, NO_MAGIC_LINKS, NO_SYMLINKS, BENEATH, IN_ROOT, CACHED = (1 << bit for bit in range(6))


def lookup_confined(namespace: Namespace, start: str, path: str, rules: int, follow: bool) -> Node:
    """`path` is relative to the folder `start`. Only its last name may be missing."""
    scoped = rules & (BENEATH | IN_ROOT)
    root = namespace.node(start if scoped else "/")
    node, links = namespace.node(start), 0
    device = node.inode.device

    def at_root() -> Node:
        if rules & BENEATH:
            raise error(errno.EXDEV)
        return root

    if path.startswith("/"):
        node = at_root()
        device = node.inode.device
    names = path.split("/")[::-1]
    while names:
        if not stat.S_ISDIR(node.mode):
            raise error(errno.ENOTDIR if node.mode else errno.ENOENT)
        folder, name = node, names.pop()
        if name == "..":
            is_top = folder.path == root.path
            node = at_root() if is_top else namespace.node(folder.path.rpartition("/")[0] or "/")
        elif name not in ("", "."):
            node = namespace.node(f"{folder.path.rstrip('/')}/{name}")
        if stat.S_ISLNK(node.mode) and (names or follow):
            links += 1
            magic = (
                isinstance(node, VirtualNode) and isinstance(node.entry, Link) and node.entry.magic
            )
            if links > MAX_LINKS or rules & NO_SYMLINKS or (magic and rules & NO_MAGIC_LINKS):
                raise error(errno.ELOOP)
            if magic and scoped:
                raise error(errno.EXDEV)
            if isinstance(target := node.follow(), str):
                names += target.split("/")[::-1]
                node = at_root() if target.startswith("/") else folder
            else:
                node = namespace.node_of(target)
        if rules & NO_XDEV and node.mode and node.inode.device != device:
            raise error(errno.EXDEV)
    return node
