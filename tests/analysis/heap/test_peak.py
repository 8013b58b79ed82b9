"""What is live at the heap's peak, against guests/peak.c and Valgrind's Massif."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from support import build, record, tool
from support.cli import blockwatt as command
from support.consumers import pprof
from support.tui import viewing

import blockwatt

SOURCE = Path(__file__).parent / "guests/peak.c"
#: Bytes, by the path from `main`.
PEAK = {"early;fill": 20 * 1000, "middle;fill": 99 * 900, "middle": 7000}
POOL = """
#include <stddef.h>
static char pool[1 << 20];
static size_t used;
__attribute__((noipa)) void *malloc(size_t size) { return pool + (used += size) - size; }
__attribute__((noipa)) void pool_release(void *block) {}
int main() { for (int i = 0; i < 200; i++) pool_release(malloc(1000)); }
"""


def program():
    return build(SOURCE, "x86_64", ["-O0", "-g"])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return record(tmp_path_factory.mktemp("peak") / "run.duckdb", [program(), "2"], "--heap").path


def exported(path, format):
    file = path.with_suffix(f".{format}")
    command("export", path, "--format", format, "--metric", "peak_bytes", "-o", file)
    return file


def test_the_stacks_equal_massifs(path, tmp_path):
    lines = exported(path, "folded").read_text().splitlines()
    ours = {key: int(n) for key, n in (line.partition(";main;")[2].split() for line in lines)}
    assert ours == PEAK

    massif = "--tool=massif", "--peak-inaccuracy=0", "--heap-admin=0", "--massif-out-file=out"
    subprocess.run([tool("valgrind"), "-q", *massif, program()], cwd=tmp_path, check=True)
    tree = (tmp_path / "out").read_text().partition("heap_tree=peak")[2].partition("#")[0]
    theirs, inner = {}, []
    for indent, size, name in re.findall(r"^( +)n\d+: (\d+) \w+: (\w+)", tree, re.MULTILINE):
        inner[len(indent) - 1 :] = [name]
        if name == "main":
            theirs[";".join(inner[-2::-1])] = int(size)
    assert ours == theirs


def test_the_report_the_view_and_the_other_exports(path):
    total = sum(PEAK.values())
    with blockwatt.open(path) as run:
        report = run.report("heap")
        found = {row["function"]: (row["peak_count"], row["peak_bytes"]) for row in report.rows}
        assert found == {"fill": (119, total - 7000), "middle": (1, 7000)}
        assert report.totals["peak_bytes"] == total
    viewed = command("sql", path, "--format", "csv", "SELECT sum(count), sum(bytes) FROM heap_peak")
    assert viewed.stdout.split()[-1].decode() == f"120,{total}"
    [profile] = json.loads(exported(path, "speedscope").read_text())["profiles"]
    assert (profile["unit"], sorted(profile["weights"])) == ("bytes", sorted(PEAK.values()))
    top = pprof(exported(path, "pprof"), "-top", "-unit=B")
    assert re.search(r"7000B .* 96100B .* middle", top)


async def test_the_flame_graph(path):
    async with viewing(path) as user:
        await user.open("Heap")
        await user.press("F")
        assert user.row("live bytes at the heap's peak")
        assert user.row("89.1 kB, 76.7% of all · 89.1 kB of its own · 99 blocks")
        await user.press("m")
        assert user.row("by energy")


def test_a_leak_names_the_function_that_may_have_freed_it(tmp_path):
    (source := tmp_path / "pool.c").write_text(POOL)
    guest = build(source, "x86_64", ["-O1", "-fno-builtin"])
    with blockwatt.open(record(tmp_path / "run.duckdb", [guest], "--heap").path) as run:
        assert any("freed by pool_release (200 calls)" in note for note in run.report("heap").notes)
        [leak] = [row for row in run.findings().rows if row["rule"] == "leak"]
        assert "unless by pool_release" in leak["evidence"]
