"""SSE in whole programs. The sweep has each instruction alone."""

from pathlib import Path

import pytest
from support import build
from support.alone import emulate

#: From a native run.
FAULTS = """\
signal 8 code 3 trap 19 flags 95, gives inf 1 below 1 raised 04
signal 8 code 4 trap 19 flags 95, gives inf inf below 1 raised 28
signal 8 code 5 trap 19 flags 95, gives 0 1e-300 below 1 raised 30
signal 8 code 6 trap 19 flags 95, gives 0.333333 0.333333 below 1 raised 20
signal 8 code 7 trap 19 flags 95, gives -nan 1 below 1 raised 01
signal 8 code 5 trap 19 flags 95, gives 1 1 below 0 raised 02
signal 11 code 128 trap 13 flags 95, gives 5 5 below 1 raised 00
signal 11 code 2 trap 14 flags 95, stored 0, gives 1.00392 1.00392 below 1 raised 00
"""


@pytest.mark.parametrize("isa", ["i386", "x86_64"])
def test_an_instruction_runs_again_once_a_handler_has_removed_its_fault(isa):
    run = emulate([build(Path(__file__).with_name("faults.c"), isa, ["-O1", "-static", "-msse2"])])
    assert (run.status, run.stdout.decode()) == (0, FAULTS), run.explain()
