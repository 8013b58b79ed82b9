"""The writable data folder, which keeps a tree's boot image from one run to the next.

Guests' file locks do not reach other runs, so each run has a folder of its own. It starts with
links to the compiled system files of an earlier run, to which the link `latest` points. It stays
for a while after the run, since the recorder reads symbols from the files in it.
"""

import contextlib
import hashlib
import itertools
import os
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from blockwatt.engine.linux.android.tree import Tree
from blockwatt.errors import BlockwattError

#: How long a run's folder is kept after its end, or after its start if it was killed.
_KEPT_ENDED_S, _KEPT_ABANDONED_S = 600, 30 * 86400
_IMAGE_OPTION = "-Ximage-compiler-option"
_ISA_FOLDERS = ("arm", "arm64", "mips", "x86", "x86_64")


def make_cache_folders(data: Path) -> None:
    for name in _ISA_FOLDERS:
        (data / "dalvik-cache" / name).mkdir(0o755, parents=True, exist_ok=True)


def _home(tree: Tree, boot_class_path: str, argv: Sequence[str]) -> Path:
    """Whatever would give another boot image gives another folder."""
    names = [jar.removeprefix("/system/") for jar in boot_class_path.split(":")]
    paths = [Path(tree.system, name) for name in (*names, "lib/libart.so", "lib/libdvm.so")]
    stamps = [(path, path.stat().st_mtime_ns) for path in paths if path.exists()]
    options = [word for flag, word in itertools.pairwise(argv) if flag == _IMAGE_OPTION]
    key = hashlib.sha256(ascii([tree.system, stamps, *options]).encode()).hexdigest()[:16]
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(cache).resolve() / "blockwatt/android" / key


def _system_files(data: Path) -> dict[Path, int]:
    found = (path for path in data.glob("dalvik-cache/**/system@*") if path.is_file())
    return {path.relative_to(data): path.stat().st_ino for path in found}


class DataFolder:
    def __init__(self, tree: Tree, boot_class_path: str, argv: Sequence[str]) -> None:
        home = _home(tree, boot_class_path, argv)
        self._latest = home / "latest"
        try:
            home.mkdir(0o700, parents=True, exist_ok=True)
            earlier = self._latest.resolve()
            _remove_old(home, earlier)
            self.path = Path(tempfile.mkdtemp(prefix="run-", dir=home))
            make_cache_folders(self.path)
            for name in _system_files(earlier):
                _link(earlier / name, self.path / name)
            self._given = _system_files(self.path)
        except OSError as problem:
            raise BlockwattError(
                f"cannot make Android's data folder in {home}: {problem.strerror}; "
                "set XDG_CACHE_HOME to a folder that you can write"
            ) from None

    def close(self, whole: bool) -> None:
        """`whole` says that no compiler was cut off."""
        with contextlib.suppress(OSError):
            if whole and _system_files(self.path) != self._given:
                (self.path / "link").symlink_to(self.path.name)
                (self.path / "link").replace(self._latest)
            (self.path / "ended").touch(0o644)


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(0o755, parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copy2(source, target)


def _remove_old(home: Path, latest: Path) -> None:
    for folder in home.glob("run-*"):
        ended = folder / "ended"
        stamp, kept_s = (ended, _KEPT_ENDED_S) if ended.exists() else (folder, _KEPT_ABANDONED_S)
        with contextlib.suppress(OSError):
            if folder != latest and time.time() - stamp.stat().st_mtime > kept_s:
                shutil.rmtree(folder)
