"""Changes a root's packages, so that no failure leaves it broken.

Packages are unpacked aside, and a plan is written when all are whole. Carrying the plan out takes
only renames, and can be done again from the start if it is cut short.
"""

import contextlib
import errno
import getpass
import json
import os
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from blockwatt.engine.sysroot import alternatives
from blockwatt.engine.sysroot.bytecode import remove_bytecode
from blockwatt.engine.sysroot.deb import read_deb
from blockwatt.engine.sysroot.manifest import MANIFEST, STATE, Manifest, Package, write_json
from blockwatt.engine.sysroot.marks import FOLDER, LINK, bears, inside, link_text

_PENDING = f"{STATE}/pending"
_PLAN = f"{_PENDING}/plan.json"
_MERGED = ("bin", "sbin", "lib", "lib64")

_Note = Callable[[str], None]
_Marks = dict[Path, set[str]]


class Change:
    def __init__(self, root: Path, manifest: Manifest) -> None:
        self._root, self._before = root, manifest
        self._added: dict[str, Package] = {}
        self._folders: dict[str, str] = {}

    def __enter__(self) -> "Change":
        if not (self._root / MANIFEST).exists():
            write_json(self._root / MANIFEST, self._before.as_json())
        shutil.rmtree(self._root / _PENDING, ignore_errors=True)
        (self._root / _PENDING).mkdir()
        return self

    def __exit__(self, *_: object) -> None:
        if not (self._root / _PLAN).exists():
            shutil.rmtree(self._root / _PENDING, ignore_errors=True)

    def add(self, deb: Path) -> None:
        folder = Path(tempfile.mkdtemp(dir=self._root / _PENDING))
        package = read_deb(deb, folder)
        self._added[package.name], self._folders[package.name] = package, folder.name

    def commit(self, wanted: Mapping[str, str], removed: list[str], note: _Note) -> Manifest:
        before = self._before
        packages = {n: p for n, p in before.packages.items() if n not in removed} | self._added
        asked = {name: wanted[name] or before.asked.get(name, "") for name in wanted}
        asked = {name: v for name, v in (before.asked | asked).items() if name in packages}
        after = replace(before, packages=packages, asked=asked)
        leaving = [p for name, p in before.packages.items() if packages.get(name) is not p]
        _check(self._root, [*leaving, *self._added.values()], before)
        plan = {"before": before.as_json(), "after": after.as_json(), "folders": self._folders}
        with _undisturbed():
            write_json(self._root / _PLAN, plan)
            return _Move(self._root, before, after, self._folders, note).carry_out()

    @staticmethod
    def resume(root: Path, note: _Note) -> None:
        """Completes a change that was killed while it moved files into place."""
        if (root / _PLAN).exists():
            plan = json.loads((root / _PLAN).read_bytes())
            before, after = (Manifest.from_json(plan[key]) for key in ("before", "after"))
            with _undisturbed():
                _Move(root, before, after, plan["folders"], note).carry_out()


class _Move:
    def __init__(
        self, root: Path, before: Manifest, after: Manifest, folders: dict[str, str], note: _Note
    ) -> None:
        self._root, self._before, self._after = root, before, after
        self._folders, self._note = folders, note
        #: What is not the user's.
        self._ours = _marks(root, before.packages.values(), before.links)

    def carry_out(self) -> Manifest:
        root, before, after = self._root, self._before, self._after
        gone = [n for n in before.packages if n in self._folders or n not in after.packages]
        # First, since a folder may have to make way for a link.
        self._clear(_marks(root, (before.packages[name] for name in gone)))
        _merge_usr(root)
        for name, folder in self._folders.items():
            unlisted = name in before.packages and before.packages[name].files is None
            for place, (path, mark) in enumerate((after.packages[name].files or {}).items()):
                self._place(path, mark, root / _PENDING / folder / str(place), unlisted)
        self._link()
        _write_etc(root)
        write_json(root / MANIFEST, after.as_json())
        (root / _PLAN).unlink()
        shutil.rmtree(root / _PENDING)
        for name in gone:
            self._tell(before.packages[name], after.packages.get(name))
        return after

    def _tell(self, old: Package, new: Package | None) -> None:
        if new is None:
            self._note(f"{old.name} is removed, since it conflicts with the new packages")
        elif old.version != new.version:
            self._note(f"{old.name} {old.version} is replaced by {new.version}")
        if old.files is None:
            self._note(
                f"{old.name} {old.version} is no longer to be had, so its files cannot be told "
                f"from yours: any that were in the way are in {self._root / STATE}/replaced"
            )

    def _clear(self, leaving: _Marks) -> None:
        if not leaving:
            return
        staying = _marks(self._root, self._after.packages.values())
        for path in sorted(leaving, reverse=True):
            if FOLDER in leaving[path]:
                if FOLDER not in staying.get(path, ()):
                    with contextlib.suppress(OSError):
                        path.rmdir()
            elif staying.get(path, {FOLDER}) == {FOLDER} and self._is_ours(path):
                path.unlink()
                if path.suffix == ".py":
                    remove_bytecode(path)

    def _is_ours(self, path: Path) -> bool:
        marks = self._ours.get(path, ())
        return any(bears(self._root, path, mark) for mark in marks if mark != FOLDER)

    def _place(self, name: str, mark: str, staged: Path, unlisted: bool) -> None:
        root = self._root
        path = inside(root, name)
        # As in dpkg, a folder that has anything in it does not make way for a link.
        is_folder = path.is_dir() and not path.is_symlink()
        if bears(root, path, mark) or (is_folder and mark.startswith(LINK)):
            return
        if mark.startswith(LINK):
            staged.unlink(missing_ok=True)
            staged.symlink_to(link_text(root, path, mark))
        elif mark != FOLDER and not staged.exists():
            return
        if os.path.lexists(path) and not self._is_ours(path):
            if not unlisted:
                if mark not in self._ours.get(path, ()):
                    aside = _unused(path.with_name(f"{path.name}.dpkg-dist"))
                    staged.rename(aside)
                    self._note(f"{path} is yours, and stays; the package's is {aside.name}")
                return
            os.renames(path, _unused(root / STATE / "replaced" / path.relative_to(root)))
        if mark == FOLDER:
            path.unlink(missing_ok=True)
            path.mkdir(parents=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(path)
        self._ours.setdefault(path, set()).add(mark)

    def _link(self) -> None:
        root, made = self._root, self._before.links
        wanted = alternatives.links(root, self._after.packages.values())
        for name, mark in made.items():
            if wanted.get(name) != mark and bears(root, path := inside(root, name), mark):
                path.unlink()
        self._after.links = {}
        for name, mark in wanted.items():
            path = inside(root, name)
            if not os.path.lexists(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.symlink_to(link_text(root, path, mark))
            if bears(root, path, mark) and (name in made or not self._is_ours(path)):
                self._after.links[name] = mark


def _marks(root: Path, packages: Iterable[Package], links: Mapping[str, str] = {}) -> _Marks:
    marks: _Marks = {}
    for files in (links, *(package.files or {} for package in packages)):
        for name, mark in files.items():
            marks.setdefault(inside(root, name), set()).add(mark)
    return marks


def _check(root: Path, packages: list[Package], before: Manifest) -> None:
    """Raises now whatever would stop the change half way."""
    marks = _marks(root, packages)
    folders = {path if FOLDER in marks[path] else path.parent for path in marks}
    for folder in folders:
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if nearest.is_dir():
            code = 0 if os.access(nearest, os.W_OK) else errno.EACCES
        else:
            ours = _marks(root, before.packages.values(), before.links).get(nearest, ())
            code = 0 if any(bears(root, nearest, mark) for mark in ours) else errno.ENOTDIR
        if code:
            raise OSError(code, os.strerror(code), str(nearest))


def _unused(path: Path) -> Path:
    while os.path.lexists(path):
        path = path.with_name(f"{path.name}~")
    return path


@contextlib.contextmanager
def _undisturbed() -> Iterator[None]:
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _merge_usr(root: Path) -> None:
    """So that /bin/x and /usr/bin/x both resolve."""
    for name in _MERGED:
        (root / "usr" / name).mkdir(parents=True, exist_ok=True)
        if not (root / name).exists():
            (root / name).symlink_to(f"usr/{name}")


def _write_etc(root: Path) -> None:
    users = {0: "root", 65534: "nobody"}
    groups = {0: "root", 65534: "nogroup"}
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = "user"
    users.setdefault(os.getuid(), user)
    groups.setdefault(os.getgid(), user)
    primary = {os.getuid(): os.getgid()}
    texts = {
        "passwd": "".join(
            f"{name}:x:{uid}:{primary.get(uid, uid)}::/:/bin/sh\n" for uid, name in users.items()
        ),
        "group": "".join(f"{name}:x:{gid}:\n" for gid, name in groups.items()),
        "hosts": "127.0.0.1 localhost\n::1 localhost\n",
        # Keeps qemu-user, given the same root, from falling back on the host's.
        "ld.so.cache": "",
    }
    (root / "etc").mkdir(exist_ok=True)
    for name, text in texts.items():
        if not os.path.lexists(root / "etc" / name):
            (root / "etc" / name).write_text(text)
