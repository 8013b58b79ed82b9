"""What a run must not give away."""

import os
import pty
import stat
import subprocess

import pytest
from support import BLOCKWATT, Recorded, busybox_root, record

import blockwatt
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.engine.live.source import open_source

#: Not in the command, which the run holds.
SECRET = "hunter2-planted"
OUTPUT = "SELECT stream, decode(data) AS text FROM output"


@pytest.fixture(autouse=True)
def loose_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def shell(script):
    return [busybox_root("arm") / "bin/busybox", "sh", "-c", script]


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def test_a_run_and_its_log_are_the_owners_alone(live, scripted, path, until):
    process, source = live()
    assert [mode(path), mode(f"{path}.wal")] == [0o600] * 2
    source.send_input(b"q")
    process.wait()
    assert scripted("start exit=0", "-o", path, "--force").returncode == 0
    assert mode(path) == 0o600


def test_the_log_stays_private_after_a_checkpoint(path):
    from support.runs import open_writer

    writer = open_writer(path)
    writer.checkpoint()
    writer.update(instructions=5)
    writer.commit()
    log = os.stat(f"{path}.wal")
    writer.close()
    assert (log.st_size > 0, stat.S_IMODE(log.st_mode)) == (True, 0o600)


def test_the_guest_and_the_caller_keep_their_umask(path, tmp_path):
    blockwatt.record(shell(f": > {tmp_path}/made"), path).close()
    assert (mode(path), mode(tmp_path / "made"), os.umask(0)) == (0o600, 0o666, 0)


def test_inherited_variables_keep_their_names_alone(path, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    # Readline may have set these behind the back of `os.environ`.
    monkeypatch.setenv("LINES", "24")
    monkeypatch.setenv("COLUMNS", "80")
    argv = shell('exec /proc/self/exe echo "key=$TOKEN"')
    argv[-1] = argv[-1].replace("/proc/self/exe", str(argv[0]))
    run = record(path, argv, "--inherit-env", env={"GIVEN": "shown"})
    assert run.stdout == f"key={SECRET}\n".encode()
    (row,) = run.sql("SELECT environment, p.argv FROM run, processes p")
    assert (row["environment"]["TOKEN"], row["environment"]["GIVEN"]) == (None, "shown")
    assert row["argv"][-1] == "key=$TOKEN"

    env = {**os.environ, "GIVEN": "shown"}
    with blockwatt.record(argv, tmp_path / "api", env=env, stdout=subprocess.DEVNULL) as other:
        assert other.sql("SELECT environment FROM run") == [{"environment": row["environment"]}]
    assert SECRET.encode() not in path.read_bytes() + (tmp_path / "api").read_bytes()


@pytest.mark.parametrize("where", ["file", "pipe", "null"])
def test_only_output_to_a_terminal_is_stored(path, tmp_path, where):
    (tmp_path / "key").write_text(SECRET)
    ours, theirs = pty.openpty()
    command = [*BLOCKWATT, "record", "-q", "-o", path, "--"]
    command += shell("cat key; cat key > /dev/stdout; printf seen >&2")
    with open(tmp_path / "copy", "w") as file:
        out = {"file": file, "pipe": subprocess.PIPE, "null": subprocess.DEVNULL}[where]
        subprocess.run(command, cwd=tmp_path, stdout=out, stderr=theirs, check=True)
    os.close(ours), os.close(theirs)
    assert Recorded(path, 0, b"", b"").sql(OUTPUT) == [{"stream": 2, "text": "seen"}]
    assert SECRET.encode() not in path.read_bytes()


def test_output_is_stored_when_asked_for_or_when_it_has_nowhere_else_to_go(path, tmp_path, until):
    run = record(path, shell("printf kept"), "--keep-output")
    assert run.sql(OUTPUT) == [{"stream": 1, "text": "kept"}]
    detached = tmp_path / "detached"
    command = [*BLOCKWATT, "record", "--detach", "-o", detached, "--"]
    with open(tmp_path / "log", "w") as log:
        command += shell("printf logged; printf lost >&2")
        subprocess.run(command, stdout=log, stderr=subprocess.PIPE, check=True)
    until(lambda: not detached.with_name("detached.live").exists())
    assert Recorded(detached, 0, b"", b"").sql(OUTPUT) == [{"stream": 2, "text": "lost"}]


def test_a_live_viewer_sees_what_is_not_stored(path, tmp_path, until):
    (tmp_path / "key").write_text(SECRET)
    command = [*BLOCKWATT, "record", "-q", "-o", path, "--", *shell("cat key; read line")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as process:
        until(path.exists)
        with Viewer(path) as viewer, open_source(path) as source:
            until(lambda: (viewer.refresh(), viewer.output())[1] == SECRET.encode())
            assert list(source.rows(OUTPUT).rows) == [[1, SECRET]]
            written = subprocess.check_output(["cat", path, f"{path}.wal"])
            process.communicate()
            viewer.refresh()
            assert (viewer.status().live, viewer.output()) == (False, SECRET.encode())
    assert SECRET.encode() not in written + path.read_bytes()
