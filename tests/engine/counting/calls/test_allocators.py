"""Allocators other than the C library's. The expected figures are read off guests/allocators.cc."""

import re
from collections import Counter
from pathlib import Path

import pytest
from support import ISAS, build, tool
from support.alone import emulate
from support.call_tree import CallTree, rows

from blockwatt.engine import layouts, protocol
from blockwatt.engine.counting.allocators import ALLOCATORS
from blockwatt.engine.cpu.stops import Argument

SOURCE = Path(__file__).parent / "guests/allocators.cc"
LIBRARIES = "/usr/lib/x86_64-linux-gnu"
#: The library, and the sizes that `none` asks for.
CASES = {
    "JEMALLOC": ("libjemalloc.so", [100, 200, 5000, 300]),
    "MIMALLOC": ("libmimalloc.so", [100, 5, 200, 300, 5000, 400]),
    "TCMALLOC": ("libtcmalloc_minimal.so.4", [100, 200, 300]),
}
#: What the headers call each argument.
NAMES = {
    Argument.POINTER: ("p", "ptr", "memptr"),
    Argument.SIZE: ("size", "newsize"),
    Argument.COUNT: ("count", "newcount", "num"),
    Argument.ARENA: ("heap",),
}


def check(program, sizes):
    run = emulate([program], calls=True, heap=True)
    assert (run.status, run.notes) == (0, []), run.explain()
    paths, made, left = CallTree(run, program).paths, Counter(), Counter()
    for _, context, _, _, count, size, _ in rows(
        run, protocol.Heap, "allocations", layouts.ALLOCATION_ROW
    ):
        made.update({(paths[context][-2], "count"): count, (paths[context][-2], "bytes"): size})
        left[paths[context][-2]] += size
    for _, context, _, _, _, size in rows(run, protocol.Heap, "frees", layouts.FREE_ROW):
        left[paths[context][-2]] -= size
    found = [(made[name, "count"], made[name, "bytes"], left[name]) for name in ("none", "one")]
    assert found == [(len(sizes), sum(sizes), 0), (2, 2010, 1010)]


@pytest.mark.parametrize("name", CASES)
def test_debians_allocators(name):
    library, sizes = CASES[name]
    flags = ["-O1", "-no-pie", "-std=c++17", f"-D{name}", tool(f"{LIBRARIES}/{library}")]
    check(build(SOURCE, "x86_64", flags), sizes)


@pytest.mark.parametrize("isa", ISAS)
def test_rusts_entry_points(isa):
    check(build(SOURCE, isa, ["-O1", "-no-pie"]), [100])


@pytest.mark.parametrize("header", ["/usr/include/mimalloc.h", "/usr/include/jemalloc/jemalloc.h"])
def test_arguments_are_where_the_headers_have_them(header):
    text = Path(tool(header)).read_text().partition("template<")[0]
    declared = re.findall(r"\b((?:mi|je)_\w+)\s*\(([^()]*\*?\s*\w+)\)[^;{}]*;", text)
    prototypes = {name: re.findall(r"(\w+)\s*(?:,|$)", each) for name, each in declared}
    known = {name: each for name, each in prototypes.items() if name in ALLOCATORS}
    assert len(known) >= 13
    for name, parameters in known.items():
        # What frees needs no size.
        for argument in [Argument.POINTER] if re.search("free|dallocx", name) else NAMES:
            places = [n for n, each in enumerate(parameters, 1) if each in NAMES[argument]]
            assert ALLOCATORS[name] >> argument & 7 == max(places, default=0), name
    missing = {name for name in prototypes.keys() - known if re.search("alloc|free", name)}
    asking = r"size$|[sn]allocx|mallctl|stats|message|deferred|reallocarr$|attr_"
    assert not {name for name in missing if not re.search(asking, name)}
