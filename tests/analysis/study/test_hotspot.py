"""The quick sample studies, on Debian's HotSpot for ARM."""

import hashlib
import re
import zipfile
from pathlib import Path

import pytest
from support import blockwatt_json, debian_root, qemu
from support.qemu_user import split_report

import blockwatt
from blockwatt.sample_runs import STUDIES

pytestmark = pytest.mark.timeout(900)


def quick(name, folder, *flags):
    """Its rows for Cortex-A9. It would fail if the variants printed different results."""
    flags = ["--quick", "--var", f"root={debian_root('arm')}", "-o", folder, *flags]
    rows = blockwatt_json("study", name, *flags)["rows"]
    return {(r["workload"], r["variant"]): r for r in rows if r["device"] == "cortex-a9"}


def layers(row):
    with blockwatt.open(Path(row["cell"], "run.duckdb")) as run:
        return {
            r["name"]: r["instructions"] / row["instructions"] for r in run.report("layer").rows
        }


def test_interpreter_against_jit_and_the_fft_against_the_oracle(tmp_path):
    rows = quick("hotspot-jit", tmp_path / "all")

    assert len(rows) == 4
    assert rows["FFT", "interpreter"]["instructions_ratio"] > 1.1
    assert layers(rows["FFT", "interpreter"])["interpreter"] > 0.99
    assert {"JIT compiler", "compiled code"} <= layers(rows["FFT", "JIT"]).keys()
    assert layers(rows["SQLite", "interpreter"])["JNI libraries"] > 0.1

    only = ["--only", "workload=FFT", "--only", "variant=interpreter", "--var", "size=2"]
    (small,) = quick("hotspot-jit", tmp_path / "small", *only).values()
    root = debian_root("arm")
    java = [(root / "usr/bin/java").resolve(), "-Xint", "-XX:+UseSerialGC", "-Xmx64m"]
    java += ["-XX:-UsePerfData", f"-Dnative={STUDIES}/native/debian-arm"]
    java += ["-cp", STUDIES / "workloads.jar", "Main", "fft"]
    more, fewer = (
        split_report(qemu("arm", [*java, size], sysroot=root, plugin_options=[]).stderr)[0]
        for size in (25, 2)
    )
    ours = rows["FFT", "interpreter"]["instructions"] - small["instructions"]
    print(f"{ours:,} instructions, and {more - fewer:,} under qemu-user")
    assert ours == pytest.approx(more - fewer, rel=0.03)


@pytest.mark.sweep
def test_jni_wins_on_kernels_and_loses_on_tiny_calls(tmp_path):
    rows = quick("hotspot-jni", tmp_path)
    ratios = [rows[name, "Java"]["instructions_ratio"] for name in ("SOR", "tiny calls")]
    assert [ratio > 1 for ratio in ratios] == [True, False]


@pytest.mark.sweep
def test_serial_against_g1(tmp_path):
    rows = quick("hotspot-gc", tmp_path)
    assert [variant for _, variant in rows] == ["Serial", "G1"]
    for row in rows.values():
        # The log has those before the traced work too.
        logged = set(re.findall(r"GC\((\d+)\)", Path(row["cell"], "stdout.txt").read_text()))
        assert 3 < row["collections"] <= len(logged)
        assert 0 < row["collector_seconds"] < row["seconds"]
        # On several cores, a pause may reach past the window's edge.
        assert row["application_share"] == pytest.approx(
            1 - row["pause_seconds"] / row["elapsed_seconds"], abs=0.01
        )
        assert (row["created"], row["out_of_memory"]) == (10_000, 0)


def test_the_jar_is_built_from_these_sources():
    listed = zipfile.ZipFile(STUDIES / "workloads.jar").read("SOURCES").decode().splitlines()
    assert sorted(listed) == sorted(
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  src/{path.name}"
        for path in (STUDIES / "src").iterdir()
    )
