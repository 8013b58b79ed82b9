"""Code keeps the name that it had when it ran, whatever becomes of its file."""

import io
import shutil
import struct
import tarfile
import zipfile
from pathlib import Path

import pytest
from support import build, record

import blockwatt

GUESTS = Path(__file__).parent / "guests"
ISA = "x86_64"
SPACING = 1 << 17

#: Each function, the end of its image's name, and its calls.
EXPECTED = {
    "deleted": ("/unpacked.so", 1),
    **dict.fromkeys(["replaced", "replacing", "overwriting", "recreated"], ("/same.so", 1)),
    "in_memfd": ("/memfd:plugin", 1),
    "nameless": ("", 1),
    "build_one": ("/a.out", 2),
    "build_two": ("/a.out", 1),
    "by_fexecve": ("/memfd:program (deleted)", 1),
    "shared": ("/memfd:shared", 1),
    **dict.fromkeys(["patched", "patching"], ("/memfd:patched", 1)),
    "moved": ("/moved", 2),
    "evicted": ("/evicted", 1),
    "zipped_a": ("/app.apk!/lib/liba.so", 1),
    "zipped_b": ("/app.apk!/lib/libb.so", 1),
    "tarred": ("/all.tar!/lib/libt.so", 1),
    "bundled": ("/bundle!0x20000", 1),
}


def plugin(name):
    """Some have no build id, and some only a function's name to tell them from the next."""
    is_program = name.startswith(("build", "by_"))
    kind = ["-DPROGRAM"] if is_program else ["-shared", "-fPIC", "-nostdlib", f"-Wl,-e,{name}"]
    build_id = "none" if name in ("replaced", "replacing", "zipped_b", "build_two") else "sha1"
    flags = ["-O2", "-g", f"-DNAME={name}", f"-Wl,--build-id={build_id}", *kind]
    return build(GUESTS / "plugin.c", ISA, flags)


def write_archives(folder):
    with zipfile.ZipFile(folder / "app.apk", "w") as apk:
        apk.writestr("classes.dex", b"dex" * 100, zipfile.ZIP_DEFLATED)
        for place, letter in enumerate("ab", 1):
            member = zipfile.ZipInfo(f"lib/lib{letter}.so")
            member.extra = struct.pack("<HH", 0xD935, 4) + bytes(4)
            filler = f"filler-{letter}"
            headers = 60 + len(filler) + len(member.filename) + len(member.extra)
            apk.writestr(filler, bytes(place * SPACING - apk.fp.tell() - headers))
            apk.writestr(member, plugin(f"zipped_{letter}").read_bytes())
    with tarfile.open(folder / "all.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
        library = plugin("tarred").read_bytes()
        for name, data in [("filler", bytes(SPACING - 1024)), ("./lib/libt.so", library)]:
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    (folder / "bundle").write_bytes(bytes(SPACING) + plugin("bundled").read_bytes())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fates")
    for name, (image, _) in EXPECTED.items():
        if "!" not in image:
            shutil.copy(plugin(name), folder / name)
    write_archives(folder)
    spans = [f"--span={name}_tail" for name in EXPECTED]
    host = build(GUESTS / "fates.c", ISA, ["-O1"])
    recorded = record(folder / "run.duckdb", [host], "--cache=off", *spans, cwd=folder)
    assert recorded.status == 0, recorded.stderr
    with blockwatt.open(recorded.path) as opened:
        yield opened


def test_each_function_has_its_own_name_image_and_tail_calls(run):
    report = run.report("function")
    for name, (image, calls) in EXPECTED.items():
        for function in (name, f"{name}_tail"):
            (row,) = [row for row in report.rows if row["name"] == function]
            assert (row["image"].endswith(image), row["calls"]) == (True, calls), row
    assert not [note for note in report.notes if "ymbols" in note]


def test_spans_are_found_in_all_of_them(run):
    rows = run.sql("SELECT name, count(*) AS n FROM spans GROUP BY 1")
    assert {row["name"]: row["n"] for row in rows} == {
        f"{name}_tail": calls for name, (_, calls) in EXPECTED.items()
    }


def test_lines_come_from_the_archive_or_from_the_file_that_was_copied(run):
    rows = run.report("line").rows
    for name in EXPECTED:
        own = [row for row in rows if row["function"] == f"{name}_tail"]
        hottest = max(own, key=lambda row: row["instructions"])
        assert (Path(hottest["file"] or "").name, hottest["line"]) == ("plugin.c", 8), name


def test_each_build_under_one_name_is_one_image(run):
    rows = run.sql(
        "SELECT count(*) AS n FROM functions WHERE name = 'main' AND image LIKE '%a.out'"
    )
    assert rows == [{"n": 2}]
