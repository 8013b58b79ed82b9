"""lmbench's operations cost what the docs publish, on one chip that a seed draws."""

import re
import subprocess
import sys

import pytest
from support import REPOSITORY, TOOLS, tool
from support.needs import routine_sources


def errors(table):
    """In percent, by operation and chip."""
    lines = [line[2:-2].split(" | ") for line in table.splitlines() if line.startswith("| ")]
    return {
        (line[0], chip): int(re.search(r"\((.*)%\)", cell)[1])
        for line in lines[2:]
        for chip, cell in zip(lines[0][2:], line[2:], strict=True)
        if cell
    }


def test_a_chips_rows_come_out_as_published(tmp_path):
    for isa in ("arm", "aarch64"):
        tool(TOOLS[isa].gcc)
    routine_sources()
    command = [sys.executable, REPOSITORY / "benchmarks/accuracy", "kernel", "--sample", "1"]
    found = errors(subprocess.check_output([*command, "--work", tmp_path], text=True))

    page = (REPOSITORY / "docs/accuracy-kernel.md").read_text()
    published = errors(page.partition("<!-- lmbench -->")[2].partition("<!-- end -->")[0])
    assert len(found) == 6
    # The benchmark's own instructions are a small part, and their price moves with the cores'.
    assert found == {key: pytest.approx(published[key], abs=5) for key in found}
