"""Who gets the processor, and how long a run outlasts its first process."""

import resource
import signal
from pathlib import Path

import pytest
from support import build
from support.alone import emulate

TESTS = Path(__file__).parent
STACK = resource.RLIMIT_STACK


def turns(*arguments, **options):
    program = build(TESTS / "subjects/turns.c", "aarch64")
    return emulate([program, *arguments], max_instructions=10**9, **options)


def figures(*arguments, **options):
    return [int(word) for word in turns(*arguments, **options).stdout.split()]


@pytest.mark.parametrize("call", ["getppid", "yield"])
def test_a_loop_of_calls_holds_up_neither_threads_nor_timers(call):
    """Natively, two threads start and end in about 10,000 polls, and 10 ms take more."""
    after_threads, after_sleep = figures(call)
    assert after_threads < 5000
    assert 1000 < after_sleep - after_threads < 20_000


def test_a_loop_is_not_always_stopped_while_it_holds_a_lock():
    (rounds,) = figures("hogs")
    assert rounds < 5000


def test_a_woken_thread_goes_ahead_of_busy_ones():
    """Their four turns would take 8 ms."""
    (latest_us,) = figures("sleeper")
    assert latest_us < 500


@pytest.mark.parametrize(("cpus", "ratio"), [(1, 1024 / 335), (2, 1)])
def test_niceness_counts_where_threads_outnumber_cores(cpus, ratio):
    """The weights are Linux's, for niceness 0 and 5."""
    plain, nice = figures("nice", cpus=cpus, time_slice=250_000)
    assert plain / nice == pytest.approx(ratio, rel=0.05)


def test_affinity_is_each_threads_own_on_several_cores(tmp_path):
    run = emulate([build(TESTS / "guests/processes.c", "aarch64")], cwd=tmp_path, cpus=70)
    assert run.stdout == b"ok\n"


def test_the_limit_on_processor_time_warns_each_second_and_then_kills():
    run = turns("limit", clock_rate=10**6, time_slice=10_000)
    assert (run.stdout, run.status) == (b"2 3 ", 128 + signal.SIGKILL)


def test_the_users_own_stack_limit_reaches_the_guest():
    """The guest needs 600 MiB of stack."""
    argv, before = [build(TESTS / "guests/paging.c", "aarch64"), "deep"], resource.getrlimit(STACK)
    try:
        statuses = []
        for soft in (8 << 20, resource.RLIM_INFINITY):
            resource.setrlimit(STACK, (soft, before[1]))
            statuses.append(emulate(argv).status)
    finally:
        resource.setrlimit(STACK, before)
    assert statuses == [128 + signal.SIGSEGV, 0]


def test_what_cannot_be_done_is_refused_with_a_note():
    assert [note.partition(" is not supported")[0] for note in turns("refused").notes] == [
        "the system call userfaultfd",
        "a real-time policy in sched_setscheduler",
        "a new namespace in unshare",
        "PTRACE_TRACEME in ptrace",
        "PR_SET_MM in prctl",
        "MAP_HUGETLB in mmap",
    ]


@pytest.mark.parametrize("manner", ["forks", "polls", "ticks"])
def test_leftovers_that_only_sleep_and_wake_end_the_run(manner):
    run = turns("outlive", manner)
    assert (run.ending, run.status) == ("exited", 3)
    (note,) = run.notes
    assert "only slept and woke, which were killed: process 101 (turns)" in note
    assert len(run.processes) < 150


@pytest.mark.parametrize("manner", ["late", "housekeeping", "bursts", "steady"])
def test_a_daemon_finishes_its_work(manner):
    run = turns("outlive", manner)
    assert (run.stdout, run.status, run.notes) == (b"done\n", 3, [])
