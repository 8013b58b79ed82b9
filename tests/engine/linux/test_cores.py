"""Guests see time pass as on several cores, though one processor runs them."""

import os
import platform
import subprocess
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from support import ISAS, build
from support.alone import emulate

from blockwatt.costs.devices.catalog import default_device
from blockwatt.costs.devices.simulated import geometries
from blockwatt.engine import layouts, protocol
from blockwatt.engine.options import Core
from blockwatt.engine.waits import WaitKind

SOURCE = Path(__file__).with_name("subjects") / "cores.c"
FLAGS = "-O2", "-static", "-latomic"


def cores(mode, threads, isa="aarch64", **options):
    run = emulate([build(SOURCE, isa, FLAGS), mode, threads], **{"cpus": 4, **options})
    assert run.status == 0, run.stdout.decode() + run.explain()
    return run


def figures(run):
    return [int(word) for word in run.stdout.split()]


def test_linux_itself_agrees_on_cores_and_clocks():
    argv = [build(SOURCE, platform.machine(), FLAGS), "agree", "4"]
    result = subprocess.run(argv, capture_output=True, check=False)
    assert (result.returncode, int(result.stdout.split()[0])) == (0, len(os.sched_getaffinity(0)))


@pytest.mark.parametrize("isa", ISAS)
def test_all_ways_to_ask_agree_on_the_core_and_no_clock_goes_back(isa):
    assert figures(cores("agree", 4, isa)) == [4, 0]


def test_cores_that_may_not_be_used_are_not():
    some = tuple(Core(range(4), usable=number >= 2) for number in range(4))
    assert figures(cores("agree", 3, cores=some)) == [2, -1]


@pytest.mark.parametrize("speeds", [(1, 1, 1, 1), (0.25, 0.25, 1, 1)])
def test_a_queue_shares_out_by_speed_and_each_core_is_busy_throughout(speeds):
    found = figures(cores("queue", 4, cores=tuple(Core(range(4), speed) for speed in speeds)))
    assert found[::2] == approx([1500 * speed / sum(speeds) for speed in speeds], rel=0.1)
    assert all(80 <= busy_percent <= 100 for busy_percent in found[1::2])


@pytest.mark.parametrize("isa", ["aarch64", "x86_64"])
def test_a_lock_that_is_held_briefly_is_seldom_waited_for(isa):
    """Of 1,500 jobs. Were a woken thread stopped just as it has the lock, every job would wait."""
    locks = {
        lock.lock_id: lock
        for sent in cores("mutex", 4, isa).of(protocol.Locks)
        for lock in sent.locks
    }
    assert 3 <= sum(lock.waits for lock in locks.values()) < 100


@pytest.mark.parametrize("isa", ISAS)
def test_spinning_is_bounded_and_noted_as_waiting(isa):
    """Three threads spin while one works. With whole turns, the work would be a 200th of all."""
    run = cores("spin", 4, isa)
    sent = b"".join(part.waits for part in run.of(protocol.Progress))
    waits = np.frombuffer(sent, layouts.WAIT_ROW)
    spun = waits[waits["kind"] == WaitKind.SPIN]
    after_its_forerunner = (spun["tid"] - spun["after_tid"]) % 4 == 1
    assert 35 <= after_its_forerunner.sum() <= 39
    assert run.of(protocol.Status)[-1].instructions < 1.5 * 4 * 40 * 5000 * 8


def test_each_core_has_its_own_line_of_proc_stat():
    """Its thread works for 1, 2 or 3 s, at 100 ticks each."""
    lines = cores("stat", 3, clock_rate=2 * 10**6).stdout.decode().splitlines()
    ticks = [[int(word) for word in line.split()[1:5]] for line in lines[:5]]
    busy = [user + system for user, _, system, _ in ticks]
    # Starting the program and ending a thread take time too.
    assert (busy[1] > 100, busy[2:]) == (True, approx([200, 300, 0], abs=8))
    assert busy[0] == sum(busy[1:])
    assert [sum(row) for row in ticks[1:]] == approx([sum(ticks[4])] * 4, abs=2)


def test_a_timer_on_cpu_time_counts_that_of_all_cores():
    assert figures(cores("profile", 4)) == [approx(10_750, abs=750)]


def test_how_a_run_is_watched_changes_neither_its_order_nor_its_clock():
    def outcome(**options):
        run = cores("agree", 6, **options)
        status, waits = run.of(protocol.Status)[-1], run.of(protocol.Progress)
        rows = memoryview(b"".join(part.waits for part in waits)).cast("q")
        places = [rows[field :: len(layouts.WAIT_ROW)].tolist() for field in range(7)]
        return status.instructions, status.clock_ns, places

    shapes = geometries("aarch64", default_device("aarch64"))
    watched = outcome(cache="sampled", geometries=shapes, calls=True, flush_tlb=True)
    assert watched == outcome(tracing=False)
