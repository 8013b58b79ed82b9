"""Which host file a guest path names, with or without a sysroot."""

import errno
import os
import re
from collections.abc import Callable, Iterable

from blockwatt.engine.linux.common.errors import error
from blockwatt.engine.linux.files.android_tree import DATA_FOLDER, find_tree

MAX_LINKS = 40
LIBRARY_FOLDERS = frozenset({"lib", "lib32", "lib64", "libo32", "libx32"})
SYSTEM_FOLDERS = LIBRARY_FOLDERS | {
    *("bin", "boot", "etc", "opt", "run", "sbin", "usr", "var"),
    *("apex", "system", "vendor"),
}
TEMPORARY_FOLDERS = ("/tmp", "/var/tmp", "/dev/shm")
#: Never the user's own, even as the working folder: they hold the host's programs and libraries.
_SHARED = r"/var/lib|(/usr(/local)?)?(/(s?bin|etc|include|share|lib\w*(/\w+-linux-\w+)?))?"

#: Named by PID, and guests of every run have the same PIDs. Each run keeps these to itself.
_PRIVATE_STARTS = ("/tmp/perf-", "/tmp/hsperfdata_")
_PRIVATE = r"/tmp/(perf-\d+\.map$|hsperfdata_)"


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def ancestors(path: str) -> list[str]:
    """The folders on the way to `path`, outermost first, and `path` itself; not the root."""
    names = path.split("/")
    return ["/".join(names[:end]) for end in range(2, len(names) + 1) if names[end - 1]]


def working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return "/"


def own_folders() -> list[str]:
    return [working_folder(), os.path.expanduser("~"), *TEMPORARY_FOLDERS]


def program_folder(sysroot: str | None, program: str) -> list[str]:
    """A program in a place such as /opt is the user's own, unless the sysroot has it too."""
    if not program.startswith(("/opt/", "/var/", "/run/", "/usr/src/")):
        return []
    return [] if os.path.lexists(f"{sysroot}{program}") else [os.path.dirname(program)]


class Layout:
    """Maps guest paths that have no symbolic link before their last name."""

    def __init__(
        self, sysroot: str | None, *, libraries_only: bool = False, own: Iterable[str] = ()
    ) -> None:
        self.sysroot = os.path.realpath(sysroot).rstrip("/") if sysroot else ""
        #: Top-level names that come from the sysroot.
        self._tops: frozenset[str] = frozenset()
        #: The user's own folders below those, each with a final slash.
        self._kept: tuple[str, ...] = ()
        #: Folders on the way to them that the sysroot lacks.
        self._passages: set[str] = set()
        #: Folders whose entries come from both sides.
        self.mixed = {"/", "/tmp"}
        #: Made when a guest first looks for a private file.
        self.private = f"/tmp/blockwatt-guest-{os.urandom(8).hex()}"
        #: Host folders by the top-level name that they have, whatever else has that name.
        self.bound: dict[str, str] = {}
        if not sysroot or not self.sysroot:
            return
        if tree := find_tree(self.sysroot):
            self.bound = tree.folders()
        self._tops = LIBRARY_FOLDERS if libraries_only else SYSTEM_FOLDERS | self._extra_tops()
        for folder in (*own_folders(), sysroot, *own):
            for spelling in (os.path.abspath(folder), os.path.realpath(folder)):
                self._keep(spelling)

    def _extra_tops(self) -> set[str]:
        names = os.listdir(self.sysroot) if os.path.isdir(self.sysroot) else []
        return {name for name in names if not os.path.lexists("/" + name)}

    def _keep(self, folder: str) -> None:
        if self.locate(folder) == folder or not os.path.isdir(folder):
            return
        steps = ancestors(folder)
        private = [step for step in steps[1:] if not re.fullmatch(_SHARED, step)]
        if folder not in private:
            return
        # As much as hides nothing of the sysroot, so that "../data" is found too.
        kept = next((step for step in private if not os.path.lexists(self.sysroot + step)), folder)
        self._kept += (kept + "/",)
        for step in steps[: steps.index(kept)]:
            self.mixed.add(step)
            if not os.path.isdir(self.sysroot + step):
                self._passages.add(step)

    def sources(self, folder: str) -> list[str]:
        """The host folders in which a mixed folder's entries may lie."""
        return [folder, self.private if folder == "/tmp" else self.sysroot + folder]

    def is_scratch(self, host_path: str) -> bool:
        """Whether it is there for this run alone."""
        folders = ("/proc", self.private, self.bound.get(DATA_FOLDER, self.private))
        return any(is_within(host_path, folder) for folder in folders)

    def locate(self, path: str) -> str:
        if path.startswith(_PRIVATE_STARTS) and re.match(_PRIVATE, path):
            os.makedirs(self.private, 0o700, exist_ok=True)
            return self.private + path.removeprefix("/tmp")
        top = path[1:].partition("/")[0]
        if top == "dev" and is_within(path, "/dev/shm"):
            return os.path.realpath("/dev/shm") + path.removeprefix("/dev/shm")
        if top in self.bound:
            return self.bound[top] + path[1 + len(top) :]
        if top not in self._tops:
            return path
        if (path + "/").startswith(self._kept) or path in self._passages:
            return path
        return self.sysroot + path


def resolve(path: str, read_link: Callable[[str], str | None]) -> str:
    """The absolute `path` without dots and links. `read_link` gives None for what is no link."""
    done, links = "", 0
    names = path.split("/")[::-1]
    while names:
        name = names.pop()
        if name == "..":
            done = done.rpartition("/")[0]
        elif name not in ("", "."):
            target = read_link(f"{done}/{name}")
            if target is None:
                done = f"{done}/{name}"
                continue
            links += 1
            if links > MAX_LINKS:
                raise error(errno.ELOOP)
            if target.startswith("/"):
                done = ""
            names += target.split("/")[::-1]
    return done or "/"


def host_path(sysroot: str | None, guest_path: str) -> str:
    """Where the absolute guest path of a program leads on the host. The file need not exist."""
    layout = Layout(sysroot, own=program_folder(sysroot, guest_path))

    def read_link(path: str) -> str | None:
        host = layout.locate(path)
        return os.readlink(host) if os.path.islink(host) else None

    return layout.locate(resolve(guest_path, read_link))


def guest_path(sysroot: str | None, host_path: str) -> str:
    """The shortest name that guests have for an absolute host path."""
    layout = Layout(sysroot)
    if (system := layout.bound.get("system")) and is_within(os.path.realpath(host_path), system):
        return "/system" + os.path.realpath(host_path).removeprefix(system)
    for root in (layout.sysroot, os.path.abspath(sysroot or "/").rstrip("/")):
        inside = host_path[len(root) :]
        if root and is_within(host_path, root) and layout.locate(inside) != inside:
            return inside
    return host_path
