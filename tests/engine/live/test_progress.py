"""Progress on a terminal, as tmux shows it."""

import shlex
import subprocess

import pytest
from support import tool
from support.scripted import COMMAND

from blockwatt.engine.live.source import open_source


@pytest.fixture
def tmux(tmp_path_factory):
    address = tmp_path_factory.mktemp("tmux") / "s"

    def run(*words):
        command = [tool("tmux"), "-f", "/dev/null", "-S", address, *words]
        return subprocess.check_output(command, text=True)

    yield run
    run("kill-server")


def test_progress_stays_below_the_guests_output_and_leaves_no_trace(tmux, path, until):
    before, after = [f"before{n}" for n in range(12)], [f"after{n}" for n in range(12)]
    script = ["start", *(f"say={n}" for n in before), "loop", *(f"say={n}" for n in after), "loop"]
    record = shlex.join([*COMMAND, "record", "-o", str(path), "--", "guest", *script, "exit=0"])
    tmux("new-session", "-d", "-x", "200", "-y", "8", f"{record}; seq 7; echo end; cat")

    def lines(*history):
        return tmux("capture-pane", "-p", *history).rstrip().splitlines() or [""]

    until(lambda: "tracing on" in lines()[-1])
    with open_source(path) as source:
        source.control("trace-off")
        source.send_input(b"q")
        until(lambda: "tracing off" in lines()[-1] and after[-1] in lines())
        assert lines("-S", "-")[:-1] == [*before, *after, ""]
        source.send_input(b"q")
    until(lambda: "end" in lines())
    shown = lines("-S", "-")
    assert shown.pop(24).startswith("blockwatt: ran")
    assert shown == [*before, *after, *"1234567", "end"]
