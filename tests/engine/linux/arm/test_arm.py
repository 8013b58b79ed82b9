"""What Linux does for programs on AArch64 and 32-bit Arm alone."""

import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import build
from support.alone import emulate
from support.call_tree import rows
from support.needs import recent_qemu

from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.geometry import Cache
from blockwatt.engine import layouts, protocol
from blockwatt.engine.cpu.isas.arm_identity import cache_type, id_registers, midr
from blockwatt.engine.options import Core, GuestOptions

HERE = Path(__file__).parent
FLAGS = ["-O1", "-static"]
GUESTS = [
    ("tags", "aarch64", []),
    ("a64_faults", "aarch64", []),
    ("a32_faults", "arm", ["-marm"]),
    ("a32_faults", "arm", ["-mthumb"]),
]


def under_qemu(isa, argv, cpu):
    command = [recent_qemu(isa), "-cpu", cpu, *argv]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def as_device(name, isa):
    return {"features": load_device(name, isa).features_for(isa)}


@pytest.mark.parametrize(("name", "isa", "flags"), GUESTS)
def test_guest_passes_and_so_does_qemu_where_it_follows_linux(name, isa, flags):
    program = build(HERE / f"{name}.c", isa, [*FLAGS, *flags])
    run = emulate([program], **as_device("cortex-a53", isa))
    assert (run.stdout.decode(), run.status) == ("ok\n", 0), run.explain()
    cpu = "cortex-a53" if isa == "aarch64" else "cortex-a15"
    assert under_qemu(isa, [program, "in part"], cpu) == "ok\n"


def test_a_core_without_the_generic_timer_cannot_read_it():
    run = emulate([build(HERE / "a32_faults.c", "arm", [*FLAGS, "-marm"])])
    assert run.stdout == b"ok\n"
    assert "`mrrceq p15, #1," in run.notes[0]


def values_in(text):
    return {name: int(value, 16) for name, value in re.findall(r"^(\w+) (\w+)$", text, re.M)}


def test_a_cortex_a53_has_the_identity_that_qemu_gives_one():
    program = build(HERE / "identity.c", "aarch64")
    text = emulate([program], **as_device("cortex-a53", "aarch64")).stdout.decode()
    assert values_in(text) == values_in(under_qemu("aarch64", [program], "cortex-a53"))
    assert len(values_in(text)) == 13
    assert re.search(r"Features\s*: fp asimd aes pmull sha1 sha2 crc32 cpuid\n", text)
    assert re.search(r"CPU part\s*: 0xd03\n", text)


def test_later_features_have_the_fields_that_qemu_gives_a_cortex_a55():
    theirs = values_in(under_qemu("aarch64", [build(HERE / "identity.c", "aarch64")], "cortex-a55"))
    later = {"fphp", "asimdhp", "asimdrdm", "asimddp", "dcpop", "lrcpc"}
    ours = id_registers(as_device("cortex-a55", "aarch64")["features"] | later)
    names = ("id_aa64pfr0_el1", "id_aa64isar0_el1", "id_aa64isar1_el1")
    assert [ours[4, 0], ours[6, 0], ours[6, 1]] == [theirs[name] for name in names]
    a55 = GuestOptions((), features=as_device("cortex-a55", "aarch64")["features"])
    assert midr(a55, 0, "aarch64") >> 4 & 0xFFF == theirs["midr_el1"] >> 4 & 0xFFF


def test_ctr_has_the_devices_lines():
    lines = {(1, "Data"): 32, (1, "Instruction"): 16, (2, "Unified"): 128}
    caches = tuple(Cache(*place, 65536, 4, line, True) for place, line in lines.items())
    # Write-back granule 2**5 words, data lines 2**3, instruction lines 2**2.
    assert cache_type(GuestOptions((), cores=(Core(range(1), caches=caches),))) == 0x85538002


def test_caches_and_the_heap_see_one_address_under_every_tag():
    program = build(HERE / "tagged_heap.c", "aarch64", FLAGS)
    watched = {"cache": "exact", "calls": True, "heap": True}
    geometries = (load_device("cortex-a53").geometry,)
    plain, tagged = (emulate([program, n], geometries=geometries, **watched) for n in (0, 1))
    assert (plain.status, tagged.status) == (0, 0)
    events = [rows(run, protocol.Simulated, "events", layouts.EVENT_ROW) for run in (plain, tagged)]
    assert events[0] == events[1] != []
    assert sum(row[5] for row in rows(tagged, protocol.Heap, "frees", layouts.FREE_ROW)) >= 10**6


@pytest.mark.parametrize(
    ("isa", "code", "named"),
    [
        ("aarch64", ".inst 0xd53b2400", "mrs x0, rndr"),
        ("aarch64", ".inst 0x04bf5020", "rdvl x0, #1"),
        ("aarch64", ".inst 0xdac10020", "pacia x0, x1"),
        ("arm", ".inst.w 0xee300900", "vadd.f16 s0, s0, s0"),
    ],
)
def test_what_no_device_has_is_refused_by_name(isa, code, named):
    run = emulate([build(f'int main(void) {{ asm("{code}"); }}', isa)])
    assert run.status == 128 + signal.SIGILL
    assert f"`{named}`" in run.explain().lower()
