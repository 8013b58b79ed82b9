"""Whether misses overlap, in the code that a compiler makes for each ISA."""

import pytest
from support.compile import build
from support.isas import ISAS

import blockwatt

STEPS = 4000
SOURCE = (
    f"#define STEPS {STEPS}\n"
    + r"""
#define NODES 8192
#define APART __attribute__((noipa))
#define EACH for (int i = 0; i < STEPS; i++)

struct __attribute__((aligned(64))) node { struct node *next; unsigned index; };
struct node nodes[NODES], *cursor;
volatile long sink;

APART void list(struct node *at) { long sum = 0; EACH sum += at->index, at = at->next; sink = sum; }
APART void indices(unsigned at) { EACH at = nodes[at].index % NODES; sink = at; }
APART __attribute__((optimize("O0"))) void unoptimised(struct node *at) { EACH at = at->next; }
APART struct node *called(struct node *at) { return at->next; }
APART void global(void) { cursor = cursor->next; }

APART void independent(unsigned at)
{
    long sum = 0;
    EACH at = (at * 1229 + 1) % NODES, sum += nodes[at].index;
    sink = sum;
}

int main(void)
{
    for (unsigned i = 0; i < NODES; i++)
        nodes[i].index = (i * 1229 + 1) % NODES, nodes[i].next = &nodes[nodes[i].index];
    struct node *at = cursor = nodes;
    list(at), indices(0), unoptimised(at), independent(0);
    EACH at = called(at);
    EACH global();
    return 0;
}
"""
)
#: Every step misses the only cache, and nothing but that takes time to speak of.
CORE = {
    "l2.size": 0,
    "pipeline.window": 128,
    "penalties.overlap": 4,
    "penalties.memory_ns": 100_000,
    "penalties.prefetched_share": 0,
    "penalties.strided_share": 0,
}


@pytest.mark.parametrize("isa", ISAS)
def test_chases_are_serial_and_independent_misses_are_not(isa, tmp_path):
    with blockwatt.record([build(SOURCE, isa)], tmp_path / "run.duckdb", calls=False) as run:
        rows = run.report("function", settings=CORE).rows
    expected = dict.fromkeys(("list", "indices", "unoptimised", "called", "global"), 1)
    expected["independent"] = 1 / 4
    latencies = {row["name"]: row["seconds"] / STEPS / 100e-6 for row in rows}
    assert {name: latencies[name] for name in expected} == pytest.approx(expected, rel=0.05)
