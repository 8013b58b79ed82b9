"""The placement of made-up stretches, whose times are worked out by hand."""

from typing import NamedTuple

import numpy as np
import pytest

from blockwatt.costs.devices import edits
from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.clusters import confine
from blockwatt.engine.pricing.activity import Activity
from blockwatt.engine.pricing.counts import Counts
from blockwatt.engine.pricing.epochs import Cells
from blockwatt.engine.pricing.replay.replay import Replay
from blockwatt.engine.pricing.replay.work import Work
from blockwatt.engine.store.read.counts import Epochs, TimelineRows
from blockwatt.engine.store.read.stretches import Stretches
from blockwatt.engine.waits import WaitKind as Kind

#: Instructions a second on the fastest core. Any other takes three times as long.
RATE, SLOWER = 1000, 3
#: Cores 0 to 3 are little, and 4 to 7 big.
BOARD = "exynos-5422"


class S(NamedTuple):
    """A stretch. `after` is a place in the list."""

    tid: int
    seconds: float
    after: int = -1
    kind: Kind = Kind.NONE
    delay: float = 0
    idle: float = 0
    epoch: int = 0
    cores: int = -1
    weight: int = 1024
    lock: int = -1


class Linear(NamedTuple):
    cells: Cells
    kind: int
    bytes_a_second: dict

    def by_cell(self, figure):
        seconds = self.cells.instructions / RATE
        if figure == "memory_bytes":
            return seconds * [self.bytes_a_second.get(tid, 0) for tid in self.cells.tid]
        return seconds * (SLOWER if self.kind else 1)


def replay(stretches, cpus=1, device="cortex-a9", bytes_a_second=None, priced=None):
    s = S(*map(np.array, zip(*stretches, strict=True)))
    work, zeros = np.rint(s.seconds * RATE).astype(int), np.zeros(len(s.tid), int)
    times = s.delay * 1e9, s.idle * 1e9
    placed = s.cores.astype(object), s.weight
    found = Stretches(s.tid, s.epoch, work, work, *placed, s.kind, s.after, *times, s.lock)
    activity, counts = Activity(), Counts()
    activity.replace_last(TimelineRows(s.epoch, s.tid, zeros, work))
    counts.add(zeros + 1, s.tid, zeros, work)
    numbers = np.unique(s.epoch)
    epochs = Epochs(
        numbers, *(np.full(len(numbers), n) for n in (1, 1, 0, 0)[: len(Epochs._fields) - 1])
    )
    cells = Cells(activity, counts, epochs, np.ones(1, int))
    device = load_device(device) if isinstance(device, str) else device

    def costs(kind):
        (set() if priced is None else priced).add(kind)
        return Linear(cells, kind, bytes_a_second or {})

    return Replay(Work(found, cells), device, cpus, costs)


def play(*args, **options):
    """The schedule, checked for what holds of every one."""
    schedule = replay(*args, **options).schedule
    p, path = schedule.pieces, schedule.path
    for owner in (p.core, p.tid):
        for each in np.unique(owner):
            assert (p.start[owner == each][1:] >= p.end[owner == each][:-1]).all()
    assert (p.busy_seconds <= p.end - p.start + 1e-9).all()
    assert p.instructions.sum() == sum(round(each.seconds * RATE) for each in args[0])
    assert (path.waited_seconds >= 0).all()
    filled = (path.end - path.start + path.waited_seconds).sum()
    assert filled == pytest.approx(schedule.elapsed_seconds) == p.end.max()
    return schedule


def elapsed(*args, **options):
    return pytest.approx(play(*args, **options).elapsed_seconds, rel=0.011)


def ends(schedule):
    return dict(zip(schedule.pieces.tid.tolist(), schedule.pieces.end.tolist(), strict=True))


@pytest.mark.parametrize(("cpus", "seconds"), [(1, 5), (2, 2.5), (4, 1.25), (5, 1), (8, 1)])
def test_threads_share_the_cores_fairly(cpus, seconds):
    schedule = play([S(tid, 1) for tid in range(1, 6)], cpus)
    assert list(ends(schedule).values()) == pytest.approx([seconds] * 5, rel=0.02)


def test_earlier_work_does_not_keep_a_thread_from_its_turn():
    parent = [S(1, 5), S(1, 0.001), S(1, 0.001), S(1, 0.001)]
    children = [S(tid, 1, tid - 2, Kind.START) for tid in (2, 3, 4)]
    assert elapsed(parent + children, 2) == 6.5


def test_a_nice_thread_gets_less_of_a_core():
    found = ends(play([S(1, 3), S(2, 3, weight=512)]))
    assert found == pytest.approx({1: 4.5, 2: 6}, rel=0.01)


def test_a_thread_that_wakes_does_not_wait_out_a_busy_one():
    found = ends(play([S(1, 5), S(2, 0.001, kind=Kind.SLEEP, delay=1)]))
    assert found == pytest.approx({1: 5.001, 2: 1.001})


def test_the_fastest_free_core_is_taken_and_no_other_is_priced():
    priced = set()
    schedule = play([S(tid, 1) for tid in range(1, 5)], device=BOARD, priced=priced)
    assert (sorted(schedule.pieces.core), priced) == ([4, 5, 6, 7], {0})


def test_a_thread_moves_to_a_faster_core_that_falls_free():
    schedule = play([S(tid, 1) for tid in range(1, 6)], device=BOARD)
    assert schedule.elapsed_seconds == pytest.approx(1 + 2 / 3)
    assert schedule.cores()[0].seconds == pytest.approx(1)
    assert schedule.path.core.tolist() == [0, 4]


def test_affinity_and_chosen_cores_confine_threads():
    pinned = [S(1, 1, cores=0b1), S(2, 1, cores=0b1), S(3, 1)]
    assert elapsed(pinned, device=BOARD) == 2 * SLOWER
    assert elapsed([S(1, 1), S(1, 1, cores=0b10), S(1, 1)], device=BOARD) == 2 + SLOWER
    big = confine(load_device(BOARD), "4-5", None)
    assert set(play(pinned, device=big).pieces.core) == {4, 5}
    assert any("pinned" in note for note in replay(pinned, device=big).notes())


def test_the_critical_path_and_the_locks_follow_the_waits():
    stretches = [S(1, 1), S(1, 0.5), S(1, 1, 4, Kind.EXIT), S(2, 2, 0, Kind.FUTEX, lock=7)]
    stretches += [S(2, 1, kind=Kind.SLEEP, delay=0.25), S(3, 0.5, 0, Kind.FUTEX, lock=8)]
    schedule = play(stretches, 4)
    path = schedule.path
    assert [*zip(path.tid, path.waited_for, path.waited_seconds, path.after_tid, strict=True)] == [
        (1, "", 0, -1),
        (2, "futex", 0, 1),
        (2, "sleep", 0.25, -1),
        (1, "exit", 0, 2),
    ]
    assert [*zip(*schedule.locks, strict=True)] == [(7, 2, 1, 2), (8, 3, 1, 0)]
    assert schedule.axis.idle_seconds.tolist() == [0.25]


def test_cores_share_the_bandwidth_of_memory():
    device = edits.set_device_figure(load_device("cortex-a9"), "bandwidth.shared", "3e9")
    threads = [S(tid, 1) for tid in range(1, 5)]
    asked = {1: 2e9, 2: 2e9, 3: 0.5e9}
    # For a second the two hungry ones get 1.25e9 each, and then 1.5e9.
    assert ends(play(threads, 4, device, asked)) == pytest.approx({1: 1.5, 2: 1.5, 3: 1, 4: 1})
    assert any("bandwidth" in note for note in replay(threads, 4, device, asked).notes())
    assert elapsed(threads[:1], 4, device, {1: 6e9}) == 2


def test_polling_does_not_set_the_time_but_sleep_does():
    def waiter(kind, last, idle=0):
        timers = [S(2, 0.001, kind=kind, delay=1, idle=idle)] * 3
        return [S(1, 1), *timers, S(2, 0.001, 0, last)]

    assert elapsed(waiter(Kind.TIMEOUT, Kind.FUTEX), 2) == 1
    assert elapsed(waiter(Kind.SLEEP, Kind.KILLED), 2) == 1
    assert elapsed(waiter(Kind.SLEEP, Kind.FUTEX), 2) == 3
    assert elapsed(waiter(Kind.OUTSIDE, Kind.KILLED), 2) == 3
    assert elapsed(waiter(Kind.TIMEOUT, Kind.FUTEX, idle=1), 2) == 3


def test_an_epoch_ends_when_as_much_work_is_done():
    stretches = [S(1, 1), S(1, 1, epoch=1), S(2, 3), S(2, 1, epoch=1)]
    assert play(stretches, 2).axis.end.tolist() == pytest.approx([2, 4])


def test_waits_that_go_in_a_circle_still_end():
    circle = [S(1, 1, 2, Kind.EXIT), S(2, 1, 2, Kind.EXIT), S(3, 2, 1, Kind.SPIN)]
    assert ends(play(circle, 4)) == {3: 2, 1: 3, 2: 3}
    assert elapsed([S(1, 1, 1, Kind.FUTEX), S(2, 1, 0, Kind.FUTEX)], 2) == 2


@pytest.mark.parametrize("seed", range(12))
def test_any_run_keeps_its_order_and_its_bounds(seed):
    random = np.random.default_rng(seed)
    # In an order in which they could have run, and then sorted by thread.
    tid, stretches = random.integers(1, 9, 120), []
    place = np.argsort(np.argsort(tid, kind="stable"))
    for n, each in enumerate(tid.tolist()):
        other = random.integers(n + 1)
        after = place[other] if tid[other] != each and random.random() < 0.5 else -1
        delay = 0.1 * (after < 0 and random.random() < 0.2)
        kind = Kind(random.choice([Kind.SLEEP, Kind.TIMEOUT])) if delay else Kind.FUTEX
        cores = int(random.choice([-1, -1, 0b1, 0b110000]))
        stretches.append(S(each, random.integers(1, 300) / RATE, after, kind, delay, 0, n, cores))
    stretches.sort(key=lambda each: each.tid)
    device = edits.set_device_figure(load_device(BOARD), "bandwidth.shared", "1e9")
    schedule = play(stretches, 8, device, dict.fromkeys(range(9), 4e8 * (seed % 3)))
    p = schedule.pieces
    for each in stretches:
        assert all(each.cores >> int(core) & 1 for core in p.core[p.epoch == each.epoch])
        if each.after >= 0:
            before = p.end[p.epoch == stretches[each.after].epoch].max()
            assert p.start[p.epoch == each.epoch].min() >= before
    work = sum(each.seconds for each in stretches)
    assert (p.busy_seconds / np.where(p.core < 4, SLOWER, 1)).sum() == pytest.approx(work)
    assert schedule.elapsed_seconds >= work * 0.4 * (seed % 3)


def test_a_cells_sum_does_not_depend_on_how_its_rows_came():
    prices, sums = np.array([0.1, 1e8, 0.3]), set()
    for blocks, counts in (([0, 1, 2], [3, 1, 7]), ([2, 0, 1, 2, 0], [3, 1, 1, 4, 2])):
        activity, ones = Activity(), np.ones(len(blocks), int)
        activity.replace_last(TimelineRows(ones, ones, np.array(blocks), np.array(counts)))
        assert (activity.block.tolist(), activity.count.tolist()) == ([0, 1, 2], [3, 1, 7])
        sums.add(activity.totals(prices).item())
    assert len(sums) == 1
