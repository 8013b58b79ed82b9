"""One recording's misses at sizes that no device of it has, against plain models."""

from collections import OrderedDict

import pytest
from support import build
from support.alone import emulate
from support.simulated import L2, L3, Cache, Tlb, counted, geometry, plain_counts

from blockwatt.engine import protocol

K, M = 1 << 10, 1 << 20
BASE, ROUNDS = 0x10000000, 120_000
#: Each access is to a random line of a random reach, from 128K to 8M. Every fourth is a write.
SOURCE = f"""
    #include <sys/mman.h>
    int main(void) {{
        int flags = MAP_PRIVATE | MAP_ANON | MAP_FIXED;
        volatile char *data = mmap((void *){BASE}, 8 << 20, PROT_READ | PROT_WRITE, flags, -1, 0);
        unsigned long long x = 1;
        for (int i = 0; i < {ROUNDS}; i++) {{
            x = x * 6364136223846793005ull + 1442695040888963407ull;
            unsigned at = (x >> 41) >> (x >> 33 & 3) * 2;
            __asm__ volatile("cmp $0, %1; jne 1f; movb $1, (%0); jmp 2f; 1: cmpb $0, (%0); 2:"
                             :: "r"(data + at), "r"(i & 3) : "cc");
        }}
    }}"""
FIRST = {"l1i_misses": Cache(32 * K, 4), "l1d_misses": Cache(32 * K, 4)}


def trace():
    x = 1
    for number in range(ROUNDS):
        x = (x * 6364136223846793005 + 1442695040888963407) % 2**64
        yield "data", BASE + (x >> 41 >> (x >> 33 & 3) * 2), number % 4 == 0


@pytest.fixture(scope="module")
def counts():
    """Of the loop alone."""
    own = geometry(**FIRST, l2_misses=Cache(8 * M, 16), dtlb_misses=Tlb(10), tlb_walks=Tlb(1280))
    large_pages = geometry(dtlb_misses=Tlb(48, 16 * K))
    run = emulate([build(SOURCE, "x86_64")], cache="exact", geometries=(own, large_pages))
    assert len(run.of(protocol.Units)[0].units) < 80
    loop = {block for (_, block), count in run.counts.items() if count >= ROUNDS // 4}
    return lambda wanted: counted(run, wanted, lambda _, block: block in loop)


@pytest.mark.parametrize(
    ("second", "third"),
    [(Cache(256 * K, 8), Cache(768 * K, 12)), (Cache(128 * K, 4), Cache(3 * M, 12))],
)
def test_any_second_and_third_level_is_read_from_the_curve(counts, second, third):
    wanted = geometry(**FIRST, l2_misses=second, l3_misses=third)
    ours, expected = counts(wanted), plain_counts(wanted, trace())
    for level in (L2, L3):
        for name in ("count", "writes"):
            assert ours[level][name] == pytest.approx(expected[level][name], rel=0.03)
        # The curve counts the lines that are still dirty at the end, too.
        dirty = ours[level]["write_backs"] - expected[level]["write_backs"]
        assert 0 < dirty < (second.size + third.size * (level == L3)) / 64


def plain_tlb(entries, page):
    pages, misses = OrderedDict(), 0
    for _, address, _ in trace():
        misses += pages.pop(address // page, True)
        pages[address // page] = False
        if len(pages) > entries:
            pages.popitem(last=False)
    return misses


@pytest.mark.parametrize("tlb", [Tlb(10), Tlb(32), Tlb(64)])
def test_a_first_level_tlb_is_exact(counts, tlb):
    ours = counts(geometry(dtlb_misses=tlb))["dtlb_misses"]["count"]
    assert ours == pytest.approx(plain_tlb(*tlb), abs=2)


@pytest.mark.parametrize("tlb", [Tlb(256), Tlb(900), Tlb(1280), Tlb(48, 16 * K), Tlb(256, 16 * K)])
def test_walks_are_near_those_of_a_fully_associative_tlb(counts, tlb):
    ours = counts(geometry(tlb_walks=tlb))["tlb_walks"]["count"]
    assert ours == pytest.approx(plain_tlb(*tlb), rel=0.06)


def test_a_cycle_that_does_not_fit_always_misses_even_in_bit_reversed_order():
    source = """
        static volatile char data[1 << 16][64] __attribute__((aligned(4096)));
        int main(void) {
            for (unsigned i = 0, at = 0; i < 4 << 16; i++) {
                data[at][0];
                for (unsigned bit = 1 << 15; bit && !((at ^= bit) & bit); bit >>= 1) {}
            }
        }"""
    own = geometry(**FIRST, l2_misses=Cache(256 * K, 8))
    run = emulate([build(source, "x86_64")], cache="exact", geometries=(own,))
    found = [counted(run, geometry(l2_misses=Cache(size * M, 16)))[L2]["count"] for size in (2, 8)]
    assert found == pytest.approx([4 << 16, 1 << 16], rel=0.02)


def test_a_loop_over_more_pages_of_code_than_the_tlb_holds_misses_on_each():
    source = r"""int main(void) {
        for (int i = 0; i < 1000; i++)
            __asm__ volatile(".rept 20\n jmp 1f\n .balign 4096\n 1:\n .endr");
    }"""
    small, large = (geometry(**FIRST, itlb_misses=Tlb(entries)) for entries in (16, 32))
    run = emulate([build(source, "x86_64")], cache="exact", geometries=(small, large))
    assert counted(run, small)["itlb_misses"]["count"] == pytest.approx(21 * 1000, abs=200)
    assert counted(run, large)["itlb_misses"]["count"] < 200
