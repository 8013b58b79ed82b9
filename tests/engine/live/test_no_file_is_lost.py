"""What `record` and `export` may replace, and when."""

import os
import shutil
import subprocess

import pytest
from support import BLOCKWATT, blockwatt, build, busybox_root, record

import blockwatt as api

TRUE = "int main(void) { return 0; }"


@pytest.fixture
def shell(tmp_path):
    def run(output, script, *options):
        root = busybox_root("aarch64")
        argv = [root / "bin/busybox", "sh", "-c", script]
        return record(tmp_path / output, argv, "-q", *options, sysroot=root, cwd=tmp_path)

    return run


def status_in(path):
    with api.open(path) as run:
        return run.exit_status


@pytest.mark.parametrize(
    ("script", "name"),
    [
        ("echo mine > res", "res"),
        ("seq 300000 > /dev/null; test -e res || echo mine >> res", "res"),
        ("echo mine > draft; mv draft res", "res"),
        ("echo mine > res.wal; rm -f res res.live", "res.wal"),
    ],
)
def test_a_guest_that_writes_the_runs_name_loses_nothing(shell, tmp_path, script, name):
    run = shell("res", f"{script}; cat {name}")
    assert (run.status, run.stdout) == (125, b"mine\n")
    assert f"its file is in {tmp_path / name}.guest" in run.stderr.decode()
    assert ((tmp_path / f"{name}.guest").read_text(), status_in(run.path)) == ("mine\n", 0)


def test_a_guest_cannot_move_the_run_from_under_its_recorder(shell, tmp_path):
    (tmp_path / "out").mkdir()
    run = shell("out/res", "mv out moved; rm -rf out")
    assert (run.status, b"may not move" in run.stderr) == (125, True)
    assert status_in(run.path) == 1


@pytest.mark.parametrize(
    ("script", "left"),
    [("cat < in", "old\n"), ("cat ./i?  in", "old\n"), ("echo new >> in", "old\nnew\n")],
)
def test_force_spares_a_file_that_the_guest_uses(shell, tmp_path, script, left):
    (tmp_path / "in").write_text("old\n")
    run = shell("in", f"{script}; exit 4", "--force")
    assert (run.status, b"the guest uses it" in run.stderr) == (125, True)
    assert (run.path.read_text(), status_in(tmp_path / "in.new")) == (left, 4)


@pytest.mark.parametrize(
    ("name", "words", "cause"),
    [
        ("prog", "-- ./prog", "is the program"),
        ("link", "-- ./prog", "is the program"),
        ("script", "-- ./script", "is the program"),
        ("prog", "-- ./script", "is the program"),
        ("data", "-- ./prog --input=data", "named in the command"),
        ("mine.toml", "--device mine.toml -- ./prog", "is the device file"),
        ("stdin", "-- ./prog", "standard input"),
        ("stdout", "-- ./prog", "standard output"),
    ],
)
def test_force_refuses_what_is_known_to_be_an_input(tmp_path, name, words, cause):
    shutil.copy(build(TRUE, "arm"), tmp_path / "prog")
    (tmp_path / "link").symlink_to("prog")
    texts = {"script": f"#!{tmp_path}/prog\n", "mine.toml": 'base = "cortex-a9"\n'}
    for file in ("script", "mine.toml", "data", "stdin", "stdout"):
        (tmp_path / file).write_text(texts.get(file, "mine"))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    command = [*BLOCKWATT, "record", "--force", "-o", name, *words.split()]
    with open(tmp_path / "stdin") as stdin, open(tmp_path / "stdout", "a") as stdout:
        streams = {"stdin": stdin, "stdout": stdout, "stderr": subprocess.PIPE}
        result = subprocess.run(command, cwd=tmp_path, text=True, **streams)
    assert (result.returncode, cause in result.stderr) == (125, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_force_spares_a_run_for_a_guest_that_never_left_its_loader(shell, tmp_path):
    library = build("int f(void) { return 0; }", "aarch64", ("-shared", "-Wl,-soname,libgone.so"))
    program = build("int f(void); int main(void) { return f(); }", "aarch64", (str(library),))
    path = shell("run", "exit 3").path
    run = record(path, [program], "--force", "-q")
    assert (run.status, b"never left its loader" in run.stderr) == (127, True)
    assert (status_in(path), os.listdir(tmp_path)) == (3, ["run"])

    wrapper = "#include <unistd.h>\nint main(int n, char **v) { return execv(v[1], v + 1); }"
    assert record(path, [build(wrapper, "aarch64", ("-O2",)), program], "--force").status == 127
    assert (status_in(path), status_in(tmp_path / "run.new")) == (3, 127)

    with api.record([program], path, force=True, stderr=subprocess.DEVNULL) as failed:
        assert (failed.exit_status, status_in(path)) == (127, 3)

    assert shell("run", "exit 127", "--force").status == status_in(path) == 127


def test_the_older_run_keeps_its_name_until_the_new_one_is_saved(live, scripted, path, until):
    scripted("start exit=3", "-o", path)
    older = path.read_bytes()
    process, source = live("start pid loop exit=0", "--force")
    until(lambda: source.live and source.status().instructions)
    assert path.read_bytes() == older
    process.kill()
    process.wait()
    assert (source.status().state, source.path.name) == ("cut_short", f"{path.name}.new")
    assert path.read_bytes() == older
    assert b"it is in run.duckdb.new" in blockwatt("report", path).stderr

    left = {file: file.read_bytes() for file in path.parent.glob("*.new*")}
    process, source = live("start pid loop exit=5", "--force")
    source.send_input(b"q")
    assert (process.wait(), source.status().exit_status, source.path) == (5, 5, path)
    assert {file: file.read_bytes() for file in path.parent.glob("*.new*")} == left


def test_force_spares_the_file_if_the_emulator_dies(scripted, path):
    path.write_text("mine")
    result = scripted("start tick segfault", "-o", path, "--force", "-q")
    assert (result.returncode, path.read_text()) == (125, "mine")
    assert f"the new run is in {path}.new" in result.stderr


def test_force_spares_a_file_that_changed_meanwhile(live, path):
    path.write_text("old")
    process, source = live("start pid loop exit=0", "--force")
    path.write_text("newer")
    source.send_input(b"q")
    assert (process.wait(), path.read_text(), status_in(f"{path}.new")) == (125, "newer", 0)


def test_a_run_that_is_replaced_from_outside_says_so(live, path):
    process, _ = live()
    path.unlink()
    process.terminate()
    assert (process.wait(), "removed or replaced" in process.stderr.read()) == (125, True)


@pytest.mark.parametrize("options", [[], ["--force"]])
def test_the_log_of_a_crashed_run_is_never_deleted(scripted, path, options):
    (log := path.with_name(f"{path.name}.wal")).write_text("commits")
    result = scripted("say=ran start exit=0", "-o", path, *options)
    assert (result.returncode, result.stdout, log.read_text()) == (125, "", "commits")
    assert f"{log} is in the way" in result.stderr


@pytest.mark.parametrize("suffix", ["", ".wal", ".live"])
def test_no_verb_replaces_a_live_runs_file(live, scripted, path, suffix):
    scripted("start tick exit=0", "-o", "other")
    process, source = live()
    name = f"{path}{suffix}"
    exported = blockwatt("export", path.with_name("other"), "--format=csv", "--force", "-o", name)
    assert (exported.returncode, b"live run" in exported.stderr) == (2, True)
    assert scripted("start exit=0", "-o", name, "--force").returncode == 125
    source.send_input(b"q")
    assert (process.wait(), status_in(path)) == (0, 0)


def test_export_spares_what_the_guest_ran_read_or_wrote(shell, tmp_path):
    shutil.copy(build(TRUE, "aarch64"), tmp_path / "prog")
    for name, text in {"in": "1\n", "other": "", "mine.toml": 'base = "cortex-a53"'}.items():
        (tmp_path / name).write_text(text)
    run = shell("run", "./prog; sort < in > out")
    for name in ("prog", "in", "out", "mine.toml", "other"):
        before = (tmp_path / name).read_bytes()
        words = ["--format=csv", "--force", "--device=mine.toml", "-o", name]
        status = blockwatt("export", run.path, *words, cwd=tmp_path).returncode
        kept = (tmp_path / name).read_bytes() == before
        assert (status, kept) == ((0, False) if name == "other" else (2, True)), name
