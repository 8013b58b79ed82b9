"""What tests need of the machine. Where it is missing, they skip and say why."""

import os
import platform
from pathlib import Path

import pytest

from support.isas import ISAS
from support.optional import find, missing_packages

REPOSITORY = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("BLOCKWATT_TEST_CACHE") or REPOSITORY / ".cache").absolute()
ROOTS = Path(os.environ.get("BLOCKWATT_TEST_ROOTS") or CACHE / "roots").absolute()
RECENT_QEMU = CACHE / "qemu-10"
_SOURCES = CACHE / "sources"
_OLD_DUCKDB = CACHE / "old-duckdb"


def tool(name):
    """The path of a program on PATH, or of a file. List it in optional.py too."""
    return find(name) or pytest.skip(f"{name} is not installed")


def debian_root(isa):
    """A root with dynamically linked programs; make_roots.py lists them."""
    return _root(isa)


def busybox_root(isa):
    """A root with only bin/busybox, statically linked."""
    return _root(f"{isa}-busybox")


def native_busybox():
    """Debian's busybox for this machine."""
    return busybox_root(platform.machine()) / "bin/busybox"


def old_duckdb():
    """The folder with the oldest DuckDB that docs/sql.md promises, for PYTHONPATH."""
    if not _OLD_DUCKDB.is_dir():
        pytest.skip("the oldest DuckDB is not installed (run `make old-duckdb`)")
    return _OLD_DUCKDB


def recent_qemu(isa):
    """qemu-user 10, which computes rightly much that Debian 12's does not."""
    if not RECENT_QEMU.is_dir():
        pytest.skip("qemu-user 10 is not unpacked (run `make roots`)")
    return RECENT_QEMU / f"qemu-{isa}"


def routine_sources():
    """OpenSSL's, GMP's and lmbench's, from which benchmarks/accuracy builds its guests."""
    if not _has_sources():
        pytest.skip("the sources of OpenSSL, GMP and lmbench are not unpacked (run `make roots`)")


def _has_sources():
    return any(_SOURCES.glob("gmp-*/mpn")) and any(_SOURCES.glob("lmbench-*/src"))


def _root(name):
    if not (ROOTS / name).is_dir():
        pytest.skip(f"there is no Debian root {name} (run `make roots`)")
    return ROOTS / name


def remedy():
    """One command that brings all that is missing. A skipped test names only the first it met."""
    steps = []
    if packages := missing_packages():
        sudo = "sudo " if os.geteuid() else ""
        steps.append(f"{sudo}apt-get install {' '.join(packages)}")
    roots = [ROOTS / f"{isa}{kind}" for isa in ISAS for kind in ("", "-busybox")]
    if not (all(folder.is_dir() for folder in [*roots, RECENT_QEMU]) and _has_sources()):
        steps.append("make roots")
    if not _OLD_DUCKDB.is_dir():
        steps.append("make old-duckdb")
    return " && ".join([*steps, "make test"]) if steps else None
