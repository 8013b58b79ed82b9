from pathlib import Path

import pytest
from support import build, qemu
from support.alone import emulate


@pytest.mark.parametrize("isa", ["arm", "aarch64"])
def test_the_short_cuts_give_the_results_and_flags_of_qemu_user(isa):
    flags = ["-O1", "-static", "-frounding-math", "-lm"]
    program = build(Path(__file__).parent / "guests/floats.c", isa, flags)
    expected = qemu(isa, [program])
    assert len(expected.stdout.split()) == 3
    assert emulate([program]).stdout == expected.stdout
