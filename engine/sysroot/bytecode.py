"""Compiles the Python modules of a root's packages, as Debian's maintainer scripts would."""

import contextlib
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from blockwatt.engine.options import GuestOptions
from blockwatt.engine.sysroot.manifest import Manifest

# Bytecode that is checked by the source's hash, not its time, stays valid in any copy of the root.
_COMPILER = """
import importlib.util as util, os, py_compile, sys
for name in map(os.fsdecode, sys.stdin.buffer.read().split(b"\\0")):
    source = sys.argv[1] + name
    target = util.cache_from_source(source)
    with open(source, "rb") as file:
        header = util.MAGIC_NUMBER + b"\\3\\0\\0\\0" + util.source_hash(file.read())
    if os.path.exists(target):
        with open(target, "rb") as file:
            if file.read(16) == header:
                continue
    checked = py_compile.PycInvalidationMode.CHECKED_HASH
    py_compile.compile(source, target, name, invalidation_mode=checked, quiet=2)
"""
_LIBRARY = re.compile(r"/usr/lib/python(3\.[0-9]+)/")
_MODULE = re.compile(r"/usr/(lib|share)/(?!doc/|(.*/)?tests/|python2).*\.py")


def compile_python(root: Path, manifest: Manifest, note: Callable[[str], None]) -> None:
    versions = {
        name: found[1] if (found := _LIBRARY.match(name)) else ""
        for package in manifest.packages.values()
        if not package.name.endswith("-testsuite")
        for name in _names(root, package.name, package.files)
        if _MODULE.fullmatch(name) and os.path.isfile(f"{root}{name}")
    }
    for version in sorted(set(versions.values()) - {""}):
        names = [name for name, its in versions.items() if its in (version, "")]
        if not _compile(root, version, os.fsencode("\0".join(names))):
            note(f"Python {version}'s modules could not be compiled, so every run compiles them")


def remove_bytecode(source: Path) -> None:
    for bytecode in source.parent.glob(f"__pycache__/{source.stem}.cpython-*.pyc"):
        bytecode.unlink()
    with contextlib.suppress(OSError):
        (source.parent / "__pycache__").rmdir()


def _names(root: Path, package: str, files: dict[str, str] | None) -> list[str]:
    """A package of Python's whose files are unknown stands for all of Python's folders."""
    if files is None and "python3" in package:
        return [f"/{path.relative_to(root)}" for path in root.glob("usr/lib/python3*/**/*.py")]
    return list(files or ())


def _compile(root: Path, version: str, names: bytes) -> bool:
    """Bytecode is the same on every ISA, so this Python can stand in for one of its version."""
    arguments = ("-I", "-S", "-B", "-W", "ignore", "-c", _COMPILER, str(root))
    if version == "{}.{}".format(*sys.version_info):
        command = [sys.executable, *arguments]
        return not subprocess.run(command, input=names, capture_output=True, check=False).returncode
    if not (root / f"usr/bin/python{version}").exists():
        return True
    # Slow to import, and seldom needed.
    from blockwatt.engine.linux.exec.errand import run_errand

    with tempfile.TemporaryFile() as stdin:
        stdin.write(names)
        stdin.seek(0)
        guest = GuestOptions((f"/usr/bin/python{version}", *arguments), str(root))
        return run_errand(guest, stdin) == 0
