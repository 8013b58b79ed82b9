"""Guests that hang, crash or ask too much end with a report, and their runs are whole."""

import platform
import re
import signal
from pathlib import Path

import pytest
from support import build, record
from support.alone import emulate

from blockwatt.engine import protocol

SOURCE = Path(__file__).parent / "subjects/endings.c"
by_width = pytest.mark.parametrize("isa", ["arm", "aarch64"])


def misbehave(isa, *arguments, **options):
    return emulate([build(SOURCE, isa), *arguments], **options)


def test_a_deadlock_says_who_waits_for_what():
    run = misbehave("aarch64", "deadlock")
    assert run.ending == "deadlock"
    assert re.fullmatch(
        r"deadlock: process 100 \(endings\) waits in wait4 for a child to end; "
        r"process 101 \(endings\) waits in read for a pipe; "
        r"thread 102 of process 100 \(locker\) waits in futex for the futex at 0x\w+",
        *run.notes,
    )


def test_a_fork_bomb_meets_the_task_limit_and_the_run_is_saved(tmp_path):
    run = record(tmp_path / "run.duckdb", [build(SOURCE, "arm"), "forks"], "--task-limit", 50)
    assert run.status == 128 + signal.SIGKILL
    assert b"limit of 50 processes and threads (--task-limit)" in run.stderr
    assert run.sql("SELECT count(*) AS n FROM processes") == [{"n": 50}]


@by_width
def test_runaway_allocation_meets_the_memory_limit(isa):
    run = misbehave(isa, "hoard", memory_limit_bytes=64 << 20)
    assert run.ending == "limit"
    assert "limit of 64 MiB of memory (--memory-limit" in run.notes[0]
    assert run.peak_bytes < 160 << 20


@by_width
@pytest.mark.parametrize("manner", ["churn", "share"])
def test_freed_and_shared_pages_cost_nothing(isa, manner):
    """Either guest would otherwise hold 384 MiB or more."""
    run = misbehave(isa, manner, memory_limit_bytes=64 << 20)
    assert (run.stdout, run.ending) == (b"ok\n", "exited"), run.explain()
    assert run.peak_bytes < 160 << 20


def test_a_crash_leaves_a_whole_run_with_its_signal_and_symbol(tmp_path):
    run = record(tmp_path / "run.duckdb", [build(SOURCE, "arm"), "crash"])
    assert run.status == 128 + signal.SIGSEGV
    assert re.search(rb"SIGSEGV.*stumble", run.stderr), run.stderr
    assert "stumble" in {row["name"] for row in run.report("function")["rows"]}


def test_a_signal_gives_the_hosts_exit_status_on_mips():
    run = misbehave("mipsel", "crash")
    assert (run.status, run.processes[100].signal) == (128 + signal.SIGSEGV, "SIGSEGV")


@pytest.mark.parametrize("isa", ["i386", "x86_64"])
def test_a_vex_instruction_is_refused(isa):
    run = misbehave(isa, "avx")
    assert (run.stdout, run.processes[100].signal) == (b"", "SIGILL")
    assert "`vpaddd xmm0, xmm1, xmm2` at" in run.notes[0]


@pytest.mark.parametrize("isa", ["aarch64", "mipsel"])
def test_an_unknown_system_call_fails_and_is_noted(isa):
    run = misbehave(isa, "unknown")
    assert run.stdout == b"ok\n"
    assert [note.partition(" is not supported")[0] for note in run.notes] == [
        "the system call swapoff",
        "the system call number 9999",
    ]


def test_calls_are_printed_and_counted():
    run = misbehave("aarch64", "open", strace=True)
    lines = run.stderr.decode().splitlines()
    assert r'[100] openat(-100, "a \"b\"\n", 0, 0) = -1 ENOENT (No such file or directory)' in lines
    assert lines[-1] == "[100] exit_group(0) = ?"
    totals = {total.name: total for event in run.of(protocol.Syscalls) for total in event.totals}
    assert sum(total.calls for total in totals.values()) == len(lines)
    assert (totals["openat"].errors, totals["write"].bytes_written) == (1, len("ok\n"))


def test_exec_of_the_hosts_own_isa_fails_with_a_note_and_never_runs_natively(tmp_path):
    source = 'int creat(char *, int); int main() { creat("ran", 0600); }'
    run = misbehave("mipsel", "exec", build(source, platform.machine()), cwd=tmp_path)
    assert run.stdout == b"Accessing a corrupted shared library\nok\n"
    assert f"built for {platform.machine()}, and this run executes mipsel" in run.notes[0]
    assert list(tmp_path.iterdir()) == []
