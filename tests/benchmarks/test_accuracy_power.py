"""The bundled power figures against the meters, on the readings that need no download."""

import subprocess
import sys

from support import REPOSITORY, TOOLS, tool


def rows(text):
    cells = (line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| "))
    return {tuple(row[:6]): row[6] for row in cells if row[-1].endswith("%")}


def test_idle_and_streaming_come_out_as_published(tmp_path):
    tool(TOOLS["arm"].gcc)
    command = [sys.executable, REPOSITORY / "benchmarks/accuracy", "power", "--sample", "1"]
    found = rows(subprocess.check_output([*command, "--work", tmp_path], text=True))
    published = rows((REPOSITORY / "docs/accuracy-power.md").read_text())
    assert {workload for _, _, workload, *_ in found} >= {"idle", "bw_mem_rd", "bw_mem_wr"}
    assert found == {key: published[key] for key in found}
