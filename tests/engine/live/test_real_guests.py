"""The recorder with the real emulator."""

import hashlib
import re
import subprocess
import sys

import pytest
from support import TOOLS, build, record, tool

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.live import background
from blockwatt.engine.live.request import Request
from blockwatt.engine.live.source import open_source
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.store.read.run import output

CRASH = """
__attribute__((noinline)) void spoil(volatile int *p) { *p = 1; }
int main(int argc, char **argv) { spoil((int *)argv[argc]); return 0; }
"""
ECHO = """
#include <stdio.h>
int main(void) { char line[99]; fgets(line, 99, stdin); printf("got %s", line); return 5; }
"""
LIST = """
#include <dirent.h>
#include <stdio.h>
int main(void) {
    getchar();
    DIR *folder = opendir(".");
    for (struct dirent *entry; (entry = readdir(folder));) puts(entry->d_name);
}
"""
DETACH = """
import sys
from blockwatt.engine.live import background
from blockwatt.engine.live.request import Request
from blockwatt.engine.options import GuestOptions
background.start(Request(GuestOptions(argv=(sys.argv[1],)), sys.argv[2])).wait_until_ready()
"""


@pytest.mark.parametrize("isa", ["arm", "aarch64"])
def test_a_crash_is_reported_at_the_faulting_store(path, isa):
    guest = build(CRASH, isa)
    objdump = tool(TOOLS[isa].gcc.removesuffix("gcc") + "objdump")
    listing = subprocess.check_output([objdump, "--disassemble=spoil", guest], text=True)
    start = int(re.search(r"(\w+) <spoil>:", listing)[1], 16)
    store = int(re.search(r"(\w+):\t.*\tstr\t", listing)[1], 16)

    run = record(path, [guest])
    assert run.status == 139
    assert f"SIGSEGV at PC {store:#x} in spoil+{store - start:#x}" in run.stderr.decode()
    assert run.sql("SELECT state, program_sha256 AS sha FROM run") == [
        {"state": "killed", "sha": hashlib.sha256(guest.read_bytes()).hexdigest()}
    ]


def test_a_background_run_outlives_its_starter_and_takes_typing(path, until):
    subprocess.run([sys.executable, "-c", DETACH, build(ECHO, "arm"), path], check=True)
    with open_source(path) as source:
        until(lambda: source.status().state == "waiting")
        source.send_input(b"hello\n")
        until(lambda: not source.status().live)
        assert source.status().exit_status == 5
        assert b"got hello" in source.read(output(1000))


def test_a_background_run_that_cannot_start_says_why(path):
    started = background.start(Request(GuestOptions(argv=(str(path.parent / "none"),)), str(path)))
    with pytest.raises(BlockwattError, match="none"):
        started.wait_until_ready()
    assert not list(path.parent.iterdir())


def test_cancelling_a_background_run_saves_it(path):
    started = background.start(Request(GuestOptions(argv=(str(build(ECHO, "arm")),)), str(path)))
    assert started.wait_until_ready() == path
    started.cancel()
    with open_source(path) as source:
        assert source.status().state == "stopped"


def test_the_guest_does_not_see_the_files_of_its_own_run(path, until):
    (path.parent / "mine").touch()
    command = [sys.executable, "-m", "blockwatt", "record", "-o", path, build(LIST, "arm")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=path.parent, **pipes) as process:
        until(path.with_name(f"{path.name}.wal").exists)
        assert sorted(process.communicate(b"\n")[0].split()) == [b".", b"..", b"mine"]
