"""The C probes under AddressSanitizer and UndefinedBehaviorSanitizer."""

import subprocess

import pytest
from support import ISAS, REPOSITORY, build, busybox_root, debian_root, tool
from support.alone import emulate
from support.probes import REBUILT, sources, use_probes

from blockwatt.costs.devices.catalog import default_device
from blockwatt.costs.devices.simulated import geometries
from blockwatt.engine.options import SpanRule

GUESTS = REPOSITORY / "tests/engine/counting/calls/guests"
FLAGS = (
    "-O1",
    "-g",
    "-Wall",
    "-Werror",
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
)


@pytest.mark.parametrize("isa", ISAS)
def test_the_probes_run_clean(isa, tmp_path, monkeypatch):
    mechanisms = build(GUESTS / "mechanisms.cc", isa, ["-O2", "-no-pie", "-pthread", "-Wl,-z,lazy"])
    heap = build(GUESTS / "heap.cc", isa, ["-O2", "-no-pie", "-w"])
    use_probes(monkeypatch, tmp_path, sources(), FLAGS)
    runtime = subprocess.check_output([tool("gcc"), "-print-file-name=libasan.so"], text=True)
    monkeypatch.setenv("LD_PRELOAD", runtime.strip())
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    everything = {
        "calls": True,
        "heap": True,
        "cache": "sampled",
        "geometries": geometries(isa, default_device(isa)),
        "spans": (SpanRule("s", "dive"),),
    }
    # The pipeline is long enough to be sampled.
    pipeline = [busybox_root(isa) / "bin/busybox", "sh", "-c", "seq 12000 | sort -r | gzip | wc"]
    guests = [([mechanisms], None), ([heap], None), (pipeline, busybox_root(isa))]
    if isa == ISAS[0]:
        script = REPOSITORY / "tests/engine/counting/python/guests/calls.py"
        guests.append((["/usr/bin/python3.11", "-I", "-S", "-B", script], debian_root(isa)))
    for argv, sysroot in guests:
        run = emulate(argv, sysroot=sysroot, **everything)
        assert (run.status, run.stderr) == (0, REBUILT)
