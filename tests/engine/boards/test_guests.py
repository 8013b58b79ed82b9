"""What a guest sees of a board. Expected values are from sbc-bench's logs of the real ones."""

import hashlib
import re
import subprocess
from pathlib import Path

import pytest
from support import build, debian_root, record
from support.needs import recent_qemu

import blockwatt

SOURCE = Path(__file__).with_name("cores.c")
CPU = "/sys/devices/system/cpu"
#: As an RK3588 has them, but for its two pairs of big cores being one cluster here.
FILES = {
    "cpu0/cpu_capacity": "397",
    "cpu7/cpu_capacity": "1024",
    "cpu1/cache/index2/size": "128K",
    "cpu1/cache/index2/shared_cpu_list": "1",
    "cpu5/cache/index0/size": "64K",
    "cpu5/cache/index3/size": "3072K",
    "cpu5/cache/index3/shared_cpu_list": "0-7",
    "cpu5/topology/cluster_id": "1",
    "cpu5/topology/cluster_cpus_list": "4-7",
    "cpu2/cpufreq/cpuinfo_min_freq": "408000",
    "cpu2/cpufreq/cpuinfo_max_freq": "1800000",
    "cpu6/cpufreq/cpuinfo_max_freq": "2400000",
    "cpufreq/policy4/related_cpus": "4 5 6 7",
    "cpu4/regs/identification/midr_el1": "0x00000000414fd0b0",
}
A55, A76 = "412fd050", "414fd0b0"


def lines_of(output):
    pairs = (line.partition("=") for line in output.decode().splitlines())
    return {name.removeprefix(f"{CPU}/"): value.strip() for name, _, value in pairs}


def seen(path, isa, *options, files=()):
    argv = [build(SOURCE, isa), "/proc/cpuinfo", *(f"{CPU}/{name}" for name in files)]
    run = record(path, argv, *options)
    assert run.status == 0, run.stderr
    return lines_of(run.stdout)


@pytest.fixture(scope="module")
def rk3588(tmp_path_factory):
    path = tmp_path_factory.mktemp("rk3588") / "run.duckdb"
    return path, seen(path, "aarch64", "--device", "rk3588", files=FILES)


def test_a_guest_sees_each_clusters_cores_caches_and_clocks(rk3588):
    _, found = rk3588
    assert {name: found[name] for name in FILES} == FILES
    assert found["identities"].split() == [f"{n}:{A55 if n < 4 else A76}" for n in range(8)]
    assert re.findall(r"part\t: (\w+)", found["/proc/cpuinfo"]) == ["0xd05"] * 4 + ["0xd0b"] * 4
    flags = "fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc"
    assert found["/proc/cpuinfo"].count(f"Features\t: {flags} dcpop asimddp CPU") == 8
    assert (found["online"], found["results"]) == ("8", "36 4200")


def test_its_hwcap_is_the_one_that_qemu_gives_a_cortex_a76(rk3588):
    command = [recent_qemu("aarch64"), "-cpu", "cortex-a76", build(SOURCE, "aarch64")]
    theirs = int(lines_of(subprocess.run(command, capture_output=True).stdout)["hwcap"], 16)
    # qemu-user has no event stream, and the RK3588 shows no SSBS.
    assert int(rk3588[1]["hwcap"], 16) == theirs & ~(1 << 28) | 1 << 2


def test_the_frequency_changes_nothing_that_a_guest_sees_or_executes(rk3588, tmp_path):
    options = ("--device", "rk3588", "--frequency", "big=408MHz")
    assert seen(tmp_path / "run.duckdb", "aarch64", *options, files=FILES) == rk3588[1]
    with blockwatt.open(rk3588[0]) as usual, blockwatt.open(tmp_path / "run.duckdb") as slow:
        repriced, totals = usual.report(frequency="big=408MHz").totals, slow.report().totals
    assert totals["instructions"] == repriced["instructions"]
    for key in ("cycles", "seconds", "joules", "elapsed_seconds", "elapsed_joules"):
        assert totals[key] == pytest.approx(repriced[key], rel=1e-9, abs=0), key
    assert totals["clocks"] == "1.8 GHz + 408 MHz"


def test_cores_confine_a_guest_and_its_prices(rk3588, tmp_path):
    found = seen(tmp_path / "run.duckdb", "aarch64", "--device", "rk3588", "--cores", "1,big")
    assert [item[0] for item in found["identities"].split()] == list("14567")
    assert found["online"] == "8"
    with blockwatt.open(rk3588[0]) as run:
        big, little = (run.report(cores=cores).totals for cores in ("big", range(4)))
    assert little["clocks"] == "1.8 GHz on cores 0-3"
    assert little["seconds"] == pytest.approx(little["cycles"] / 1.8e9)
    assert big["seconds"] == pytest.approx(big["cycles"] / 2.4e9)


def test_a_32_bit_guest_sees_a_raspberry_pi_4(tmp_path):
    files = ["cpu3/cache/index2/shared_cpu_list"]
    found = seen(tmp_path / "run.duckdb", "arm", "--device", "raspberry-pi-4", files=files)
    flags = (
        "half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32 lpae evtstrm crc32"
    )
    core = f"{flags} CPU implementer\t: 0x41 CPU architecture\t: 7 CPU variant\t: 0x0"
    assert found["/proc/cpuinfo"].count(f"{core} CPU part\t: 0xd08 CPU revision\t: 3") == 4
    assert (found["hwcap"], found["hwcap2"], found[files[0]]) == ("3fb0d6", "10", "0-3")


def test_cpuid_describes_a_users_board(tmp_path):
    (board := tmp_path / "board.toml").write_text(
        '[l3]\nsize = "4M"\n[clusters.a]\ncore = "atom-goldmont"\ncount = 2\nl2.size = "1M"\n'
        '[clusters.b]\ncore = "atom-goldmont"\ncount = 2\nl2.size = "1M"\n'
    )
    found = seen(tmp_path / "run.duckdb", "x86_64", "--device", board)
    assert found["identities"] == "0:506c9 1:1000506c9 2:2000506c9 3:3000506c9"
    assert (found["sha"], found["l2_sharers"], found["sizes"]) == ("1", "2", "1048576 4194304")
    assert found["/proc/cpuinfo"].count(" sha_ni") == found["/proc/cpuinfo"].count("l\t: 92") == 4


def test_openssl_takes_the_code_that_the_board_has_and_a_note_says_when_it_did_not(tmp_path):
    root, data = debian_root("aarch64"), bytes(range(256)) * 1024
    argv, notes = [root / "usr/bin/openssl", "dgst", "-sha256"], {}
    for name, other in ("raspberry-pi-4", "raspberry-pi-5"), ("raspberry-pi-5", "raspberry-pi-4"):
        run = record(tmp_path / name, argv, "--device", name, sysroot=root, stdin=data)
        assert hashlib.sha256(data).hexdigest() in run.stdout.decode()
        with blockwatt.open(run.path) as opened:
            forms = {row["name"]: row["instructions"] for row in opened.report("instruction").rows}
            assert not any("Record with" in note for note in opened.report().notes)
            notes[other] = " ".join(opened.report(device=other).notes)
        # Sixteen for each block of 64 bytes, and the padding is one more block.
        expected = 16 * (len(data) // 64 + 1) if name == "raspberry-pi-5" else 0
        assert forms.get("sha256h vector (AArch64)", 0) == expected
    assert "These are not raspberry-pi-4's figures" in notes["raspberry-pi-4"]
    assert re.search(r"it lacks [\w, ]*sha2", notes["raspberry-pi-4"])
    assert "raspberry-pi-5 may be much faster than this" in notes["raspberry-pi-5"]
    assert all(f"Record with --device {name}" in text for name, text in notes.items())
