"""Times whole processes, and watches the memory of all that they start."""

import contextlib
import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import termios
import threading
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

SAMPLE_S = 0.05
#: The status line, which every frame of a live run has.
FRAME = b"tracing on"


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak_bytes: int
    stdout: bytes = b""
    stderr: bytes = b""
    peak_own_bytes: int = 0


class Family:
    """The processes started with `env`, known by a mark in it, since a recorder detaches."""

    def __init__(self):
        self._mark = uuid.uuid4().hex
        self.env = {**os.environ, "BLOCKWATT_BENCHMARK": self._mark, "TERM": "xterm-256color"}
        #: The largest sum of resident sets. Shared pages count once for each process.
        self.peak_bytes = 0
        #: The same without the pages of files, such as libraries, which the host can drop.
        self.peak_own_bytes = 0
        self._strangers = set(os.listdir("/proc"))
        self._over = threading.Event()
        self._watcher = threading.Thread(target=self._watch)

    def __enter__(self):
        self._watcher.start()
        return self

    def __exit__(self, *exception):
        self._over.set()
        self._watcher.join()
        for pid in self._members():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)

    def _members(self):
        pids = set(os.listdir("/proc")) - self._strangers
        return [pid for pid in pids if self._mark.encode() in _proc(pid, "environ")]

    def _watch(self):
        while not self._over.wait(SAMPLE_S):
            sizes = [(_proc(pid, "statm") or b"0 0 0").split() for pid in self._members()]
            resident, of_files = (
                sum(int(size[field]) for size in sizes) * os.sysconf("SC_PAGE_SIZE")
                for field in (1, 2)
            )
            self.peak_bytes = max(self.peak_bytes, resident)
            self.peak_own_bytes = max(self.peak_own_bytes, resident - of_files)


def _proc(pid, name):
    try:
        return Path("/proc", pid, name).read_bytes()
    except OSError:
        return b""


class Terminal:
    """A command on a terminal of 120 by 40, whose output is read as it comes."""

    def __init__(self, command, folder, env):
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self._started = time.perf_counter()
        self._process = subprocess.Popen(command, cwd=folder, env=env, **streams)
        os.close(theirs)
        self._output = b""
        self.first_frame_s = None

    def read(self):
        if select.select([self._ours], [], [], 0.005)[0]:
            try:
                self._output = self._output[-2000:] + os.read(self._ours, 1 << 16)
            except OSError:
                sys.exit(f"the TUI ended early: {self._output[-500:]!r}")
            if self.first_frame_s is None and FRAME in self._output:
                self.first_frame_s = time.perf_counter() - self._started

    def close(self):
        self._process.kill()
        self._process.wait()
        os.close(self._ours)


def whole_process(command, folder, *, env=None, viewer=None):
    """Run `command`. A `viewer` is (command, path): it starts on a terminal once `path` exists."""
    out, err = folder / "stdout", folder / "stderr"
    with Family() as family, open(out, "wb") as stdout, open(err, "wb") as stderr:
        streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=env or family.env, **streams)
        terminal = None
        while viewer and process.poll() is None:
            if terminal:
                terminal.read()
            elif viewer[1].exists():
                terminal = Terminal(viewer[0], folder, family.env)
            else:
                time.sleep(0.005)
        process.wait()
        seconds = time.perf_counter() - started
        if terminal:
            terminal.close()
    if process.returncode:
        sys.exit(f"{command} exited with {process.returncode}:\n{err.read_text()}")
    if viewer and not (terminal and terminal.first_frame_s):
        sys.exit("the run ended before the TUI showed it; raise --scale")
    output = out.read_bytes(), err.read_bytes()
    return Measured(seconds, family.peak_bytes, *output, family.peak_own_bytes)


def first_frame(command, folder, watch_s):
    """The time until `command` shows a live run, and its peak memory over `watch_s`."""
    with Family() as family:
        terminal = Terminal(command, folder, family.env)
        end = time.perf_counter() + watch_s
        while time.perf_counter() < end:
            terminal.read()
        terminal.close()
    if terminal.first_frame_s is None:
        sys.exit(f"{command} showed no frame in {watch_s} s")
    return Measured(terminal.first_frame_s, family.peak_bytes)
