from pathlib import Path

import pytest
from support import build, debian_root, record

import blockwatt


@pytest.mark.parametrize(("isa", "static"), [("arm", True), ("mipsel", False)])
def test_only_calls_that_a_buffer_would_join(isa, static, tmp_path):
    program = build(
        Path(__file__).parent / "guests/patterns.c", isa, ["-O1", "-w", *["-static"] * static]
    )
    made = record(tmp_path / "run.duckdb", [program], sysroot=None if static else debian_root(isa))
    with blockwatt.open(made.path) as run:
        rows = run.findings(thresholds={"share": 0, "cycles": 0}).rows

    found = {
        r["function"]: r["evidence"].partition(",")[0] for r in rows if r["rule"] == "small-io"
    }
    assert found == {
        "flushes_lines": "1.50 k writes of about 7 B",
        "reads_bytes": "1.50 k reads of about 1 B",
        "reads_on": "1.50 k reads of about 2 B",
        "syncs": "60 syncs",
    }
