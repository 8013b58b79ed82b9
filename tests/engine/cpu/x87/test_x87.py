"""The x87 in whole programs, beside the host's own. The sweep has each instruction."""

import subprocess
import zlib
from pathlib import Path

import pytest
from support import build, qemu
from support.alone import emulate
from support.probes import PROBE, sources
from support.simulated import by_block

from blockwatt.costs.devices.catalog import load_device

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


@by_isa
def test_the_caches_see_operands_of_every_size(isa):
    """Each instruction has a block and a megabyte of its own, and misses once a line."""
    loads = ["flds", "fldl", "fldt", "fbld", "filds", "fildll", "fldz; faddl", "fldz; fcoms"]
    stores = ["fstps", "fstpl", "fstpt", "fbstp", "fistps", "fisttpll", "fnstcw"]
    codes = [f"{load} %0" for load in loads] + [f"fldz; {store} %0" for store in stores]
    loops = "".join(
        f'for (int i = 0; i < LINES; i++) asm volatile("{code}; emms" : "+m"(data[{n}][i]));'
        for n, code in enumerate(codes)
    )
    source = f"""enum {{ LINES = 16384 }};
        static char data[{len(codes)}][LINES][64] __attribute__((aligned(64)));
        int main(void) {{ {loops} }}"""
    geometry = load_device("atom-silvermont").geometry
    run = emulate([build(source, isa)], cache="exact", geometries=(geometry,))
    found = by_block(run)
    data_cache = list(geometry).index("l1d_misses")
    written = [row[4] for row in found if row[2] == data_cache and row[3] > 16000]
    assert [count > 16000 for count in written].count(False) == len(loads)
    assert len(written) == len(codes)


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
