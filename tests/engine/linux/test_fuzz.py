"""Whatever a program's headers or system calls hold, the emulator itself does not fail."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import FREESTANDING, ISAS, build

HERE = Path(__file__).parent
TINY = "int data[2000] = {1}, zeroes[2000]; void _start(void) { __builtin_trap(); }"
#: For a longer search, or another one.
SCALE, SEED = int(os.environ.get("FUZZ_SCALE", 1)), os.environ.get("FUZZ_SEED", 0)


def fuzz(subject, isa, program, folder, examples):
    command = [sys.executable, HERE / "fuzz.py", subject, isa, program, folder, examples * SCALE]
    result = subprocess.run([*map(str, command), str(SEED)], cwd=folder, capture_output=True)
    assert result.returncode == 0, result.stderr.decode(errors="replace")[:3000]
    return [line.split() for line in result.stdout.decode().splitlines()]


@pytest.mark.parametrize("isa", ISAS)
def test_system_call_arguments(isa, tmp_path):
    runs = fuzz("calls", isa, build(HERE / "subjects/random_calls.c", isa), tmp_path, 4)
    assert max(int(calls) for _, calls in runs) > 200


@pytest.mark.parametrize(("isa", "kind"), [("arm", "-static"), ("aarch64", "-static-pie")])
def test_elf_headers(isa, kind, tmp_path):
    flags = FREESTANDING if kind == "-static" else ["-nostdlib", "-fPIE", kind]
    runs = fuzz("elf", isa, build(TINY, isa, flags), tmp_path, 60)
    assert 10 * SCALE < len(runs) < 60 * SCALE, "some programs should run, and some be refused"
