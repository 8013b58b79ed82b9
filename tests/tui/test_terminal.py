"""The real command on a real terminal."""

import contextlib
import os
import pty
import re
import select
import shlex
import signal
import subprocess
import termios
import time

import pytest
from support.cli import BLOCKWATT, blockwatt
from support.tui import PATIENCE_S, calling_run, scripted_run

from blockwatt.analysis.session.session import Session
from blockwatt.sample_runs import DEMO

LEAVE_ALTERNATE_SCREEN = b"\x1b[?1049l"


class Terminal:
    def __init__(self, folder, *arguments, **env):
        self.master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (24, 80))
        self.written = b""
        self.process = subprocess.Popen(
            [*BLOCKWATT, *map(str, arguments)],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            cwd=folder / "work",
            env={**os.environ, "TERM": "xterm-256color", "TMPDIR": str(folder), **env},
            start_new_session=True,
        )
        os.close(slave)

    def _read(self, deadline):
        assert select.select([self.master], [], [], deadline - time.monotonic())[0], self.written
        try:
            self.written += os.read(self.master, 65536)
        except OSError:
            return False
        return True

    def expect(self, text):
        deadline = time.monotonic() + PATIENCE_S
        while text not in self.written:
            assert self._read(deadline), self.written

    def finish(self):
        """The exit status, and what was printed after the TUI had gone."""
        deadline = time.monotonic() + PATIENCE_S
        while self._read(deadline):
            pass
        last = self.written.rpartition(LEAVE_ALTERNATE_SCREEN)[2]
        return self.process.wait(PATIENCE_S), re.sub(rb"\x1b\[[0-?]*[@-~]", b"", last).decode()

    def hang_up(self):
        with contextlib.suppress(OSError):
            os.close(self.master)
        self.master = -1


@pytest.fixture
def terminal(tmp_path):
    (tmp_path / "work").mkdir()
    opened = []

    def open_terminal(*arguments, **env):
        opened.append(Terminal(tmp_path, *arguments, **env))
        return opened[-1]

    yield open_terminal
    for each in opened:
        each.process.kill()
        each.process.wait()
        each.hang_up()
    for marker in list(tmp_path.rglob("*.live")):
        blockwatt("ctl", marker.with_suffix(""), "stop")


def state(run):
    with Session(str(run)) as session:
        return session.status().state


def test_the_demo_leaves_the_folder_alone_and_says_where_its_run_is(terminal, tmp_path):
    demo = terminal()
    demo.expect(b"tracing on")
    os.write(demo.master, b"qs")
    status, last = demo.finish()
    assert status == 0
    assert state(shlex.split(last)[-1]) == "stopped"
    assert list((tmp_path / "work").iterdir()) == []


def test_detaching_says_how_to_come_back(terminal, tmp_path):
    viewer = terminal("run", "-o", "my run.duckdb", "--", DEMO, 600)
    viewer.expect(b"tracing on")
    os.write(viewer.master, b"\x03d")
    assert "blockwatt open 'my run.duckdb'" in viewer.finish()[1]
    terminal("open", "my run.duckdb").expect(b"running")


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_a_signal_ends_the_viewer_and_restores_the_screen(terminal, tmp_path, number):
    viewer = terminal("open", scripted_run(tmp_path / "run.duckdb"))
    viewer.expect(b"alpha")
    viewer.process.send_signal(number)
    assert viewer.finish()[0] == 128 + number
    assert LEAVE_ALTERNATE_SCREEN in viewer.written


def test_a_terminal_that_vanishes_without_a_signal_ends_the_viewer_only(terminal, tmp_path):
    viewer = terminal("run", "-o", "run.duckdb", "--", DEMO, 600)
    viewer.expect(b"tracing on")
    viewer.hang_up()
    viewer.process.wait(PATIENCE_S)
    assert state(tmp_path / "work/run.duckdb") in ("running", "waiting")


def colour_codes(written):
    codes = {int(n) for sgr in re.findall(rb"\x1b\[([\d;]+)m", written) for n in sgr.split(b";")}
    return {code for code in codes if code >= 30} - {39, 49}


@pytest.mark.parametrize(
    ("options", "env", "is_ascii", "colours"),
    [
        ((), {"LC_ALL": "C.UTF-8", "COLORTERM": "truecolor"}, False, {33, 36}),
        (("--ascii", "--light"), {"LC_ALL": "C.UTF-8"}, True, {34, 35}),
        ((), {"LANG": "C", "LC_ALL": "", "LC_CTYPE": "", "NO_COLOR": "1"}, True, set()),
    ],
)
def test_only_what_the_terminal_can_show_is_sent(
    terminal, tmp_path, options, env, is_ascii, colours
):
    viewer = terminal("open", calling_run(tmp_path / "run.duckdb"), *options, **env)
    viewer.expect(b"leaf")
    for keys, shown in ((b"d", b"Price the run"), (b"qy", b"\x1b]52;c;"), (b"f", b"such as")):
        os.write(viewer.master, keys)
        viewer.expect(shown)
    assert viewer.written.isascii() == is_ascii
    codes = colour_codes(viewer.written)
    assert colours <= codes <= (set(range(30, 108)) - {38, 48} if colours else set())


def test_escape_and_the_next_key_both_count_when_they_arrive_together(terminal, tmp_path):
    viewer = terminal("open", scripted_run(tmp_path / "run.duckdb"))
    viewer.expect(b"alpha")
    os.write(viewer.master, b"d\x1b7")
    viewer.expect(b"System call")
    os.write(viewer.master, b"/\x1bq")
    assert viewer.finish()[0] == 0


def test_options_choose_the_first_pane_and_the_image(terminal, tmp_path):
    old, new = (calling_run(tmp_path / f"{n}.duckdb", leaf=(n, n)) for n in (100, 150))
    # With the program's own 400 k instructions, it would be a sixth more.
    terminal("open", new, "--baseline", old, "--only-image", "libleaf").expect(b"+50.0%")
    (tmp_path / "work/phone.xml").write_text("<device")
    viewer = terminal("open", new, "--power-profile", "phone.xml")
    status, last = viewer.finish()
    assert (status, "phone.xml" in last, b"\x1b" in viewer.written) == (2, True, False)


@pytest.mark.parametrize("verb", [("run", "--"), ("open",)])
def test_a_wrong_file_gets_one_line_and_no_screen(terminal, tmp_path, verb):
    (tmp_path / "work/notes.txt").write_text("neither a program nor a run")
    viewer = terminal(*verb, "./notes.txt")
    status, last = viewer.finish()
    assert (status, len(last.splitlines())) == (2, 1)
    assert "notes.txt" in last
    assert b"\x1b" not in viewer.written


@pytest.mark.parametrize("arguments", [(), ("run", "--", DEMO)])
def test_without_a_terminal_record_is_suggested_and_nothing_starts(tmp_path, arguments):
    result = blockwatt(*arguments, cwd=tmp_path, env={**os.environ, "TMPDIR": str(tmp_path)})
    assert result.returncode == 2
    assert b"blockwatt record" in result.stderr
    assert list(tmp_path.iterdir()) == []
