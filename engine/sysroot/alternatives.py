"""The links that Debian's maintainer scripts make with update-alternatives."""

import os
import posixpath
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.sysroot.manifest import Package
from blockwatt.engine.sysroot.marks import LINK

#: For commands in /usr/bin that no script provides: their targets, best first.
_USUAL = {
    "sh": ("usr/bin/dash", "usr/bin/bash", "usr/bin/busybox"),
    "awk": ("usr/bin/gawk", "usr/bin/mawk", "usr/bin/original-awk"),
    "which": ("usr/bin/which.debianutils",),
    "cc": ("usr/bin/gcc",),
    "c++": ("usr/bin/g++",),
    "lua": ("usr/bin/lua5.*",),
    "luac": ("usr/bin/luac5.*",),
    "java": ("usr/lib/jvm/java-*/bin/java",),
    "javac": ("usr/lib/jvm/java-*/bin/javac",),
}
_LIBRARY_APART = re.compile(r"(/usr/lib/\w+-linux-\w+)/[^/]+/((lib[^/]+)\.so\.([0-9]+))")
_REHEARSAL = Path(__file__).with_name("rehearse.bash")
_REHEARSAL_S = 30
#: A restricted shell refuses a command that has either of these.
_WRITING = re.compile(r"&?>>? */dev/null")
_BY_PATH = re.compile(r"/usr/s?bin/(?=update-alternatives\s+(?![\]&|;]))")


def registered(script: str, package: Package) -> list[list[str]]:
    """What follows `--install` in each call that the package's postinst would make.

    Scripts compute these in loops and functions, so only a shell can tell.
    """
    if "update-alternatives" not in script:
        return []
    script = _BY_PATH.sub("", _WRITING.sub(">&2", script))
    architecture = "".join(re.findall(r"(?m)^Architecture: *(\S+)", package.control))
    variables = {"DPKG_MAINTSCRIPT_PACKAGE": package.name, "DPKG_MAINTSCRIPT_ARCH": architecture}
    try:
        calls = subprocess.run(
            ["bash", "--norc", _REHEARSAL],
            input=os.fsencode("\0".join([script, *(package.files or ()), ""])),
            env={"PATH": os.environ.get("PATH", os.defpath), **variables},
            cwd="/",
            capture_output=True,
            timeout=_REHEARSAL_S,
            check=False,
        ).stdout
    except subprocess.TimeoutExpired:
        raise BlockwattError(
            f"cannot tell which links {package.name} needs: its postinst does not end"
        ) from None
    lines = (line.split("\0")[:-1] for line in os.fsdecode(calls).split("\n"))
    found = (words[words.index("--install") + 1 :] for words in lines if "--install" in words)
    return [words for words in found if len(words) >= 4 and re.fullmatch(r"-?[0-9]+", words[3])]


def links(root: Path, packages: Iterable[Package]) -> dict[str, str]:
    """The mark of each link. As in Debian, the highest priority wins, with its slaves."""
    pairs: list[tuple[str, str]] = []
    calls: list[list[str]] = []
    for package in packages:
        calls += package.alternatives
        if not package.alternatives:
            pairs += _libraries_apart(package)
    best: dict[str, list[str]] = {}
    for words in sorted(calls, key=lambda words: -int(words[3])):
        if os.path.exists(f"{root}{words[2]}"):
            best.setdefault(words[1], words)
    chosen = []
    for words in best.values():
        slaves = [words[at + 1 : at + 4] for at, word in enumerate(words) if word == "--slave"]
        chosen += [(slave[0], slave[-1]) for slave in (words[:3], *slaves) if len(slave) == 3]
    marks: dict[str, str] = {}
    for link, target in (*chosen, *pairs, *usual_links(root)):
        if link.startswith("/") and os.path.exists(f"{root}{target}"):
            merged = re.sub(r"^/(?=s?bin/|lib(64)?/)", "/usr/", posixpath.normpath(link))
            marks.setdefault(merged, LINK + target)
    return marks


def usual_links(root: Path) -> Iterator[tuple[str, str]]:
    for name, patterns in _USUAL.items():
        for pattern in patterns:
            for path in sorted(root.glob(pattern), reverse=True):
                yield f"/usr/bin/{name}", f"/{path.relative_to(root)}"


def _libraries_apart(package: Package) -> Iterator[tuple[str, str]]:
    """A package that is named after a library owes it to the loader (Debian Policy 8.1)."""
    for found in filter(None, map(_LIBRARY_APART.fullmatch, package.files or ())):
        folder, filename, stem, major = found.groups()
        if package.name in (f"{stem}{major}", f"{stem}-{major}"):
            yield f"{folder}/{filename}", found[0]
