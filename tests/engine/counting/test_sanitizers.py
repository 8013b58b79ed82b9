"""The C probes under AddressSanitizer and UndefinedBehaviorSanitizer."""

import subprocess
import sysconfig
from pathlib import Path

import pytest
import unicorn
from support import ISAS, REPOSITORY, build, busybox_root, tool
from support.alone import emulate
from support.compile import cached, run_tool

from blockwatt.costs.devices.catalog import default_device
from blockwatt.costs.devices.simulated import geometries
from blockwatt.engine.options import SpanRule

PROBE = REPOSITORY / "engine/cpu/probe"
GUESTS = REPOSITORY / "tests/engine/counting/calls/guests"
LOADER = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("blockwatt.engine.cpu._probe", {path!r})
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
print("sanitized", file=sys.stderr)
"""


def sanitized_probes():
    flags = ["-O1", "-g", "-shared", "-fPIC", "-fvisibility=hidden", "-Wall", "-Werror"]
    flags += ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    flags += [f"-I{sysconfig.get_path('include')}", f"-I{Path(unicorn.__file__).parent}/include"]
    return cached(
        "_probe.so",
        [flags, [path.read_text() for path in sorted(PROBE.iterdir())]],
        lambda output: run_tool([tool("gcc"), *flags, *PROBE.glob("*.c"), "-lm", "-o", output]),
    )


@pytest.mark.parametrize("isa", ISAS)
def test_the_probes_run_clean(isa, tmp_path, monkeypatch):
    mechanisms = build(GUESTS / "mechanisms.cc", isa, ["-O2", "-no-pie", "-pthread", "-Wl,-z,lazy"])
    heap = build(GUESTS / "heap.cc", isa, ["-O2", "-no-pie", "-w"])
    (tmp_path / "sitecustomize.py").write_text(LOADER.format(path=str(sanitized_probes())))
    runtime = subprocess.check_output([tool("gcc"), "-print-file-name=libasan.so"], text=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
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
    for argv, sysroot in (([mechanisms], None), ([heap], None), (pipeline, busybox_root(isa))):
        run = emulate(argv, sysroot=sysroot, **everything)
        assert (run.status, run.stderr) == (0, b"sanitized\n")
