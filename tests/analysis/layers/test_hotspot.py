"""Layers and collections of a real HotSpot, beside what it says of itself."""

import re

import pytest
from support import debian_root, record
from support.sweep import mostly_swept

from blockwatt.analysis.layers.split import Layers
from blockwatt.analysis.reports.layers import LAYERS, functions_in
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.sample_runs import STUDIES


@pytest.mark.parametrize(
    ("isa", "collector"), mostly_swept([("arm", "Serial"), ("aarch64", "G1")], ("aarch64", "G1"))
)
def test_layers_and_collections_agree_with_its_names_and_its_log(tmp_path, isa, collector):
    root = debian_root(isa)
    argv = [root / "usr/bin/java", f"-XX:+Use{collector}GC", "-Xmx8m", "-Xlog:gc,safepoint"]
    argv += ["-XX:-UsePerfData"]
    argv += [f"-Dnative={STUDIES}/native/debian-{isa}", "-cp", STUDIES / "workloads.jar"]
    argv += ["Main", "link", 8000, 1500, 300, 1, 1]
    run = record(tmp_path / "run.duckdb", argv, "--cache", "off", sysroot=root)
    assert run.status == 0, run.stderr
    # Tracing is on from the start, and off once the work is done.
    log = run.stdout.decode().partition("created 8000")[0]

    with Viewer(run.path) as viewer:
        spans = {row["name"]: row for row in viewer.report("span").rows}
        assert spans["collection"]["count"] == len(set(re.findall(r"GC\((\d+)\)", log))) > 5
        assert spans["pause"]["count"] == log.count('Safepoint "')
        assert re.search("Pause Full|Concurrent Mark", log)

        found = {row.name: row.cost.instructions for row in viewer.answer(LAYERS).rows}
        assert sum(found.values()) == viewer.report("process").totals["instructions"]
        assert "int Workload.random()" in [
            row.name for row in functions_in(viewer.question(), "compiled code")
        ]
        threads = viewer.report("thread", Scope(images=("libjvm.so",))).rows
        compilers = sum(r["instructions"] for r in threads if re.match("C[12] |Sweeper", r["name"]))
        assert found["JIT compiler"] == compilers > 0
        if collector == "Serial":
            inside = spans["collection"]["instructions"]
            assert found["garbage collector"] == pytest.approx(inside, rel=0.25)

        # Without names, the interpreter is found by its instructions.
        code = viewer.facts.code
        code.symbols[:] = ["<[anon]>" if s == "Interpreter" else s for s in code.symbols]
        blind = Layers(viewer.source, viewer.facts).split(*viewer.priced())
        guessed = blind.block_costs("interpreter").total().instructions
        assert guessed == pytest.approx(found["interpreter"], rel=0.01)
