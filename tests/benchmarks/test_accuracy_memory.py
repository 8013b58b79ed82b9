"""Copy, fill and latency come out on real chips as the docs say."""

import re
import subprocess
import sys

import pytest
from support import REPOSITORY, TOOLS, tool

_CELL = re.compile(r"\(?([\d.,]+) \**([+-]\d+)%")


def by_chip(text):
    """Each measurement, and the model's figure over it."""
    rows = (line.split(" | ") for line in text.splitlines() if line.startswith("| `"))
    return {
        (core, chip): [(cell[1], 1 + int(cell[2]) / 100) for cell in map(_CELL.match, rest) if cell]
        for core, chip, *rest in rows
    }


def test_a_sample_of_chips_comes_out_as_published(tmp_path):
    tool(TOOLS["aarch64"].gcc)
    benchmark = [sys.executable, REPOSITORY / "benchmarks/accuracy", "memory"]
    found = by_chip(
        subprocess.check_output([*benchmark, "--sample=1", f"--work={tmp_path}"], text=True)
    )
    published = by_chip((REPOSITORY / "docs/accuracy-memory.md").read_text())
    assert len(found) == 3
    for chip, cells in found.items():
        assert len(cells) >= 8
        assert cells == [
            (measured, pytest.approx(ratio, 0.03)) for measured, ratio in published[chip]
        ]
