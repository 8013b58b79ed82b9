"""What a run notes of who had to follow whom, and of locks."""

import os
from pathlib import Path

import numpy as np
import pytest
from support import build
from support.alone import emulate

import blockwatt
from blockwatt.engine import layouts, protocol
from blockwatt.engine.waits import WaitKind

KINDS = {
    WaitKind.PIPE: ["pipe", "room", "end"],
    WaitKind.SOCKET: ["stream", "window", "datagram", "accept"],
    WaitKind.FILE: ["eventfd"],
    WaitKind.IPC: ["mq", "msg", "sem"],
    WaitKind.SIGNAL: ["sigwait", "signalfd"],
    WaitKind.EXIT: ["wait", "join"],
    WaitKind.FUTEX: ["barrier"],
    WaitKind.SPIN: ["spin"],
    None: ["unrelated", "detached", "used-as-lock"],
}
#: The least that the guest's `work` takes.
WORK = 300_000


@pytest.fixture(scope="module", params=[("aarch64", 1), ("x86_64", 4)], ids=str)
def run(request):
    isa, cpus = request.param
    guest = build(Path(__file__).with_name("subjects") / "orders.c", isa)
    run = emulate([guest], cpus=cpus, calls=True)
    assert run.status == 0, run.stdout.decode() + run.explain()
    return run


def waits_of(run):
    return np.frombuffer(b"".join(one.waits for one in run.of(protocol.Progress)), layouts.WAIT_ROW)


def test_a_thread_follows_what_it_needed_though_it_never_waited(run):
    waits, found = waits_of(run), {}
    for name, first, second in map(str.split, run.stdout.decode().splitlines()):
        both = waits[(waits["tid"] == int(second)) & (waits["after_tid"] == int(first))]
        found[name] = set(both["kind"][both["after_work"] > WORK].tolist())
    assert found == {name: {kind} - {None} for kind, names in KINDS.items() for name in names}


def test_times_are_kept_with_their_kind(run):
    waits = waits_of(run)
    own = waits[waits["tid"] == 100]
    sleeps, timeouts = (own[own["kind"] == kind] for kind in (WaitKind.SLEEP, WaitKind.TIMEOUT))
    assert sleeps["delay_ns"].tolist() == pytest.approx([50e6] * 19, rel=1e-3)
    assert timeouts["delay_ns"].tolist() == pytest.approx([1e6] * 7, rel=1e-2)
    # Each child works while its parent sleeps.
    assert all(sleeps["idle_ns"] < sleeps["delay_ns"] - WORK)


def test_a_lock_has_its_name_its_place_and_an_exact_count(run):
    locks = {lock.name: lock for sent in run.of(protocol.Locks) for lock in sent.locks}
    lock = locks["never_woken+0x8"]
    assert (lock.pid, lock.waits, lock.context_id is None) == (100, 7, False)
    assert run.blocks[lock.block_id].code.endswith((b"\x01\x00\x00\xd4", b"\x0f\x05"))
    assert (waits_of(run)["lock_id"] == lock.lock_id).sum() == 7


MANY_LOCKS = """
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
static int words[6000];
int main(void) {
    for (int i = 0; i < 6000; i++)
        syscall(SYS_futex, &words[i], FUTEX_WAIT_PRIVATE, 0, &(struct timespec){0, 10000});
}
"""


def test_locks_are_bounded_and_their_sum_stays_exact():
    run = emulate([build(MANY_LOCKS, "aarch64")])
    locks = {lock.lock_id: lock for sent in run.of(protocol.Locks) for lock in sent.locks}
    assert (len(locks), sum(lock.waits for lock in locks.values())) == (4001, 6000)
    assert any("more than 4,000 locks" in note for note in run.notes)


def test_a_run_that_is_stopped_while_it_waits_for_input_lasts_until_then():
    guest = build("#include <unistd.h>\nint main(void) { char c; read(0, &c, 1); }", "aarch64")
    silent, other_end = os.pipe()
    with blockwatt.record([guest], stdin=silent, timeout=1.5, cache="off") as run:
        idle = "(SELECT sum(idle_ns) / 1e9 FROM _raw.epochs)"
        (row,) = run.sql(f"SELECT elapsed_seconds, {idle} AS idle FROM run")
    os.close(silent)
    os.close(other_end)
    assert 0 < row["idle"] < row["elapsed_seconds"] < row["idle"] + 0.01
