"""The guests' tree of names: finding, listing and opening what is in it."""

from __future__ import annotations

import contextlib
import errno
import os
import stat
import weakref

from blockwatt.engine.linux.common.errors import error, required
from blockwatt.engine.linux.common.waiting import WaitQueue
from blockwatt.engine.linux.files.activity import Activity
from blockwatt.engine.linux.files.file import File, moved
from blockwatt.engine.linux.files.footprint import Footprint
from blockwatt.engine.linux.files.hostfiles import HostFile, HostStream, NoReader, open_on_host
from blockwatt.engine.linux.files.inodes import CGROUP, DEV, PROC, PTS, SYS, Inode, Inodes, Status
from blockwatt.engine.linux.files.nodes import Entry, Folder, HostNode, Node, OpenNode, VirtualNode
from blockwatt.engine.linux.files.paths import MAX_LINKS, Layout, is_within, resolve
from blockwatt.engine.linux.files.pipes import Pipe, open_fifo
from blockwatt.engine.options import GuestOptions

#: A name, its type as in `st_mode`, and its inode number.
Listed = tuple[str, int, int]

_MOUNT_DEVICES = {"dev": DEV, "proc": PROC, "sys": SYS}
_INNER_DEVICES = {"/dev/pts": PTS, "/sys/fs/cgroup": CGROUP}
_MAX_KNOWN_FOLDERS = 10_000
_TMPFILE = os.O_TMPFILE & ~os.O_DIRECTORY


class Location:
    """A path that follows its file when a guest renames it."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.removed = False

    def current(self) -> str:
        if self.removed:
            raise error(errno.ENOENT)
        return self.path


class Located(File):
    """An open folder, or whatever was opened with O_PATH."""

    def __init__(self, namespace: Namespace, node: Node, flags: int) -> None:
        super().__init__(node.inode, flags, node.path)
        self.location = namespace.location(node.path)
        self.is_folder = stat.S_ISDIR(node.mode)
        self.position = 0
        self._namespace = namespace
        self._first_status = node.status()
        self._listing: list[Listed] | None = None

    def name(self) -> str:
        return self.location.path + (" (deleted)" if self.location.removed else "")

    def status(self) -> Status:
        if self.location.removed:
            return self._first_status._replace(links=0)
        return self._namespace.node(self.location.path).status()

    def read(self, size: int) -> bytes:
        raise error(errno.EISDIR)

    def read_at(self, size: int, offset: int) -> bytes:
        raise error(errno.EISDIR)

    def seek(self, offset: int, whence: int) -> int:
        self.position = moved(self.position, 0, offset, whence)
        return self.position

    def listing(self) -> list[Listed]:
        """`position` counts its entries, so it fits the 32 bits that old programs have for it."""
        if self._listing is None or self.position == 0:
            self._listing = self._namespace.listing(self.location.current())
        return self._listing


class Namespace:
    def __init__(
        self, layout: Layout, inodes: Inodes, footprint: Footprint, options: GuestOptions
    ) -> None:
        self.layout = layout
        self.inodes = inodes
        self.mounts = {name: Folder({}) for name in _MOUNT_DEVICES}
        #: FIFOs that guests made. Any other may have its far end outside the run.
        self.fifos: dict[Inode, Pipe] = {}
        self.activity = Activity(inodes.notices)
        inodes.notices.inode_at = self._inode_at
        self._streams: dict[Inode, WaitQueue] = {}
        self._footprint = footprint
        self._hidden = options.hidden_paths
        self._diverted = options.diverted_paths
        self._locations: weakref.WeakSet[Location] = weakref.WeakSet()
        #: Folders as guests spell them, resolved. Saves a host call for each name in a path.
        self._folders: dict[str, str] = {}

    def node(self, path: str) -> Node:
        """What is at a path that has no link before its last name."""
        top, _, rest = path[1:].partition("/")
        if top not in self.mounts or is_within(path, "/dev/shm"):
            host = self.layout.locate(path)
            if self._footprint.whole:
                self._footprint.add(host, "looked")
            return HostNode(path, self._diverted.get(host, host), self.inodes)
        entry: Entry | None = self.mounts[top]
        for name in rest.split("/") if rest else ():
            entry = entry.child(name) if isinstance(entry, Folder) else None
        return self._virtual(path, entry) if entry else Node(path)

    def _inode_at(self, path: str) -> Inode | None:
        try:
            return self.node(path).inode
        except OSError:
            return None

    def _virtual(self, path: str, entry: Entry) -> VirtualNode:
        inner = (device for place, device in _INNER_DEVICES.items() if is_within(path, place))
        device = next(inner, _MOUNT_DEVICES[path.split("/")[1]])
        inode = self.inodes.named(path, device, entry.mode, entry.special_device)
        return VirtualNode(path, entry, inode)

    def node_of(self, file: File) -> Node:
        if isinstance(file, Located) and not file.location.removed:
            return self.node(file.location.path)
        return OpenNode(file)

    def _folder(self, path: str) -> str:
        """A folder's path resolved, with a final slash."""
        known = self._folders.get(path)
        if known is not None:
            return known
        lasting = True

        def read_link(step: str) -> str | None:
            nonlocal lasting
            node = self.node(step)
            lasting = lasting and node.host is not None
            if stat.S_ISDIR(node.mode):
                return None
            if not stat.S_ISLNK(node.mode):
                raise error(errno.ENOTDIR if node.mode else errno.ENOENT)
            target = node.follow()
            return target if isinstance(target, str) else folder_of(target)

        known = resolve(path, read_link).rstrip("/") + "/"
        if lasting:
            if len(self._folders) > _MAX_KNOWN_FOLDERS:
                self._folders.clear()
            self._folders[path] = known
        return known

    def lookup(self, path: str, follow: bool = True) -> Node:
        """What an absolute path leads to. Only its last name may be missing."""
        for _ in range(MAX_LINKS + 1):
            folder, _, name = path.rpartition("/")
            if name in ("", ".", ".."):
                return self.node(self._folder(path)[:-1] or "/")
            node = self.node(self._folder(folder) + name)
            if not follow or not stat.S_ISLNK(node.mode):
                return node
            target = node.follow()
            if not isinstance(target, str):
                return self.node_of(target)
            path = target if target.startswith("/") else node.path[: -len(name)] + target
        raise error(errno.ELOOP)

    def location(self, path: str) -> Location:
        location = Location(path)
        self._locations.add(location)
        return location

    def holds_the_run(self, node: HostNode) -> bool:
        return any(path.startswith(f"{node.host}/") for path in self._hidden)

    def modify_parent(self, node: Node) -> None:
        """For a name that was made, removed or moved."""
        if node.host:
            self._footprint.add(node.host, "written")
        if folder := self._inode_at(node.path.rpartition("/")[0] or "/"):
            folder.modify()

    def created(self, node: Node, found: os.stat_result) -> Inode:
        self.modify_parent(node)
        self.activity.created(node.path, found.st_mode)
        return self.inodes.created(found)

    def removed(self, node: HostNode) -> None:
        self.activity.removed(node, self._unlinked(node))

    def _unlinked(self, node: HostNode) -> Inode:
        self.modify_parent(node)
        inode = node.inode
        inode.change()
        if stat.S_ISDIR(node.mode) or node.found.st_nlink <= 1:
            inode.removed = True
            self.inodes.forget(node.found)
            self.fifos.pop(inode, None)
        if not stat.S_ISREG(node.mode):
            self._folders.clear()
        for location in self._locations:
            location.removed |= location.path == node.path
        return inode

    def renamed(self, *moves: tuple[HostNode, str], over: HostNode | None = None) -> None:
        """Nodes and their new paths, all at once, since two may have changed places."""
        replaced = (over, self._unlinked(over)) if over else None
        for node, path in moves:
            self.activity.moved(node, path, replaced)
        self.activity.follow(moves)
        for location in self._locations:
            for node, path in moves:
                if is_within(location.path, node.path):
                    location.path = path + location.path[len(node.path) :]
                    break
        for node, path in moves:
            self.modify_parent(node)
            self.modify_parent(self.node(path))
            node.inode.change()
            node.inode.path = path
            if not stat.S_ISREG(node.mode):
                self._folders.clear()

    def listing(self, path: str) -> list[Listed]:
        node, prefix = self.node(path), path.rstrip("/") + "/"
        parent = self.node(path.rpartition("/")[0] or "/")
        if self._footprint.whole and node.host:
            self._footprint.add(node.host, "listed")
        listed = [(".", stat.S_IFDIR, node.inode.number), ("..", stat.S_IFDIR, parent.inode.number)]
        if isinstance(node, VirtualNode) and isinstance(node.entry, Folder):
            entries = node.entry.entries()
            # Numbers first and in their own order, as Linux lists processes and descriptors.
            names = sorted(entries, key=lambda name: name.zfill(12) if name.isdigit() else name)
            nodes: list[Node] = [self._virtual(prefix + name, entries[name]) for name in names]
        elif path in self.layout.mixed:
            nodes = [self.node(prefix + name) for name in self._mixed_names(path)]
        elif isinstance(node, HostNode):
            return listed + self._host_listing(node)
        else:
            raise error(errno.ENOTDIR)
        shown = (child for child in nodes if child.mode and child.host not in self._hidden)
        return listed + [(n.path[len(prefix) :], n.mode, n.inode.number) for n in shown]

    def _mixed_names(self, path: str) -> list[str]:
        names = {*self.mounts, *self.layout.bound} if path == "/" else set()
        for folder in self.layout.sources(path):
            with contextlib.suppress(OSError):
                names.update(os.listdir(folder))
        return sorted(name for name in names if f"{path}/{name}" != self.layout.private)

    def _host_listing(self, node: HostNode) -> list[Listed]:
        with os.scandir(node.host) as scan:
            found = {entry.name: entry for entry in scan if entry.path not in self._hidden}
        device = node.found.st_dev
        return [
            (name, _type_of(entry), self.inodes.at(device, entry.inode()).number)
            for name, entry in sorted(found.items())
        ]

    def open(self, node: Node, flags: int, mode: int) -> File:
        file = self._open(node, flags, mode)
        if not flags & os.O_PATH:
            self.activity.opened(file, node, flags)
        return file

    def _open(self, node: Node, flags: int, mode: int) -> File:
        if not node.mode:
            return self._create(node, flags, mode)
        kind = stat.S_IFMT(node.mode)
        if flags & os.O_CREAT and flags & os.O_EXCL:
            raise error(errno.EEXIST)
        if flags & os.O_DIRECTORY and kind != stat.S_IFDIR:
            raise error(errno.ENOTDIR)
        if flags & os.O_PATH:
            return Located(self, node, flags)
        if kind == stat.S_IFLNK:
            raise error(errno.ELOOP)
        if kind == stat.S_IFDIR:
            return self._open_folder(node, flags, mode)
        if isinstance(node, HostNode):
            return self._open_host(node, flags)
        if isinstance(node, VirtualNode):
            return node.entry.open(node.inode, flags, node.path)
        assert isinstance(node, OpenNode)
        return node.file.reopen(flags)

    def _create(self, node: Node, flags: int, mode: int) -> File:
        if not flags & os.O_CREAT:
            raise error(errno.ENOENT)
        host_fd = open_on_host(required(node.host, errno.EACCES), flags, mode)
        return HostFile(self.created(node, os.fstat(host_fd)), flags, node.path, host_fd)

    def _open_folder(self, node: Node, flags: int, mode: int) -> File:
        if flags & _TMPFILE:
            host_fd = open_on_host(required(node.host, errno.EOPNOTSUPP), flags, mode)
            inode = self.inodes.created(os.fstat(host_fd))
            inode.removed = True
            return HostFile(inode, flags, f"{node.path}/#{inode.number}", host_fd)
        if flags & (3 | os.O_CREAT | os.O_TRUNC):
            raise error(errno.EISDIR)
        if node.host is not None and not os.access(node.host, os.R_OK):
            raise error(errno.EACCES)
        return Located(self, node, flags)

    def _open_host(self, node: HostNode, flags: int) -> File:
        inode = node.inode
        if stat.S_ISREG(node.mode):
            file = HostFile(inode, flags, node.path, open_on_host(node.host, flags))
            self._footprint.opened(node.host, flags)
            if flags & os.O_TRUNC:
                inode.modify()
            return file
        if inode in self.fifos:
            return open_fifo(self.fifos[inode], flags, node.path)
        try:
            host_fd = open_on_host(node.host, flags)
        except OSError as failure:
            if failure.errno == errno.ENXIO and stat.S_ISFIFO(node.mode):
                raise NoReader(*failure.args) from None
            raise
        inode.mode, inode.special_device = node.mode, node.found.st_rdev & 0xFFFFFFFF
        inode.uid, inode.gid = node.found.st_uid, node.found.st_gid
        changed = self._streams.setdefault(inode, WaitQueue())
        return HostStream(inode, flags, node.path, host_fd, changed)


def folder_of(file: File) -> str:
    if not isinstance(file, Located) or not file.is_folder:
        raise error(errno.ENOTDIR)
    return file.location.current()


def _type_of(entry: os.DirEntry[str]) -> int:
    if entry.is_file(follow_symlinks=False):
        return stat.S_IFREG
    if entry.is_dir(follow_symlinks=False):
        return stat.S_IFDIR
    try:
        return entry.stat(follow_symlinks=False).st_mode
    except OSError:
        return 0
