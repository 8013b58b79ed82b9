"""A mark says what a package put at a path, and so whether the user has changed it since.

It is FOLDER, LINK followed by the target, or the digest of a file.
"""

import hashlib
import os
import posixpath
from pathlib import Path

from blockwatt.base.errors import BlockwattError

FOLDER, LINK = "/", "-> "


def inside(root: Path, name: str) -> Path:
    """Where the guest's path `name` is, with the links in its folder resolved."""
    folder, base = posixpath.split(name)
    parent = os.path.realpath(f"{root}{folder}")
    if not f"{parent}/".startswith(f"{root}/"):
        raise BlockwattError(f"{root}{folder} leads out of the root; remove that link")
    return Path(parent, base)


def link_text(root: Path, path: Path, mark: str) -> str:
    """Links are made relative, so that they stay within the root for the host too."""
    folder = posixpath.join("/", path.parent.relative_to(root))
    return posixpath.relpath(posixpath.join(folder, mark.removeprefix(LINK)), folder)


def bears(root: Path, path: Path, mark: str) -> bool:
    if mark == FOLDER:
        return path.is_dir()
    if path.is_symlink():
        return mark.startswith(LINK) and os.readlink(path) == link_text(root, path, mark)
    if not path.is_file():
        return False
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == mark
