"""What guests learn of the machine, where no native run can say what is right."""

import tomllib
from pathlib import Path

import pytest
from support import REPOSITORY, build, native_busybox, record
from support.alone import emulate

CPU = "/sys/devices/system/cpu"


@pytest.mark.parametrize(("isa", "words"), [("aarch64", ["overflow"]), ("mipsel", [])])
def test_only_network_is_the_loopback(isa, words, tmp_path):
    run = emulate([build(Path(__file__).parent / "machine.c", isa), *words], cwd=tmp_path)
    assert run.stdout.decode().splitlines() == [
        "lo - - 0x10049",
        "lo 127.0.0.1 255.0.0.0 0x10049",
        "lo ::1 ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff 0x10049",
        "ok",
    ], run.explain()
    assert "SO_ZEROCOPY in setsockopt is not supported, and failed with ENOPROTOOPT" in run.notes


def test_caches_are_the_recording_devices(tmp_path):
    device = tomllib.loads((REPOSITORY / "costs/devices/cores/atom-silvermont.toml").read_text())
    names = ("size", "ways_of_associativity", "coherency_line_size", "shared_cpu_list")
    paths = [f"{CPU}/cpu1/cache/index{index}/{name}" for index in range(3) for name in names]
    options = ("--device", "atom-silvermont", "--cpus", "3", "--set", "l2.size=256K")
    run = record(tmp_path / "run.duckdb", [native_busybox(), "cat", *paths], *options)
    device["l2"]["size"]["value"] = "256K"
    expected = []
    for level, sharers in (("l1d", "1"), ("l1i", "1"), ("l2", "0-2")):
        expected += [str(device[level][key]["value"]) for key in ("size", "ways", "line")]
        expected.append(sharers)
    assert run.stdout.decode().split() == expected


def test_every_file_can_be_read():
    script = "$0 find /proc/1/ /proc/self/ /proc/[a-z]* /sys -type f ! -name mem ! -name pagemap"
    script += " ! -path '/proc/self/*/*' | $0 grep -v ^/proc/self/ | $0 xargs $0 cat /proc/self/s*"
    run = emulate([native_busybox(), "sh", "-c", script, native_busybox()], cpus=40)
    assert (run.status, run.stderr, run.notes) == (0, b"", []), run.explain()
    assert b"\nff,ffffffff\n" in run.stdout
