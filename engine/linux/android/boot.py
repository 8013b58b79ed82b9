"""A tree's compiled boot classes, made before the first run, as a device makes them at boot."""

import fcntl
import hashlib
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from blockwatt.base.isas import ISAS
from blockwatt.engine.linux.exec.errand import run_errand
from blockwatt.engine.linux.files.android_tree import Tree
from blockwatt.engine.linux.files.paths import host_path
from blockwatt.engine.options import GuestOptions

_IMAGE_OPTION = "-Ximage-compiler-option"
_BOOT_OPTIONS = ("-XXlib:", "-Xbootclasspath", "-Ximage")
_BOOT_VARIABLES = ("BOOTCLASSPATH", "LD_LIBRARY_PATH", "ANDROID_ROOT")
_BOOT_FOLDERS = ("bin", "lib", "lib64", "framework", "usr/icu")
#: Launchers up to Android 5 start no VM without a class. This one has no `main` to run.
_NO_PROGRAM = "java.lang.Object"
#: Ends a VM that spins. ART takes less than a tenth of this.
_MOST_INSTRUCTIONS = 10**11


@dataclass(frozen=True)
class BootOptions(GuestOptions):
    #: The host folder that is the guest's data folder.
    data: str = ""


def make_cache_folders(data: Path) -> None:
    for isa in ISAS.values():
        (data / "dalvik-cache" / isa.android).mkdir(0o755, parents=True, exist_ok=True)


class Boot:
    """Nothing that a run does changes it, so every run starts alike."""

    def __init__(self, tree: Tree, options: GuestOptions) -> None:
        self._options = options
        self._has_vm = any(Path(tree.system).glob("bin/dalvikvm*"))
        self._argv = tuple(_command(options.argv))
        self._env = {name: options.env[name] for name in _BOOT_VARIABLES if name in options.env}
        # Whatever could give other files gives another folder.
        causes = [self._argv, self._env, sorted(options.features), sorted(self._stamps(tree))]
        key = hashlib.sha256(ascii(causes).encode()).hexdigest()[:16]
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self.home = Path(cache).resolve() / "blockwatt/android" / key

    def files(self) -> dict[Path, Path]:
        """By their paths in a data folder. The first to ask for them makes them."""
        folder = self.home / "boot"
        self.home.mkdir(0o700, parents=True, exist_ok=True)
        with open(self.home / "turn", "w") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            if not folder.exists():
                self._compile(self.home / "draft").rename(folder)
        found = (path for path in folder.glob("dalvik-cache/**/system@*") if path.is_file())
        return {path.relative_to(folder): path for path in found}

    def _compile(self, draft: Path) -> Path:
        options = self._options
        if os.isatty(2) and not options.console and self._has_vm:
            print("blockwatt: compiling the tree's boot classes, once", file=sys.stderr)
        shutil.rmtree(draft, ignore_errors=True)
        make_cache_folders(draft)
        # A VM that fails here fails in the run too, where the user sees why.
        guest = BootOptions(
            self._argv, options.sysroot, self._env, options.features, data=str(draft)
        )
        run_errand(replace(guest, max_instructions=_MOST_INSTRUCTIONS))
        return draft

    def _stamps(self, tree: Tree) -> Iterator[tuple[str, int, int]]:
        lists = [word.partition(":")[2] for word in self._argv if word.startswith(_BOOT_OPTIONS)]
        names = ":".join([*lists, self._env.get("BOOTCLASSPATH", "")]).split(":")
        paths = [Path(host_path(self._options.sysroot, os.path.abspath(n))) for n in names if n]
        paths.append(Path(tree.system, "build.prop"))
        for folder in _BOOT_FOLDERS:
            paths += Path(tree.system, folder).glob("*")
        for path in filter(Path.is_file, paths):
            status = path.stat()
            yield str(path), status.st_size, status.st_mtime_ns


def _command(argv: tuple[str, ...]) -> Iterator[str]:
    """Starts the VM that `argv` does, or else the tree's own, and runs nothing of the user's."""
    if not os.path.basename(argv[0]).startswith("dalvikvm"):
        yield from ("dalvikvm", _NO_PROGRAM)
        return
    yield argv[0]
    before = ""
    for word in argv[1:]:
        if not word.startswith("-") and before not in ("-cp", "-classpath"):
            yield _NO_PROGRAM
            return
        if word.startswith(_BOOT_OPTIONS) or before == _IMAGE_OPTION:
            yield word
        before = word
