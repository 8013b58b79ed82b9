"""Guests on several cores: what each core has to itself, and what they share."""

import pytest
from support import build
from support.alone import emulate
from support.simulated import L1D, L2, L3, Cache, counted, geometry

K = 1 << 10
FIRST = {"l1i_misses": Cache(32 * K, 4), "l1d_misses": Cache(32 * K, 4)}
THREADS = """
    #define _GNU_SOURCE
    #include <pthread.h>
    #include <sched.h>
    static volatile char data[4][1 << 20] __attribute__((aligned(4096)));
    static pthread_barrier_t all;
    static void work(long me);
    static void *begin(void *me) {
        cpu_set_t mine = {0};
        CPU_SET((long)me, &mine);
        sched_setaffinity(0, sizeof mine, &mine);
        work((long)me);
        return 0;
    }
    int main(void) {
        pthread_t threads[4];
        pthread_barrier_init(&all, 0, 4);
        for (long i = 0; i < 4; i++) pthread_create(&threads[i], 0, begin, (void *)i);
        for (long i = 0; i < 4; i++) pthread_join(threads[i], 0);
    }
    #define LINES(n) for (int at = 0; at < (n) * 64; at += 64)
"""


def record(work, *geometries, cache="exact"):
    source = THREADS + f"static void work(long me) {{ {work} }}"
    program = build(source, "aarch64", ["-O2", "-static", "-pthread"])
    return emulate([program], cache=cache, cpus=4, geometries=geometries)


def test_private_second_levels_hold_what_a_shared_one_cannot():
    """Each thread reads 192K of its own 20 times, and none gets ahead."""
    work = "for (int i = 0; i < 20; i++) { LINES(3072) data[me][at]; pthread_barrier_wait(&all); }"
    private, shared, smaller = (
        geometry(**FIRST, l2_misses=Cache(size * K, 8, scope=scope), l3_misses=Cache(1024 * K, 16))
        for size, scope in ((256, "private"), (256, "shared"), (128, "private"))
    )
    for own in (private, shared):
        run = record(work, own, private, shared, smaller)
        found = [counted(run, wanted) for wanted in (private, shared, smaller)]
        once, always = (pytest.approx(4 * 3072 * n, rel=0.15) for n in (1, 20))
        assert [each[L3]["count"] for each in found] == [once] * 3
        assert (found[0][L2]["count"], found[2][L2]["count"]) == (once, always)
        # The thread that comes to the barrier last goes on first, and may find its lines.
        assert found[1][L2]["count"] > 4 * 3072 * 20 / 2


def test_a_line_that_another_core_has_written_is_missed_again():
    """One thread writes 100 lines, and then three read them. The first time they were never had."""
    work = """for (int i = 0; i < 50; i++) {
        if (me == 0) LINES(100) data[0][at] = i;
        LINES(100) data[1][at];
        pthread_barrier_wait(&all);
        if (me != 0) LINES(100) data[0][at];
        pthread_barrier_wait(&all);
    }"""
    wanted = geometry(**FIRST) | {"coherence_misses": {}}
    run = record(work, wanted)
    loops = {block for (_, block), count in run.counts.items() if count >= 50 * 99}
    found = counted(run, wanted, lambda _, block: block in loops)
    assert found["coherence_misses"]["count"] == pytest.approx(3 * 49 * 100, rel=0.02)


def test_a_sample_is_taken_on_a_core_that_is_warm():
    """Each thread reads 256 lines 100 times, and moves on to others. They meet every 5 rounds."""
    work = """for (int i = 0; i < 6400; i++) {
        LINES(256) data[me][i / 100 * 256 * 64 + at];
        if (i % 5 == 0) pthread_barrier_wait(&all);
    }"""
    wanted = geometry(**FIRST, l2_misses=Cache(256 * K, 8))
    found = counted(record(work, wanted, cache="sampled"), wanted)[L1D]
    assert 0 < found["error"] < 0.4 * 4 * 64 * 256
    assert found["count"] == pytest.approx(4 * 64 * 256, abs=3 * found["error"])
