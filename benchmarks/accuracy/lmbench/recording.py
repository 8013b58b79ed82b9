"""Builds lmbench from Debian's source package, and records its operations."""

import subprocess
import zlib
from pathlib import Path

from common import REPOSITORY, SOURCES

import blockwatt
from blockwatt.base.isas import ISAS
from lmbench.operations import FILE_BYTES, OPERATIONS

_HERE = Path(__file__).parent
_NON_FREE = (
    "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
    "http://deb.debian.org/debian bookworm non-free\n"
)
_FLAGS = ["-O", "-w", "-DHAVE_uint", "-DHAVE_int64_t", "-DHAVE_DRAND48", "-DHAVE_off64_t"]
_FLAGS += [
    "-DHAVE_socklen_t",
    "-D_LARGEFILE64_SOURCE",
    "-I.",
    f"-I{REPOSITORY}/src/blockwatt/include",
]
_LIBRARY = ("lib_timing", "lib_mem", "lib_sched", "lib_stats", "lib_debug", "getopt")


def fetch():
    """The folder of lmbench's C files."""
    folder = SOURCES / "lmbench"
    if not list(folder.glob("lmbench-*/src")):
        (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
        (folder / "sources.list").write_text(_NON_FREE)
        apt = ["apt-get", "-qq", f"-oDir::Etc::sourcelist={folder}/sources.list"]
        apt += ["-oDir::Etc::sourceparts=-", f"-oDir::State::lists={folder}/lists"]
        apt += [f"-oDir::Cache={folder}", "-oAPT::Sandbox::User="]
        _run([*apt, "update"], folder)
        _run([*apt, "source", "--download-only", "--tar-only", "lmbench"], folder)
        _run(["tar", "xf", *folder.glob("*.orig.tar.?z")], folder)
    return next(folder.glob("lmbench-*/src"))


def recorded(isa, names, work):
    """The path of a run of these operations, which is kept. Each loop has two windows."""
    folder = work / f"lmbench-{isa}"
    words = [f"{OPERATIONS[name].iterations} {OPERATIONS[name].command} ;" for name in names]
    path = folder / f"{zlib.crc32(' '.join(words).encode()):08x}.duckdb"
    if path.exists():
        return path
    _build(isa, {OPERATIONS[name].command.split()[0] for name in names}, folder)
    command = [folder / "each", folder, *" ".join(words).split()]
    options = {"tracing": False, "calls": False, "cache": "exact", "cpus": 1}
    with (
        open(folder / "output", "wb") as output,
        blockwatt.record(command, path, stderr=output, **options) as run,
    ):
        status = run.exit_status
    if status:
        path.unlink()
        raise SystemExit(f"lmbench failed with status {status}: see {folder}/output")
    return path


def _build(isa, programs, folder):
    """Linked dynamically, as a distribution does it."""
    compiler, source = [f"{ISAS[isa].triplet}-gcc", *_FLAGS], fetch()
    if not (folder / "each").exists():
        (folder / "a/b/c").mkdir(parents=True, exist_ok=True)
        (folder / "a/b/c/file").write_bytes(bytes(FILE_BYTES))
        # Every file includes these, which the C library no longer has, and none of ours uses them.
        (folder / "rpc").mkdir(exist_ok=True)
        for name in ("rpc.h", "types.h"):
            (folder / "rpc" / name).write_text("#include <netinet/in.h>\n#include <limits.h>\n")
        replaced = [f"-D{name}=unused_{name}" for name in ("benchmp", "benchmp_interval")]
        _run([*compiler, *replaced, "-c", *(source / f"{name}.c" for name in _LIBRARY)], folder)
        _run([*compiler, "-c", _HERE / "harness.c"], folder)
        _run([*compiler, _HERE / "each.c", "-o", "each"], folder)
    objects = [f"{name}.o" for name in (*_LIBRARY, "harness")]
    for name in sorted(name for name in programs if not (folder / name).exists()):
        file = (_HERE if name == "unixbench" else source) / f"{name}.c"
        _run([*compiler, file, *objects, "-lm", "-o", name], folder)


def _run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed in {folder}:\n{done.stderr[-2000:]}")
