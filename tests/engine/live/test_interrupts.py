"""Ctrl+C and SIGTERM reach a guest's handler, and then end the run."""

import os
import signal
import subprocess
import time

import pytest
from support import build
from support.cli import BLOCKWATT, blockwatt_json

GUEST = r"""
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static volatile sig_atomic_t caught;
static void handle(int number) { caught = number; }
int main(int argc, char **argv)
{
    int number = atoi(argv[2]), got = 0;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!strcmp(argv[1], "child") && fork())
        for (;;) pause();
    if (!strcmp(argv[1], "sigwait"))
        sigprocmask(SIG_BLOCK, &set, NULL);
    else
        signal(number, handle);
    puts("ready");
    if (!strcmp(argv[1], "sigwait")) {
        /* Without a timer, the run would end as a deadlock. */
        while ((got = sigtimedwait(&set, NULL, &(struct timespec){1})) < 0) {}
    } else {
        while (!(got = caught)) {}
    }
    printf("saved after %d\n", got);
    while (!strcmp(argv[1], "stubborn")) {}
    return 7;
}
"""


@pytest.fixture
def interrupted(path):
    """Starts a recording, and signals its group as a terminal does."""
    started = []

    def start(manner, number):
        argv = [build(GUEST, "aarch64"), manner, int(number)]
        command = [*BLOCKWATT, "record", "-o", path, "--", *map(str, argv)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        process = subprocess.Popen(command, start_new_session=True, **pipes)
        started.append(process)
        assert process.stdout.readline() == "ready\n"
        os.killpg(process.pid, number)
        assert process.stdout.readline() == f"saved after {int(number)}\n"
        return process

    yield start
    for process in started:
        process.kill()
        process.communicate()


def ending(path):
    (row,) = blockwatt_json("sql", path, "SELECT state, exit_status FROM run")["rows"]
    return row["state"], row["exit_status"]


@pytest.mark.parametrize(
    ("manner", "number", "status"),
    [
        ("handler", signal.SIGINT, 7),
        ("sigwait", signal.SIGTERM, 7),
        ("child", signal.SIGTERM, 128 + signal.SIGTERM),
    ],
)
def test_a_guest_can_save_its_work(interrupted, path, manner, number, status):
    process = interrupted(manner, number)
    assert "before they had finished" not in process.stderr.read()
    assert process.wait() == 128 + number
    assert ending(path) == ("stopped", status)


def test_a_guest_that_goes_on_is_ended(interrupted, path):
    process = interrupted("stubborn", signal.SIGTERM)
    assert "before they had finished" in process.stderr.read()
    assert ending(path) == ("stopped", 128 + signal.SIGKILL)


def test_a_second_signal_ends_the_run(interrupted, path, monkeypatch, tmp_path):
    patience = "from blockwatt.engine.live.emulator import stopping; stopping.HANDLER_SECONDS = 1e6"
    (tmp_path / "sitecustomize.py").write_text(patience)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    process = interrupted("stubborn", signal.SIGINT)
    time.sleep(0.5)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(60) == 128 + signal.SIGINT
    assert ending(path) == ("stopped", 128 + signal.SIGKILL)
