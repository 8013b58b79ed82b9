import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support import ISAS, build, debian_root, tool
from support.alone import emulate
from support.call_tree import CallTree, rows

from blockwatt.engine import layouts, protocol

#: Read off guests/heap.cc: allocations, their bytes, and frees.
SITES = {
    "plain": (1000, 24_000, 1000),
    "zeroed": (1, 300, 1),
    "resized": (2, 5010, 2),
    "aligned": (3, 100 + 128 + 77, 3),
    "objects": (2, 54, 2),
    "many": (5000, 5_000_000, 5000),
    "wrapper": (1, 77, 0),
}


@pytest.mark.parametrize("isa", ISAS)
def test_allocations_are_counted_by_site(isa):
    program = build(Path(__file__).parent / "guests/heap.cc", isa, ["-O2", "-no-pie", "-w"])
    run = emulate([program], calls=True, heap=True)
    paths = CallTree(run, program).paths
    counts, sizes, frees = Counter(), Counter(), Counter()
    for _, context, _, _, count, size, _ in rows(
        run, protocol.Heap, "allocations", layouts.ALLOCATION_ROW
    ):
        counts[paths[context][-2]] += count
        sizes[paths[context][-2]] += size
    for _, context, _, _, count, _ in rows(run, protocol.Heap, "frees", layouts.FREE_ROW):
        frees[paths[context][-2]] += count
    # libstdc++ keeps a pool for exceptions.
    pool = sizes[next(name for name in sizes if "stdc++" in name)]
    ours = {name: (counts[name], sizes[name], frees[name]) for name in counts if ".so" not in name}
    assert ours == SITES
    levels = rows(run, protocol.HeapLevels, "rows", layouts.HEAP_LEVEL_ROW)
    assert (levels[-1][1], max(level[2] for level in levels)) == (pool + 77, pool + 5_000_000)


def test_counts_and_bytes_equal_valgrinds(tmp_path):
    root = debian_root("x86_64")
    sql = (
        "CREATE TABLE t AS SELECT value, printf('%d', value * 7) s FROM generate_series(1, 3000);"
        "CREATE INDEX i ON t (s); SELECT max(s) FROM t"
    )
    argv = [root / "usr/bin/sqlite3", "-init", "/dev/null", ":memory:", sql]
    # Debian's root has the host's C library, so only SQLite's own comes from there.
    libraries = tmp_path / "lib"
    libraries.mkdir()
    for name in ("libsqlite3.so.0", "libreadline.so.8", "libtinfo.so.6", "libz.so.1"):
        (libraries / name).symlink_to(next(root.rglob(name)).resolve())
    env = {"LD_LIBRARY_PATH": str(libraries), "HOME": "/"}
    command = [tool("valgrind"), "--run-libc-freeres=no", "--undef-value-errors=no", *argv]
    theirs = subprocess.run(command, env=env, input=b"", capture_output=True, check=True)
    usage = re.search(r"usage: (\S+) allocs, (\S+) frees, (\S+)", theirs.stderr.decode())

    run = emulate(argv, env=env, calls=True, heap=True)
    assert run.stdout == theirs.stdout
    made = rows(run, protocol.Heap, "allocations", layouts.ALLOCATION_ROW)
    freed = rows(run, protocol.Heap, "frees", layouts.FREE_ROW)
    ours = sum(row[4] for row in made), sum(row[4] for row in freed), sum(row[5] for row in made)
    assert ours == tuple(int(figure.replace(",", "")) for figure in usage.groups())
    assert ours[0] > 3000
