"""Strides and runs of stores, on guests whose lines can be counted by hand."""

from collections import Counter

import pytest
from support import build
from support.alone import emulate
from support.simulated import L1D, L2, L3, Cache, counted, geometry

K, LINES = 1 << 10, 1 << 14
#: Each part is a thread, so that its events stand apart, and has 2 MiB of its own.
SOURCE = r"""
    #include <pthread.h>
    #define BYTES (%d * 64)
    #define EACH(i, step) for (long i = 0; i < BYTES; i += step)
    static char all[12][2 * BYTES] __attribute__((aligned(4096)));
    typedef volatile char *Data;
    static void *forwards(void *p) { EACH(i, 256) ((Data)p)[i]; return 0; }
    static void *backwards(void *p) { EACH(i, 512) ((Data)p)[BYTES - i]; return 0; }
    static void *far(void *p) { EACH(i, 4160) ((Data)p)[i]; return 0; }
    static void *fill(void *p) { EACH(i, 4) *(volatile int *)((Data)p + i) = 1; return 0; }
    static void *fill_back(void *p) { EACH(i, 1) ((Data)p)[BYTES - 1 - i] = 1; return 0; }
    static void *sparse(void *p) { EACH(i, 8) *(volatile int *)((Data)p + i) = 1; return 0; }
    static void *special(void *p) {
    #if __aarch64__
        EACH(i, 64) __asm__ volatile("dc zva, %%0" :: "r"((Data)p + i + 24) : "memory");
    #elif __x86_64__
        long count = BYTES / 8;
        __asm__ volatile("rep stosq" : "+D"(p), "+c"(count) : "a"(0) : "memory");
    #endif
        return 0;
    }
    static void *fill_and_read(void *p) {
        for (long i = 0; i < 256 * 64; i += 4) *(volatile int *)((Data)p + i) = 1;
        for (long i = 0; i < 256 * 64; i += 64) ((Data)p)[i];
        return 0;
    }
    static void *spin(void *p) { for (int i = 0; i < %d; i++) __asm__ volatile(""); return 0; }
    int main(void) {
        void *(*parts[])(void *) = {
            spin, forwards, backwards, far, fill, fill_back, sparse, special, fill_and_read};
        for (int i = 0; i < 9; i++) {
            pthread_t thread;
            pthread_create(&thread, 0, parts[i], all[i]);
            pthread_join(thread, 0);
        }
    }"""
PARTS = [
    "main",
    "spin",
    "forwards",
    "backwards",
    "far",
    "fill",
    "fill_back",
    "sparse",
    "special",
    "fill_and_read",
]


def hierarchy(write, first_ways=4, second=256 * K):
    return geometry(
        l1i_misses=Cache(32 * K, 4),
        l1d_misses=Cache(first_ways * 8 * K, first_ways, write=write),
        l2_misses=Cache(second, 8, write=write),
        l3_misses=Cache(2 * second, 16),
    )


OWN, STACKED, ALLOCATING = (
    hierarchy("streaming"),
    hierarchy("streaming", 8, 128 * K),
    hierarchy("back"),
)


def record(isa, cache, spins):
    program = build(SOURCE % (LINES, spins), isa, ["-O2", "-static", "-pthread"])
    run = emulate([program], cache=cache, geometries=(OWN, STACKED, ALLOCATING))
    tids = dict(zip(PARTS, sorted({tid for tid, _ in run.counts}), strict=True))
    return lambda part, wanted: counted(run, wanted, lambda tid, _: tid == tids[part])


@pytest.fixture(scope="module", params=["aarch64", "x86_64"])
def exact(request):
    return record(request.param, "exact", 0)


def near(lines):
    """A thread's start and end touch some lines too."""
    return pytest.approx(lines, abs=8)


@pytest.mark.parametrize("wanted", [OWN, STACKED])
def test_a_constant_stride_is_made_out_either_way_up_to_2_kib(exact, wanted):
    for level in (L1D, L2, L3):
        strided = [exact(part, wanted)[level]["strided"] for part in PARTS[2:5]]
        assert strided == near([LINES / 4 - 2, LINES / 8 - 2, 0])


@pytest.mark.parametrize("wanted", [OWN, STACKED, ALLOCATING])
def test_only_stores_that_cover_their_lines_are_a_run(exact, wanted):
    for level in (L1D, L2, L3):
        for part in ("fill", "fill_back", "special", "sparse"):
            found = exact(part, wanted)[level]
            assert found["writes"] == pytest.approx(LINES, abs=30)
            assert found["whole_lines"] == near(0 if part == "sparse" else LINES - 4), part


def test_a_run_goes_past_a_streaming_cache_so_that_reading_it_back_misses(exact):
    def reads(wanted, level):
        found = exact("fill_and_read", wanted)[level] - Counter(exact("spin", wanted)[level])
        return found["count"] - found["writes"]

    assert [reads(OWN, L1D), reads(STACKED, L1D)] == pytest.approx([256 - 4] * 2, abs=50)
    assert reads(OWN, L2) == pytest.approx(256 - 128, abs=50)
    assert reads(ALLOCATING, L1D) < 50


def test_skimming_between_samples_finds_the_same_patterns():
    sampled = record("aarch64", "sampled", 6_000_000)
    for wanted in (OWN, STACKED):
        assert sampled("forwards", wanted)[L3]["strided"] == pytest.approx(LINES / 4, rel=0.02)
        whole = [sampled(part, wanted)[L3]["whole_lines"] for part in PARTS[5:9]]
        assert whole == pytest.approx([LINES, LINES, 0, LINES], rel=0.02)
