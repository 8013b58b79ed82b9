"""Reads a Debian package."""

import contextlib
import hashlib
import os
import posixpath
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.sysroot.alternatives import registered
from blockwatt.engine.sysroot.manifest import Package
from blockwatt.engine.sysroot.marks import FOLDER, LINK


def read_deb(deb: Path, folder: Path | None = None) -> Package:
    """Its files go to `folder`, if given, each named by its place in `Package.files`."""
    with _archive(deb, "--ctrl-tarfile") as archive:
        texts = {
            posixpath.basename(member.name): content.read().decode(errors="replace")
            for member in archive
            if member.isreg() and (content := archive.extractfile(member))
        }
    files: dict[str, str] = {}
    places: dict[str, int] = {}
    with _archive(deb, "--fsys-tarfile") as archive:
        for member in archive:
            name = _guest_path(member.name)
            place = places.setdefault(name, len(places))
            path = folder / str(place) if folder else None
            if member.isdir():
                files[name] = FOLDER
            elif member.issym():
                files[name] = LINK + member.linkname
            elif member.islnk():
                first = _guest_path(member.linkname)
                files[name] = files[first]
                if path:
                    os.link(path.with_name(str(places[first])), path)
            elif member.isreg():
                files[name] = _copy(archive, member, path)
            else:
                del places[name]
    package = Package(texts["control"], files)
    package.alternatives = registered(texts.get("postinst", ""), package)
    return package


def _guest_path(name: str) -> str:
    return posixpath.normpath("/" + name.lstrip("/"))


def _copy(archive: tarfile.TarFile, member: tarfile.TarInfo, path: Path | None) -> str:
    content, digest = archive.extractfile(member), hashlib.sha256()
    assert content is not None
    with open(path or os.devnull, "wb") as file:
        while piece := content.read(1 << 20):
            digest.update(piece)
            file.write(piece)
    if path:
        path.chmod(member.mode & 0o755 | 0o600)
        os.utime(path, (member.mtime, member.mtime))
    return digest.hexdigest()


@contextlib.contextmanager
def _archive(deb: Path, part: str) -> Iterator[tarfile.TarFile]:
    command = ["dpkg-deb", part, str(deb)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as dpkg:
        assert dpkg.stdout is not None
        try:
            with tarfile.open(fileobj=dpkg.stdout, mode="r|") as archive:
                yield archive
            dpkg.stdout.read()
            whole = dpkg.wait() == 0
        except (tarfile.TarError, KeyError):
            whole = False
    if not whole:
        raise BlockwattError(f"{deb} is damaged; delete it and try again")
