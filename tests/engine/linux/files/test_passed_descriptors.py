"""Descriptors that the shell passes on, and the host's limit on open files."""

import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path

from support import BLOCKWATT, build, native_busybox, tool

HERE = Path(__file__).parent


def bash(script, cwd, **options):
    """In the script, `record` runs Blockwatt and `$box` is busybox."""
    command = shlex.join(map(str, BLOCKWATT))
    head = f'box={native_busybox()}; record() {{ exec {command} record -o run.duckdb "$@"; }}; '
    return subprocess.Popen(
        [tool("bash"), "-c", head + script], cwd=cwd, stdout=subprocess.PIPE, text=True, **options
    )


def test_guest_has_the_shells_descriptors_and_no_others(tmp_path):
    (tmp_path / "in").write_text("file\n")
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/inside").touch()
    guest = (
        "$0 cat $1; $0 cat <&7; $0 cat /proc/self/fd/7; echo out >&3; $0 ls /dev/fd/8/; "
        "$0 ls /proc/$$/fd; read word <&$2; echo got $word >&$2; eval exec $2\\>\\&-; read end"
    )
    ours, theirs = socket.socketpair()
    with ours, theirs:
        script = (
            f"record -- $box sh -c '{guest}' $box <(echo pipe) 4 "
            f"4<&{theirs.fileno()} {theirs.fileno()}<&- 7<in 3>out 8<folder"
        )
        shell = bash(script, tmp_path, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()])
        theirs.close()
        ours.settimeout(60)
        ours.sendall(b"hello\n")
        # The end comes while the guest still waits for its standard input.
        with ours.makefile() as answers:
            assert answers.read() == "got hello\n"
    assert shell.poll() is None
    lines = shell.communicate("\n")[0].split()
    assert lines == ["pipe", "file", "file", "inside", *"01234", "63", *"78"]
    assert (shell.returncode, (tmp_path / "out").read_text()) == (0, "out\n")


def test_detached_guest_has_them_too(tmp_path):
    shell = bash("record -q --detach -- $box sh -c '$0 cat <&5 >&6' $box 5<<<hi 6>&1", tmp_path)
    assert shell.communicate()[0] == "hi\n"


def test_api_keeps_its_callers_descriptors(tmp_path):
    code = (
        "import blockwatt, os, sys; "
        "blockwatt.record([sys.argv[1], 'sh', '-c', 'echo leaked >&' + sys.argv[2]], 'run.duckdb');"
        "os.write(int(sys.argv[2]), b'still open')"
    )
    reader, writer = os.pipe()
    command = [sys.executable, "-c", code, native_busybox(), str(writer)]
    subprocess.run(command, cwd=tmp_path, pass_fds=[writer], check=True, capture_output=True)
    os.close(writer)
    with open(reader) as pipe:
        assert pipe.read() == "still open"


def test_guests_together_have_more_files_than_the_hosts_limit(tmp_path):
    program = build(HERE / "many_files.c", "aarch64")
    shell = bash(f"ulimit -n 100; record -- {program}", tmp_path)
    assert (shell.communicate()[0], shell.returncode) == ("ok\n", 0)
