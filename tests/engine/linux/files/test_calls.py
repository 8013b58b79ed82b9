"""Guests that check their own system calls: Linux passes them, and so must every ISA here."""

import platform
import subprocess
from pathlib import Path

import pytest
from support import ISAS, build
from support.alone import emulate

GUESTS = sorted((Path(__file__).parent / "guests").glob("*.c"))
by_guest = pytest.mark.parametrize("source", GUESTS, ids=lambda path: path.stem)


@by_guest
def test_linux_itself_passes(source, tmp_path):
    program = build(source, platform.machine())
    result = subprocess.run([program], cwd=tmp_path, input=b"", capture_output=True, check=False)
    assert (result.stdout.decode(), result.returncode) == ("ok\n", 0)


@by_guest
@pytest.mark.parametrize("isa", ISAS)
def test_guest_passes(source, isa, tmp_path):
    run = emulate([build(source, isa)], cwd=tmp_path)
    assert (run.stdout.decode(), run.status) == ("ok\n", 0), run.explain()
