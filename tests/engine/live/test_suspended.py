"""A recording that Ctrl+Z or SIGSTOP has suspended."""

import os
import signal
import subprocess

import pytest
from support import BLOCKWATT, blockwatt_json

from blockwatt.base.errors import BlockwattError
from blockwatt.cli.main import main
from blockwatt.engine.live import suspension


@pytest.fixture
def suspend(live, until, monkeypatch):
    monkeypatch.setattr(suspension, "say_why", None)
    process, source = live()
    emulator = int(next(source.rows("SELECT text FROM notes WHERE kind = 'pid'").rows)[0])

    def stop(which):
        pid = process.pid if which == "recorder" else emulator
        os.kill(pid, signal.SIGSTOP)
        until(lambda: suspension.is_suspended(pid))
        return pid, source

    yield stop
    os.killpg(process.pid, signal.SIGCONT)


@pytest.mark.parametrize("which", ["recorder", "emulator"])
def test_ps_says_so_and_no_command_is_left_to_take_effect_later(suspend, which):
    pid, source = suspend(which)
    assert [row["state"] for row in blockwatt_json("ps")["rows"]] == ["stopped"]
    with pytest.raises(BlockwattError, match=f"suspended.*kill -CONT {pid}"):
        source.control("trace-off")
    os.kill(pid, signal.SIGCONT)
    source.control("pause")
    assert source.status().tracing
    assert [row["state"] for row in blockwatt_json("ps")["rows"]] == ["paused"]


def test_a_verb_says_why_it_waits_and_goes_on(suspend, path):
    pid, _ = suspend("recorder")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*BLOCKWATT, "report", path], **pipes) as report:
        assert "suspended" in report.stderr.readline()
        os.kill(pid, signal.SIGCONT)
        assert ("total" in report.communicate()[0], report.returncode) == (True, 0)


def test_a_verb_does_not_wait_for_ever(suspend, path, capsys, monkeypatch):
    suspend("recorder")
    monkeypatch.setattr(suspension, "_PATIENCE_SECONDS", 0.1)
    assert main(["sql", str(path), "FROM run"]) == 2
    assert "still suspended" in capsys.readouterr().err
