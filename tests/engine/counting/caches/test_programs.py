"""Caches under whole programs: against Cachegrind, and in each mode."""

import re
import subprocess

import pytest
from support import ISAS, build, busybox_root, tool
from support.alone import emulate
from support.simulated import by_block

from blockwatt.costs.devices.catalog import load_device
from blockwatt.engine import protocol

CACHE = {"size": 32768, "ways": 8, "line": 64, "replacement": "lru", "write": "back"}
FIRST_LEVEL = {"l1i_misses": CACHE, "l1d_misses": CACHE}
GEOMETRY = load_device("cortex-a9").geometry | FIRST_LEVEL | {"l2_misses": CACHE | {"size": 262144}}
SIMULATED = {"geometries": (GEOMETRY,)}
L1I, L1D, L2 = range(3)
LINES = b"".join(b"%d\n" % (n * 7919 % 100_003) for n in range(60_000))


def misses(run, unit_id):
    found = by_block(run)
    return sum(count for _, _, at, count, *_ in found if at == unit_id)


@pytest.mark.parametrize("applet", ["gzip", "sort"])
def test_first_level_misses_are_within_3_percent_of_cachegrinds(tmp_path, applet):
    argv = [busybox_root("x86_64") / "bin/busybox", applet]
    shape = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=262144,8,64"]
    command = [tool("valgrind"), "--tool=cachegrind", "--cache-sim=yes", *shape, *argv]
    theirs = subprocess.run(command, input=LINES, capture_output=True, cwd=tmp_path, check=True)
    expected = int(re.search(rb"D1  misses: +([\d,]+)", theirs.stderr)[1].replace(b",", b""))
    run = emulate(argv, stdin=LINES, cache="exact", **SIMULATED)
    assert run.stdout == theirs.stdout
    assert misses(run, L1D) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("isa", ISAS)
def test_every_mode_runs_the_same_and_samples_are_near_exact_counts(tmp_path, isa):
    (tmp_path / "lines").write_bytes(LINES)
    argv = [busybox_root(isa) / "bin/busybox", "sort", tmp_path / "lines"]
    off = emulate(argv)
    exact, sampled = (emulate(argv, cache=m, calls=True, **SIMULATED) for m in ("exact", "sampled"))
    assert off.stdout == exact.stdout == sampled.stdout
    assert off.counts == exact.counts == sampled.counts
    assert not off.of(protocol.Simulated)
    assert exact.of(protocol.Simulated)[-1].errors == [0] * len(exact.of(protocol.Units)[0].units)
    errors = sampled.of(protocol.Simulated)[-1].errors
    for level in (L1D, L2):
        assert 0 < errors[level] < 0.25 * misses(exact, level)
        assert misses(sampled, level) == pytest.approx(misses(exact, level), abs=4 * errors[level])


@pytest.mark.parametrize("isa", ISAS)
def test_a_sweep_misses_once_a_line_and_is_a_stream(isa):
    source = """
        static volatile char data[4 << 20] __attribute__((aligned(4096)));
        int main(void) { for (unsigned i = 0; i < sizeof data; i += 16) data[i]; }"""
    run = emulate([build(source, isa)], cache="exact", **SIMULATED)
    found = by_block(run)
    lines, pages = (4 << 20) // 64, (4 << 20) // 4096
    for level in (L1D, L2):
        reads, streamed = max((row[3] - row[4], row[5]) for row in found if row[2] == level)
        assert reads == pytest.approx(lines, abs=1)
        assert streamed == pytest.approx(lines - pages, abs=1)


def test_samples_find_the_lines_loaded_between_them_on_a_core_with_no_second_level():
    """Each line is read four times, further apart than a warm-up is long, and misses once."""
    source = """
        static volatile char data[400][100][64] __attribute__((aligned(4096)));
        int main(void) {
            for (int group = 0; group < 400; group++)
                for (int read = 0; read < 400; read++) {
                    data[group][read % 100][0];
                    for (int i = 0; i < 500; i++) __asm__ volatile("");
                }
        }"""
    run = emulate([build(source, "mipsel")], cache="sampled", geometries=(FIRST_LEVEL,))
    assert misses(run, L1D) == pytest.approx(400 * 100, rel=0.25)
