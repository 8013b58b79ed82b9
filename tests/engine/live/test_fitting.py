"""A program that needs more than the default device starts on one that has it."""

import pytest
from support import build, record, tool
from support.compile import run_tool

from blockwatt.engine.symbols.isas import needed_features

HELLO = 'int puts(const char *); int main(void) { puts("hello"); }'
V2 = ("-march=x86-64-v2", "-Wl,-z,x86-64-v2")


def device_of(run):
    return run.sql("SELECT device FROM run")[0]["device"]


@pytest.mark.parametrize(
    ("isa", "flags", "device"),
    [
        ("x86_64", V2, "atom-silvermont"),
        ("arm", ("-static", "-mcpu=cortex-a7", "-mfpu=neon-vfpv4"), "cortex-a7"),
        ("arm", ("-static", "-march=armv8-a+simd"), "cortex-a53"),
    ],
)
def test_it_starts_on_a_device_that_has_enough(path, isa, flags, device):
    run = record(path, [build(HELLO, isa, flags)])
    assert (run.status, run.stdout, device_of(run)) == (0, b"hello\n", device)
    assert f"so it runs on {device}".encode() in run.stderr


@pytest.mark.parametrize("isa", ["x86_64", "i386", "arm", "aarch64", "mipsel"])
def test_an_ordinary_program_needs_nothing(isa):
    assert not needed_features(str(build(HELLO, isa)), isa)


def test_a_named_device_is_kept_and_a_note_names_a_better_one(path):
    run = record(path, [build(HELLO, "x86_64", V2)], "--device", "atom-bonnell")
    assert (run.status, device_of(run)) == (127, "atom-bonnell")
    assert run.stderr.count(b"record with --device atom-silvermont") == 1


def test_a_later_program_gets_a_note(path):
    run = record(path, ["env", build(HELLO, "x86_64", V2)])
    assert run.status == 127
    assert b"record with --device atom-silvermont" in run.stderr


def test_a_library_gets_a_note(path):
    library = build("int unused;", "x86_64", ("-shared", *V2))
    run = record(path, [build(HELLO, "x86_64", ("-Wl,--no-as-needed", str(library)))])
    assert run.status == 127
    assert b"record with --device atom-silvermont" in run.stderr


def test_what_no_device_has_gets_a_note(path):
    run = record(path, [build(HELLO, "x86_64", ("-Wl,-z,x86-64-v3",))])
    assert b"avx2" in run.stderr
    assert b"build it for an older core" in run.stderr


def test_go_says_its_level(tmp_path):
    """The section is added by hand, since building Go's runtime anew takes long."""
    info, program = tmp_path / "info", tmp_path / "program"
    info.write_bytes(b"\xff Go buildinf:\nbuild\tGOOS=linux\nbuild\tGOAMD64=v2\n")
    source = build(HELLO, "x86_64")
    run_tool([tool("objcopy"), f"--add-section=.go.buildinfo={info}", source, program])
    assert "sse4_2" in needed_features(str(program), "x86_64")
