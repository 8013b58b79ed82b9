"""Unpacks Debian packages of any ISA into a folder that serves as a guest's root.

apt resolves and downloads with private state, so nothing is installed and no rights are needed.
"""

import fcntl
import getpass
import json
import os
import posixpath
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

from blockwatt.engine.events import Isa
from blockwatt.errors import BlockwattError

DEBIAN_ARCHITECTURES: dict[Isa, str] = {
    "arm": "armhf",
    "aarch64": "arm64",
    "mipsel": "mipsel",
    "i386": "i386",
    "x86_64": "amd64",
}

#: Says that a folder is one of these roots, and what is in it.
MANIFEST = "var/lib/blockwatt/sysroot.json"

#: Links that maintainer scripts would make in /usr/bin, each with its targets, best first.
_ALTERNATIVES = {
    "sh": ("usr/bin/dash", "usr/bin/bash", "usr/bin/busybox"),
    "awk": ("usr/bin/gawk", "usr/bin/mawk", "usr/bin/original-awk"),
    "which": ("usr/bin/which.debianutils",),
    "lua": ("usr/bin/lua5.*",),
    "luac": ("usr/bin/luac5.*",),
    "java": ("usr/lib/jvm/java-*/bin/java",),
    "javac": ("usr/lib/jvm/java-*/bin/javac",),
}

_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]+(=[A-Za-z0-9+.:~-]+)?")

# An empty status file makes apt resolve the whole closure. The update hooks would act on the
# host's own folders.
_APT_CONFIG = """\
#clear APT::Architectures;
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
APT::Architecture "{architecture}";
APT::Architectures {{ "{architecture}"; }};
APT::Install-Recommends "false";
APT::Cmd::Pattern-Only "true";
APT::Sandbox::User "";
Acquire::Languages "none";
"""


def parse_isa(name: str) -> Isa:
    """The ISA that Blockwatt or Debian calls `name`."""
    spelled = name.strip().lower().replace("-", "_")
    for isa, architecture in DEBIAN_ARCHITECTURES.items():
        if spelled in (isa, architecture):
            return isa
    raise BlockwattError(f"unknown ISA {name!r}; choose from {', '.join(DEBIAN_ARCHITECTURES)}")


def unpack(
    isa: Isa,
    root: Path,
    packages: Sequence[str],
    *,
    cache: Path | None = None,
    sources: Sequence[str] = (),
    progress: Callable[[str], None] = lambda text: None,
) -> list[str]:
    """Add `packages` and what they depend on to `root`; return the names of all that it holds.

    `sources` are lines of a sources.list, used in place of the machine's own.
    """
    for package in packages:
        if not _PACKAGE.fullmatch(package):
            raise BlockwattError(f"{package!r} is not the name of a Debian package")
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise BlockwattError("apt-get is missing; make the root on a Debian machine and copy it")
    root = Path(os.path.realpath(root))
    try:
        present = _read_manifest(root, isa)
        progress("Downloading")
        debs = _download(isa, packages, (cache or _default_cache()).absolute(), sources)
        _write_manifest(root, isa, present)
        _lay_out(root)
        for number, deb in enumerate(debs, 1):
            if deb.name not in present:
                progress(f"Unpacking {number} of {len(debs)}: {deb.name.partition('_')[0]}")
                _extract(deb, root)
        progress("Configuring")
        _configure(root)
        present |= {deb.name for deb in debs}
        _write_manifest(root, isa, present)
    except OSError as error:
        raise BlockwattError(f"cannot write {error.filename or root}: {error.strerror}") from None
    return sorted({name.partition("_")[0] for name in present})


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "blockwatt", "apt")


def _read_manifest(root: Path, isa: Isa) -> set[str]:
    if not root.exists() or (root.is_dir() and not any(root.iterdir())):
        return set()
    try:
        manifest = json.loads((root / MANIFEST).read_bytes())
        held, debs = manifest["isa"], set(manifest["debs"])
    except (OSError, ValueError, KeyError, TypeError):
        raise BlockwattError(
            f"{root} exists and was not made by `blockwatt sysroot`; name a new or empty folder"
        ) from None
    if held != isa:
        raise BlockwattError(f"{root} holds {held} packages; name another folder for {isa}")
    return debs


def _write_manifest(root: Path, isa: Isa, debs: set[str]) -> None:
    path = root / MANIFEST
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".new")
    draft.write_text(json.dumps({"format": 1, "isa": isa, "debs": sorted(debs)}, indent=1))
    draft.replace(path)


def _download(isa: Isa, packages: Sequence[str], cache: Path, sources: Sequence[str]) -> list[Path]:
    architecture = DEBIAN_ARCHITECTURES[isa]
    state = cache / architecture
    for folder in ("lists", "archives"):
        (state / folder / "partial").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as work, open(state / "turn", "w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        Path(work, "apt.conf").write_text(_APT_CONFIG.format(architecture=architecture))
        command = ["apt-get", "-q", "-y", "-c", f"{work}/apt.conf", f"-oDir::Log={work}"]
        command += [f"-oDir::State={state}", f"-oDir::Cache={state}"]
        Path(work, "status").touch()
        command += [f"-oDir::State::status={work}/status"]
        if sources:
            Path(work, "sources").write_text("\n".join(sources) + "\n")
            command += [f"-oDir::Etc::sourcelist={work}/sources", "-oDir::Etc::sourceparts=-"]

        def apt(*arguments: str) -> subprocess.CompletedProcess[str]:
            return subprocess.run(
                [*command, *arguments],
                env={**os.environ, "LC_ALL": "C"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
            )

        # A failed update is no failure yet: other sources, or the cache, may have the packages.
        update = apt("update")
        # apt lists only what it has yet to download, so ask with an empty download folder.
        plan = apt(f"-oDir::Cache::archives={work}", "--print-uris", "install", *packages)
        if plan.returncode:
            cause = _complaint(plan)
            if update.returncode or "Failed to fetch" in update.stderr:
                cause += f" ({_complaint(update)})"
            raise BlockwattError(
                f"apt has no such packages for {architecture}: {cause}; check the names, "
                "or name a Debian mirror with --source"
            )
        download = apt("--download-only", "install", *packages)
        if download.returncode:
            raise BlockwattError(f"the download failed: {_complaint(download)}; try again")
    # apt leaves the packages of a local mirror where they are.
    return [
        Path(unquote(urlsplit(uri).path)) if uri.startswith("file:") else state / "archives" / name
        for uri, name in re.findall(r"(?m)^'(\S+)' (\S+)", plan.stdout)
    ]


def _complaint(result: subprocess.CompletedProcess[str]) -> str:
    """The most telling line of apt's output."""
    text = result.stderr + result.stdout
    found = re.search(r"\S+ : (Pre)?Depends: .*|Failed to fetch .*", text)
    found = found or re.search(r"(?m)(?<=^E: ).*", text)
    return " ".join(found[0].split()) if found else f"status {result.returncode}"


def _lay_out(root: Path) -> None:
    """Merge /usr, so that /bin/x and /usr/bin/x both resolve."""
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True, exist_ok=True)
        if not (root / name).exists():
            (root / name).symlink_to(f"usr/{name}")
    (root / "etc").mkdir(exist_ok=True)


def _extract(deb: Path, root: Path) -> None:
    command = ["dpkg-deb", "--fsys-tarfile", str(deb)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as dpkg:
        assert dpkg.stdout is not None
        try:
            with tarfile.open(fileobj=dpkg.stdout, mode="r|") as archive:
                for member in archive:
                    _place(member, archive.extractfile(member) if member.isreg() else None, root)
            dpkg.stdout.read()
            whole = dpkg.wait() == 0
        except tarfile.TarError:
            whole = False
    if not whole:
        raise BlockwattError(f"{deb} is damaged; delete it and try again")


def _inside(root: Path, name: str) -> Path:
    """Where `name` goes, with the links in its folder resolved."""
    folder, base = posixpath.split(posixpath.normpath("/" + name.lstrip("/")))
    parent = Path(os.path.realpath(f"{root}{folder}"))
    if not parent.is_relative_to(root):
        raise BlockwattError(f"{root}{folder} leads out of the root; remove that link")
    return parent / base


def _place(member: tarfile.TarInfo, content: IO[bytes] | None, root: Path) -> None:
    path = _inside(root, member.name)
    if path.is_dir() and (member.isdir() or not path.is_symlink()):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if member.isdir():
        path.mkdir()
    elif member.issym():
        _link(root, path, member.linkname)
    elif member.islnk():
        os.link(_inside(root, member.linkname), path, follow_symlinks=False)
    elif content is not None:
        with open(path, "xb") as file:
            shutil.copyfileobj(content, file)
        path.chmod(member.mode & 0o755 | 0o600)
        os.utime(path, (member.mtime, member.mtime))


def _link(root: Path, path: Path, target: str) -> None:
    """Links are made relative, so that they stay within the root for the host too."""
    folder = posixpath.join("/", path.parent.relative_to(root))
    path.symlink_to(posixpath.relpath(posixpath.join(folder, target), folder))


def _configure(root: Path) -> None:
    """Make what programs need of the work of maintainer scripts, which cannot run here."""
    for name, patterns in _ALTERNATIVES.items():
        link = root / "usr/bin" / name
        targets = [path for pattern in patterns for path in sorted(root.glob(pattern))[::-1]]
        if targets and not os.path.lexists(link):
            _link(root, link, f"/{targets[0].relative_to(root)}")
    for name, text in _etc_files().items():
        if not os.path.lexists(root / "etc" / name):
            (root / "etc" / name).write_text(text)
    for library in root.glob("usr/lib/python3.*"):
        _compile_python(root, library)


def _etc_files() -> dict[str, str]:
    users = {0: "root", 65534: "nobody"}
    groups = {0: "root", 65534: "nogroup"}
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = "user"
    users.setdefault(os.getuid(), user)
    groups.setdefault(os.getgid(), user)
    primary = {os.getuid(): os.getgid()}
    return {
        "passwd": "".join(
            f"{name}:x:{uid}:{primary.get(uid, uid)}::/:/bin/sh\n" for uid, name in users.items()
        ),
        "group": "".join(f"{name}:x:{gid}:\n" for gid, name in groups.items()),
        "hosts": "127.0.0.1 localhost\n::1 localhost\n",
        # Keeps qemu-user, given the same root, from falling back on the host's.
        "ld.so.cache": "",
    }


def _compile_python(root: Path, library: Path) -> None:
    """Without bytecode a guest's first run would compile, and count differently from its second.

    Bytecode is the same on every ISA, so any interpreter of that version can make it.
    """
    ours = library.name == "python{}.{}".format(*sys.version_info)
    python = sys.executable if ours else shutil.which(library.name)
    if python:
        options = ["-qq", "-x", r"/python3\.\d+/(.*/)?tests?/", "-s", str(root), "-p", "/"]
        command = [python, "-I", "-m", "compileall", *options, str(library)]
        subprocess.run(command, capture_output=True, check=False)
