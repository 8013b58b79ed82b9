"""A dynamic program whose library has a constructor, against the loader's own cost."""

import pytest
from support import build, debian_root, record

import blockwatt

LIBRARY = """
static volatile unsigned table[256];
__attribute__((constructor)) void build_table(void)
{
    for (int i = 0; i < 200000; i++)
        table[i % 256] += i;
}
"""
PROGRAM = """
#include <dlfcn.h>
int main(int count, char **words) { return !dlopen("libcrypto.so.3", RTLD_NOW); }
"""


@pytest.mark.parametrize("isa", ["aarch64", "i386"])
def test_the_loader_and_a_librarys_constructor(isa, tmp_path):
    library = build(LIBRARY, isa, ["-O1", "-shared", "-fPIC"], name="libtable.so.c")
    made = record(
        tmp_path / "run.duckdb",
        [build(PROGRAM, isa, ["-O1"])],
        sysroot=debian_root(isa),
        env={"LD_PRELOAD": library},
    )
    assert made.status == 0, made.stderr
    with blockwatt.open(made.path) as run:
        rows = run.findings(thresholds={"start-up.share": "2%"}).rows
        cycles = {row["name"]: row["cycles"] for row in run.report("function").rows}
        for call in run.report("call").rows:
            # On i386, the C library makes its calls through a stub in the loader.
            if call["image"] == "[kernel]" and call["name"] != "[kernel] exit_group":
                cycles[call["caller"]] += call["cycles"]

    found = {row["function"]: row["cycles"] for row in rows if row["rule"] == "start-up"}
    (loader,) = (name for name in cycles if name.startswith("<ld-"))
    assert found == pytest.approx({name: cycles[name] for name in (loader, "build_table")}, 0.05)
    assert [row["rule"] for row in rows if row["function"] == loader] == ["start-up"]
