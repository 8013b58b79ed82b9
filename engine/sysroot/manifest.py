"""What a root holds, and which of its files are whose."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import Isa

STATE = "var/lib/blockwatt"
#: Says that a folder is one of these roots.
MANIFEST = f"{STATE}/sysroot.json"
_FORMAT = 2


@dataclass
class Package:
    #: Its control file.
    control: str
    #: The mark of each, by path. None for a package of format 1 that is no longer to be had.
    files: dict[str, str] | None
    #: The arguments of each `update-alternatives --install` in its script.
    alternatives: list[list[str]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self._field("Package")

    @property
    def version(self) -> str:
        return self._field("Version")

    def _field(self, name: str) -> str:
        return "".join(re.findall(rf"(?mi)^{name}: *(\S+)", self.control))


@dataclass
class Manifest:
    isa: Isa
    packages: dict[str, Package] = field(default_factory=dict)
    #: The packages that the user named, each with its chosen version or "".
    asked: dict[str, str] = field(default_factory=dict)
    #: The marks of the links made in place of maintainer scripts, by path.
    links: dict[str, str] = field(default_factory=dict)
    #: The names of the packages' files, which is all that format 1 knows of them.
    debs: list[str] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        packages = {name: vars(package) for name, package in self.packages.items()}
        return {"format": _FORMAT, **vars(self), "packages": packages}

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Manifest":
        if saved["format"] == 1:
            return Manifest(saved["isa"], debs=list(saved["debs"]))
        packages = {name: Package(**fields) for name, fields in saved["packages"].items()}
        return Manifest(saved["isa"], packages, saved["asked"], saved["links"])


def read_manifest(root: Path, isa: Isa) -> Manifest:
    draft = _draft_of(root / MANIFEST)
    if all(draft.is_relative_to(path) for path in root.rglob("*")):
        return Manifest(isa)
    try:
        manifest = Manifest.from_json(json.loads((root / MANIFEST).read_bytes()))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise BlockwattError(
            f"{root} exists and was not made by `blockwatt sysroot`; name a new or empty folder"
        ) from None
    if manifest.isa != isa:
        raise BlockwattError(f"{root} holds {manifest.isa} packages; name another folder for {isa}")
    return manifest


def write_json(path: Path, value: object) -> None:
    """All at once."""
    path.parent.mkdir(parents=True, exist_ok=True)
    _draft_of(path).write_text(json.dumps(value))
    _draft_of(path).replace(path)


def _draft_of(path: Path) -> Path:
    return path.with_suffix(".new")
