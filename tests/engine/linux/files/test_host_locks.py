"""A guest's file locks hold against the host, as the same program's do when it runs natively."""

import errno
import fcntl
import os
import select
import sqlite3
import subprocess
from fcntl import (
    F_GETLK,
    F_OFD_SETLK,
    F_RDLCK,
    F_SETLK,
    F_SETLKW,
    F_UNLCK,
    F_WRLCK,
    LOCK_EX,
    LOCK_NB,
    LOCK_SH,
    LOCK_UN,
)
from pathlib import Path

import pytest
from support import BLOCKWATT, build, debian_root

WRITABLE, READ_ONLY, FOLDER = range(3)


class Guest:
    def __init__(self, command, folder):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, cwd=folder, text=True, bufsize=1, **pipes)

    def send(self, verb, file, command=0, kind=0, start=0, length=0):
        print(verb, file, command, kind, start, length, file=self.process.stdin)

    def answer(self):
        numbers = tuple(map(int, self.process.stdout.readline().split()))
        return numbers[0] if len(numbers) == 1 else numbers

    def __call__(self, *request):
        self.send(*request)
        return self.answer()


@pytest.fixture(params=["native", "recorded"])
def guest(request, tmp_path):
    if request.param == "native" and os.uname().machine != "x86_64":
        pytest.skip("the native side needs an x86-64 host")
    (tmp_path / "data").write_bytes(bytes(100))
    command = [build(Path(__file__).with_name("locker.c"), "x86_64"), "data"]
    prefix = [*BLOCKWATT, "record", "-q", "--"] * (request.param == "recorded")
    started = Guest([*prefix, *command], tmp_path)
    yield started
    started.process.kill()
    started.process.communicate()


@pytest.fixture
def fd(guest, tmp_path):
    with open(tmp_path / "data", "r+b") as file:
        yield file.fileno()


def is_free(take, *arguments):
    try:
        take(arguments[0], arguments[1] | LOCK_NB, *arguments[2:])
    except BlockingIOError:
        return False
    take(arguments[0], LOCK_UN, *arguments[2:])
    return True


def locked(fd, operation=LOCK_EX):
    return [at for at in range(0, 40, 5) if not is_free(fcntl.lockf, fd, operation, 1, at)]


def test_the_host_sees_each_range_for_as_long_as_any_owner_holds_it(guest, fd):
    assert guest("r", READ_ONLY, F_OFD_SETLK, F_RDLCK, 10, 10) == 0
    assert guest("r", WRITABLE, F_SETLK, F_RDLCK, 0, 30) == 0
    assert guest("r", WRITABLE, F_SETLK, F_WRLCK, 25, 10) == 0
    assert (locked(fd), locked(fd, LOCK_SH)) == ([0, 5, 10, 15, 20, 25, 30], [25, 30])
    assert guest("r", WRITABLE, F_SETLK, F_UNLCK, 5, 22) == 0
    assert locked(fd) == [0, 10, 15, 30]
    assert guest("c", WRITABLE) == 0
    assert locked(fd) == [10, 15]
    assert guest("c", READ_ONLY) == 0
    assert locked(fd) == []


def test_a_guest_sees_the_hosts_ranges(guest, fd):
    fcntl.lockf(fd, LOCK_SH, 5, 20)
    assert guest("g", WRITABLE, F_GETLK, F_WRLCK, 0, 0) == (F_RDLCK, 20, 5)
    assert guest("g", WRITABLE, F_GETLK, F_RDLCK, 0, 0)[0] == F_UNLCK
    assert guest("r", WRITABLE, F_SETLK, F_WRLCK, 0, 0) == errno.EAGAIN
    assert guest("r", WRITABLE, F_SETLK, F_RDLCK, 0, 0) == 0


@pytest.mark.parametrize(
    ("take", "words"),
    [
        (fcntl.lockf, ("r", WRITABLE, F_SETLKW, F_WRLCK)),
        (fcntl.lockf, ("p", WRITABLE, F_SETLK, F_WRLCK)),
        (fcntl.flock, ("w", READ_ONLY, LOCK_EX)),
    ],
)
def test_a_guest_waits_for_the_host(guest, fd, take, words):
    assert guest("w", READ_ONLY, LOCK_UN) == 0
    take(fd, LOCK_EX)
    guest.send(*words)
    assert select.select([guest.process.stdout], [], [], 1)[0] == []
    take(fd, LOCK_UN)
    assert (guest.answer(), is_free(take, fd, LOCK_SH)) == (0, False)


def test_flock_holds_on_files_and_folders(guest, fd, tmp_path):
    folder = os.open(tmp_path, os.O_RDONLY)
    for file, ours in ((READ_ONLY, fd), (FOLDER, folder)):
        assert guest("w", file, LOCK_SH) == 0
        assert [is_free(fcntl.flock, ours, how) for how in (LOCK_SH, LOCK_EX)] == [True, False]
        assert guest("c", file) == 0
        assert is_free(fcntl.flock, ours, LOCK_EX)
    os.close(folder)
    fcntl.flock(fd, LOCK_SH)
    assert guest("w", WRITABLE, LOCK_EX | LOCK_NB) == errno.EAGAIN


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_two_runs_share_one_database(tmp_path, journal):
    database, root = sqlite3.connect(tmp_path / "db"), debian_root("aarch64")
    database.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE t AS SELECT 0 AS n")
    script = ".timeout 200000\nPRAGMA synchronous = off;\n" + "UPDATE t SET n = n + 1;\n" * 400
    (tmp_path / "script").write_text(script)
    command = [*BLOCKWATT, "record", "-q", "--sysroot", root, "--", "sqlite3", "db", ".read script"]
    runs = [subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.DEVNULL) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert database.execute("SELECT n FROM t").fetchall() == [(800,)]
    database.close()
