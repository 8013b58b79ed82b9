"""Unpacks Debian packages of any ISA into a folder that serves as a guest's root."""

import contextlib
import fcntl
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import ISAS, Isa
from blockwatt.engine.sysroot.apt import Apt, opened
from blockwatt.engine.sysroot.bytecode import compile_python
from blockwatt.engine.sysroot.change import Change
from blockwatt.engine.sysroot.manifest import Manifest, read_manifest
from blockwatt.engine.sysroot.survey import survey

# To apt, a final "-" means "remove".
_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]+(=[A-Za-z0-9+.:~-]+)?(?<!-)")


def parse_isa(name: str) -> Isa:
    """The ISA that Blockwatt or Debian calls `name`."""
    spelled = name.strip().lower().replace("-", "_")
    for isa, facts in ISAS.items():
        if spelled in (isa, facts.debian):
            return isa
    raise BlockwattError(f"unknown ISA {name!r}; choose from {', '.join(ISAS)}")


def unpack(
    isa: Isa,
    root: Path,
    packages: Sequence[str],
    *,
    cache: Path | None = None,
    sources: Sequence[str] = (),
    progress: Callable[[str], None] = lambda text: None,
    note: Callable[[str], None] = lambda text: None,
) -> list[str]:
    """Add `packages` and what they depend on to `root`; return the names of all that it holds.

    `sources` are lines of a sources.list, used in place of the machine's own.
    """
    wanted = _wanted(packages)
    if not all(map(shutil.which, ("apt-get", "apt-config", "dpkg-deb", "bash"))):
        raise BlockwattError("apt-get is missing; make the root on a Debian machine and copy it")
    root = Path(os.path.realpath(root))
    try:
        with _turn_at(root):
            Change.resume(root, note)
            manifest = read_manifest(root, isa)
            progress("Downloading")
            with opened(isa, (cache or _default_cache()).absolute(), sources) as apt:
                survey(root, manifest, apt)
                debs, removed = _plan(manifest, wanted, apt, note)
            with Change(root, manifest) as change:
                for number, deb in enumerate(debs, 1):
                    progress(f"Unpacking {number} of {len(debs)}: {deb.name.partition('_')[0]}")
                    change.add(deb)
                progress("Configuring")
                manifest = change.commit(wanted, removed, note)
            progress("Compiling Python's modules")
            compile_python(root, manifest, note)
    except OSError as error:
        raise BlockwattError(f"cannot write {error.filename or root}: {error.strerror}") from None
    return sorted(manifest.packages)


def _wanted(packages: Sequence[str]) -> dict[str, str]:
    """The version of each package, or "" for any."""
    wanted: dict[str, str] = {}
    for package in packages:
        if not _PACKAGE.fullmatch(package):
            raise BlockwattError(f"{package!r} is not the name of a Debian package")
        name, _, version = package.partition("=")
        if version and wanted.get(name) not in (None, "", version):
            raise BlockwattError(f"a root holds one version of {name}; name only one")
        wanted[name] = version or wanted.get(name, "")
    return wanted


def _plan(
    manifest: Manifest, wanted: dict[str, str], apt: Apt, note: Callable[[str], None]
) -> tuple[list[Path], list[str]]:
    """The downloaded packages to unpack, and the names of those that must make way."""
    chosen = {name: v for name, v in manifest.asked.items() if v and not wanted.get(name)}
    for name in sorted(chosen.keys() & wanted.keys()):
        note(f"{name} stays at {chosen[name]}, as chosen; name another with {name}=VERSION")
    held = [package.control for package in manifest.packages.values()]
    removed = apt.resolve(held, wanted, chosen)
    if lost := [name for name in removed if name in manifest.asked]:
        raise BlockwattError(
            f"{' '.join(f'{n}={v}' if v else n for n, v in wanted.items())} cannot be in one root "
            f"with its {', '.join(lost)}; name versions that go together, or another folder"
        )
    return apt.download(), removed


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "blockwatt", "apt")


@contextlib.contextmanager
def _turn_at(root: Path) -> Iterator[None]:
    """Waits for any other change to the root. Folders made here go again if they stay empty."""
    made = [folder for folder in (root, *root.parents) if not folder.exists()]
    root.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(root, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        with contextlib.suppress(OSError):
            for folder in made:
                folder.rmdir()
        os.close(descriptor)
