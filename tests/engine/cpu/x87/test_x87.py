"""The x87 in whole programs, beside the host's own. The sweep has each instruction."""

import subprocess
import zlib
from pathlib import Path

import pytest
from support import build, qemu
from support.alone import emulate
from support.probes import PROBE, sources

HERE = Path(__file__).parent
FLAGS = ("-O1", "-static", "-fno-pie", "-frounding-math", "-lm")
by_isa = pytest.mark.parametrize("isa", ["i386", "x86_64"])


def natively(*argv):
    return subprocess.run(argv, capture_output=True, check=True).stdout.decode()


def as_guest(program):
    run = emulate([program])
    assert run.status == 0, run.explain()
    return run.stdout.decode()


@by_isa
def test_libm_gives_the_hosts_values_and_flags(isa):
    program = build(HERE / "answers.c", isa, FLAGS)
    assert as_guest(program).splitlines() == natively(program).splitlines()


@by_isa
def test_handlers_threads_and_children_have_the_state_that_linux_gives_them(isa):
    program = build(HERE / "contexts.c", isa, FLAGS)
    assert as_guest(program) == natively(program) == "ok\n"


def results(text):
    """Each call, its flags, and a number that grows by one with the result's last place."""
    for line in text.splitlines():
        call, head, significand, flags = line.split()
        negative, exponent = divmod(int(head, 16), 2**15)
        yield call, flags, (negative << 100) + (max(exponent - 1, 0) << 63) + int(significand, 16)


def test_transcendental_functions_on_an_aarch64_host_are_within_one_place_of_the_chips():
    # The digest rebuilds it after a change to the probes.
    digest = zlib.crc32("".join(text for name, text in sources().items() if "x87" in name).encode())
    flags = (*FLAGS, f"-I{PROBE}/mend/x87", f"-DDIGEST={digest}")
    x86, arm = (build(HERE / "functions.c", isa, flags) for isa in ("x86_64", "aarch64"))
    chip = list(results(natively(x86, "500")))
    calculated = results(qemu("aarch64", [arm, "500"]).stdout.decode())
    assert len(chip) == 4000
    for (call, flags, expected), (*theirs, got) in zip(chip, calculated, strict=True):
        assert theirs == [call, flags]
        assert abs(got - expected) <= 1, call
