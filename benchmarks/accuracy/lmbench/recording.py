"""Builds lmbench from Debian's source package, and records its operations."""

import zlib
from pathlib import Path

import build
from common import REPOSITORY

import blockwatt
from blockwatt.base.isas import ISAS
from lmbench.operations import FILE_BYTES, OPERATIONS

_HERE = Path(__file__).parent
_FLAGS = ["-O", "-w", "-DHAVE_uint", "-DHAVE_int64_t", "-DHAVE_DRAND48", "-DHAVE_off64_t"]
_FLAGS += [
    "-DHAVE_socklen_t",
    "-D_LARGEFILE64_SOURCE",
    "-I.",
    f"-I{REPOSITORY}/src/blockwatt/include",
]
_LIBRARY = ("lib_timing", "lib_mem", "lib_sched", "lib_stats", "lib_debug", "getopt")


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
    compiler, source = [f"{ISAS[isa].triplet}-gcc", *_FLAGS], build.source("lmbench") / "src"
    if not (folder / "each").exists():
        (folder / "a/b/c").mkdir(parents=True, exist_ok=True)
        (folder / "a/b/c/file").write_bytes(bytes(FILE_BYTES))
        # Every file includes these, which the C library no longer has, and none of ours uses them.
        (folder / "rpc").mkdir(exist_ok=True)
        for name in ("rpc.h", "types.h"):
            (folder / "rpc" / name).write_text("#include <netinet/in.h>\n#include <limits.h>\n")
        replaced = [f"-D{name}=unused_{name}" for name in ("benchmp", "benchmp_interval")]
        build.run(
            [*compiler, *replaced, "-c", *(source / f"{name}.c" for name in _LIBRARY)], folder
        )
        build.run([*compiler, "-c", _HERE / "harness.c"], folder)
        build.run([*compiler, _HERE / "each.c", "-o", "each"], folder)
    objects = [f"{name}.o" for name in (*_LIBRARY, "harness")]
    for name in sorted(name for name in programs if not (folder / name).exists()):
        file = (_HERE if name == "unixbench" else source) / f"{name}.c"
        build.run([*compiler, file, *objects, "-lm", "-o", name], folder)
