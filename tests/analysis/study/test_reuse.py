"""When a study takes a cell's saved result, and what its results hold."""

import csv
import os
import shutil
import stat

import pytest
from support import blockwatt, build, busybox_root


def study(folder, *flags):
    result = blockwatt("study", "s.toml", *flags, cwd=folder)
    with open(folder / "s.study/results.csv") as file:
        rows = list(csv.DictReader(file))
    return result, rows


def write_study(folder, script, more=""):
    busybox = busybox_root("arm") / "bin/busybox"
    text = f'command = ["{busybox}", "sh", "-c", "{script}"]\noptions = "--cache off --no-calls"\n'
    (folder / "s.toml").write_text(text + more)


def printed(folder):
    (file,) = folder.glob("s.study/cells/*/stdout.txt")
    return file.read_text().split()


def test_a_cell_is_reused_only_while_all_that_it_used_is_unchanged(tmp_path):
    script = "cat < link; echo parts/*; test -e extra && echo extra; echo x > out; : > {cell}/own"
    write_study(tmp_path, script)
    (tmp_path / "parts").mkdir()
    for name in ("data", "other", "parts/a"):
        (tmp_path / name).write_text(f"{name}\n")
    (tmp_path / "link").symlink_to("data")

    def same_size_and_time():
        before = (tmp_path / "data").stat()
        (tmp_path / "data").write_text("DATA\n")
        os.utime(tmp_path / "data", ns=(before.st_atime_ns, before.st_mtime_ns))

    def relink():
        (tmp_path / "link").unlink()
        (tmp_path / "link").symlink_to("other")

    for change, words in [
        (lambda: None, "data parts/a"),
        (same_size_and_time, "DATA parts/a"),
        (relink, "other parts/a"),
        ((tmp_path / "parts/b").touch, "other parts/a parts/b"),
        ((tmp_path / "extra").touch, "other parts/a parts/b extra"),
    ]:
        change()
        study(tmp_path)
        assert printed(tmp_path) == words.split()
    for unused in ("data", "out", "unrelated"):
        (tmp_path / unused).write_text("changed")
    assert b"1 of 1 cells are saved" in study(tmp_path)[0].stderr
    (output,) = tmp_path.glob("s.study/cells/*/stdout.txt")
    assert stat.S_IMODE(output.stat().st_mode) == 0o600


def test_a_changed_library_is_noticed(tmp_path):
    flags = ("-shared", "-fPIC", "-Wl,-soname,libf.so")
    first, second = (build(f"int f(void) {{ return {n}; }}", "arm", flags) for n in (1, 2))
    source = '#include <stdio.h>\nint f(void); int main(void) { printf("%d", f()); }'
    program = build(source, "arm", (str(first), "-Wl,-rpath,."))
    (tmp_path / "s.toml").write_text(f'command = "{program}"')
    for library, words in ((first, ["1"]), (second, ["2"])):
        shutil.copy(library, tmp_path / "libf.so")
        study(tmp_path)
        assert printed(tmp_path) == words


@pytest.mark.parametrize("flags", [["--only", "variant=b"], ["--var", "n=1", "--only=variant=b"]])
def test_a_part_of_a_study_keeps_the_results_of_the_rest(tmp_path, flags):
    write_study(tmp_path, "sort {variant}", 'variants = ["a", "b"]\nparameters.n = [1, 2]')
    for name in "ab":
        (tmp_path / name).write_text("1\n")
    _, whole = study(tmp_path)
    result, rows = study(tmp_path, *flags, "--again", "--format=csv")
    assert (rows, b"\n,a," in result.stdout) == (whole, False)

    (tmp_path / "a").write_text("changed\n")
    result, rows = study(tmp_path, *flags)
    assert result.returncode == 0
    assert [row["instructions"] for row in rows] == [row["instructions"] for row in whole]
    assert ["out of date" in row["error"] for row in rows] == [True, False] * 2
    assert [row["instructions_ratio"] for row in rows] == [""] * 4


def test_answers_are_compared_however_much_follows(tmp_path):
    (tmp_path / "padding").write_text("padding\n" * 1_200_000)
    more = 'variants = [1, 2]\nanswer = "sum .*"\nfigures.n = "sum (.*)"'
    write_study(tmp_path, "echo sum {variant}; cat padding; echo sum 0", more)
    result, rows = study(tmp_path)
    assert (result.returncode, b"The answers differ" in result.stderr) == (1, True)
    assert [row["n"] for row in rows] == ["0", "0"]


def test_a_variant_that_edits_the_device_still_meets_its_baseline(tmp_path):
    more = """
        devices = ["cortex-a9"]
        models = "flat"
        variants.stock = {}
        variants.slow.options = "--set flat.cpi=4.34 --set penalties.l2_cycles=9"
    """
    write_study(tmp_path, "true", more)
    result, (_, slow) = study(tmp_path)
    assert slow["device"] == "cortex-a9 (edited)"
    assert float(slow["seconds_ratio"]) == pytest.approx(4.34 / 2.17)
    assert b"ignores --set penalties.l2_cycles" in result.stderr
