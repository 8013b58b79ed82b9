"""The seeded part of the sweep in benchmarks/instructions. See docs/instructions.md."""

import importlib
import platform
import subprocess
import sys

import pytest
from support import ISAS, REPOSITORY, TOOLS, tool
from support.needs import recent_qemu

from blockwatt.engine.cpu import _probe

SWEEP = REPOSITORY / "benchmarks/instructions"

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(SWEEP.parent)
    TARGETS = importlib.import_module("instructions.targets").all_targets()


@pytest.mark.parametrize("name", TARGETS)
def test_the_sample_computes_rightly_and_needs_each_mend(name):
    target = TARGETS[name]
    tool(TOOLS[target.isa].gcc)
    if target.cpu:
        recent_qemu(target.isa)
    elif platform.machine() != "x86_64":
        pytest.skip("the reference is an x86-64 host")
    # The sweep forks, which a worker with threads must not.
    command = [sys.executable, SWEEP, name, "--seeded"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-20_000:] + result.stderr


def test_every_isa_is_swept():
    assert {target.isa for target in TARGETS.values()} == set(ISAS)


def test_every_mend_names_its_forms():
    named = {
        mend
        for target in TARGETS.values()
        for family in target.families
        for mend, (target_name, _) in family.MENDS.items()
        if target_name == target.name and mend in _probe.mends(target.isa)
    }
    listed = {mend for t in TARGETS.values() for family in t.families for mend in family.MENDS}
    assert named == listed == {mend for isa in ISAS for mend in _probe.mends(isa)}
