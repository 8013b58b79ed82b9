"""Completes a manifest of format 1, which has only the names of the packages' files."""

import re
from pathlib import Path
from urllib.parse import unquote

from blockwatt.engine.sysroot.alternatives import usual_links
from blockwatt.engine.sysroot.apt import Apt
from blockwatt.engine.sysroot.deb import read_deb
from blockwatt.engine.sysroot.manifest import Manifest, Package
from blockwatt.engine.sysroot.marks import FOLDER, LINK, bears, inside


def survey(root: Path, manifest: Manifest, apt: Apt) -> None:
    if not manifest.debs:
        return
    versions: dict[str, list[Package]] = {}
    for filename in manifest.debs:
        # The files of a local mirror have no epoch in their names, and need have no version.
        name, version, *_ = [*unquote(filename).removesuffix(".deb").split("_"), "*"]
        deb = apt.find(name, version) or apt.find(name, f"*:{version}")
        package = (
            read_deb(deb) if deb else _unknown(name, version.replace("*", "0"), apt.architecture)
        )
        # Such a root may hold packages that Debian keeps apart.
        package.control = re.sub(r"(?m)^(Conflicts|Breaks):.*\n", "", package.control)
        versions.setdefault(name, []).append(package)
    for name, packages in versions.items():
        manifest.packages[name] = packages[0] if len(packages) == 1 else _last(root, packages)
        manifest.asked[name] = ""
    manifest.links = {
        link: LINK + target
        for link, target in usual_links(root)
        if bears(root, inside(root, link), LINK + target)
    }
    manifest.debs = []


def _unknown(name: str, version: str, architecture: str) -> Package:
    # Multi-Arch lets it meet a dependency such as python3:any.
    fields = f"Package: {name}\nVersion: {version}\nArchitecture: {architecture}\n"
    return Package(f"{fields}Multi-Arch: allowed\n", None)


def _last(root: Path, packages: list[Package]) -> Package:
    """Of versions that were unpacked over each other. It takes on what the others left."""
    intact = [
        {n: m for n, m in (package.files or {}).items() if bears(root, inside(root, n), m)}
        for package in packages
    ]

    def overwritten(place: int) -> float:
        files = packages[place].files
        if files is None:
            return 0.5
        return sum(name not in intact[place] for name in files if files[name] != FOLDER)

    last = packages[min(reversed(range(len(packages))), key=overwritten)]
    if last.files is not None:
        last.files = {name: mark for files in intact for name, mark in files.items()} | last.files
    return last
