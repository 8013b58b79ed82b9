"""A run with very many waits keeps few of them, and replays as arithmetic says it must."""

import heapq
from collections import Counter, defaultdict

import numpy as np
import pytest
from pytest import approx
from support.runs import write_run

from blockwatt.engine import protocol
from blockwatt.engine.store.read.stretches import stretches
from blockwatt.engine.store.saved import SavedRun
from blockwatt.engine.store.write import waits as wait_tables
from blockwatt.engine.waits import WaitKind

ROUNDS = 6000


class Recording:
    def __init__(self):
        self.work, self.rows, self.so_far = Counter(), [], 0

    def run(self, tid, work):
        """Gives the place that the thread has come to."""
        self.work[tid] += work
        self.so_far += work
        return tid, self.work[tid], self.so_far

    def follow(self, tid, place, kind=WaitKind.FUTEX, delay_ns=0):
        if place:
            after, work, when = place
            self.so_far += delay_ns
            times = delay_ns, delay_ns, -1, self.so_far, when
            self.rows.append((tid, self.work[tid], kind, after, work, *times))
            self.run(tid, 1)

    def stored(self, path, rows_a_message=5000):
        rows = np.array(self.rows, np.int64)
        parts = np.split(rows, range(rows_a_message, len(rows), rows_a_message))
        events = [
            protocol.Counts(0, None, sum(self.work.values()), 0, b""),
            protocol.Progress(0, [(tid, work, work) for tid, work in self.work.items()], b""),
            *(protocol.Progress(0, [], part.tobytes()) for part in parts),
        ]
        write_run(path, events)
        run = SavedRun(path, path.name)
        found = run.read(stretches())
        run.close()
        return found


def chain(recording, place=None):
    for turn in range(8 * ROUNDS):
        recording.follow(1 + turn % 8, place)
        place = recording.run(1 + turn % 8, 1000 + turn % 7 * 100)
    return lambda cores: 1


def half_serial(recording):
    for _ in range(ROUNDS):
        start, ends = recording.run(1, 8000), []
        for tid in range(2, 10):
            recording.follow(tid, start)
            ends.append(recording.run(tid, 1000))
        for end in ends:
            recording.follow(1, end)
    return lambda cores: (1 + 1 / cores) / 2


def quarter_locked(recording, released=None):
    for turn in range(8 * ROUNDS):
        recording.follow(1 + turn % 8, released)
        released = recording.run(1 + turn % 8, 1000)
        recording.run(1 + turn % 8, 3000)
    return lambda cores: max(1 / 4, 1 / cores)


def pipeline(recording):
    """The third of four stages is the slowest, and a pipe holds 16 records."""
    written, read = defaultdict(lambda: None), defaultdict(lambda: None)
    for step in range(2 * ROUNDS):
        for stage, lag, work in ((1, 0, 1000), (2, 15, 2000), (3, 30, 4000), (4, 30, 1000)):
            if (record := step - lag) >= 0:
                recording.follow(stage, written[stage - 1, record], WaitKind.PIPE)
                read[stage, record] = recording.run(stage, 10)
                recording.run(stage, work)
                recording.follow(stage, read[stage + 1, record - 16], WaitKind.PIPE)
                written[stage, record] = recording.run(stage, 10)
    # On two cores it depends on whether the slowest stage gets one to itself.
    return {1: 1, 4: 1 / 2, 8: 1 / 2}.get


def in_phases(recording):
    """A chain; one long stretch; and eight that need nothing of each other."""
    chain(recording)
    serial = sum(recording.work.values())
    start = recording.run(8, serial)
    for tid in range(11, 19):
        recording.follow(tid, start, WaitKind.START)
        recording.follow(8, recording.run(tid, serial // 4), WaitKind.EXIT)
    for _ in range(ROUNDS):
        recording.follow(8, (0, 0, 0), WaitKind.SLEEP, delay_ns=1234)
    return lambda cores: (1 + 1 / cores) / 2


def elapsed_over_work(found, cores):
    """All that can run share the cores evenly. Times are left out."""
    tid, work, after = [*found.tid.tolist(), 0], found.work.tolist(), found.after_id.tolist()
    done, followers, running = {-1}, defaultdict(list), []
    served = elapsed = 0

    def reach(stretch):
        if after[stretch] in done:
            heapq.heappush(running, (served + work[stretch], stretch))
        else:
            followers[after[stretch]].append(stretch)

    for stretch in range(len(work)):
        if tid[stretch] != tid[stretch - 1]:
            reach(stretch)
    while running:
        elapsed += (running[0][0] - served) * max(1, len(running) / cores)
        served, stretch = heapq.heappop(running)
        done.add(stretch)
        for each in followers.pop(stretch, []) + [stretch + 1] * (tid[stretch + 1] == tid[stretch]):
            reach(each)
    assert len(done) == len(work) + 1, "the waits go in a circle"
    return elapsed / sum(work)


@pytest.mark.parametrize("shape", [chain, half_serial, quarter_locked, pipeline, in_phases])
def test_a_folded_run_takes_its_known_time_on_any_cores(shape, tmp_path):
    recording = Recording()
    known = shape(recording)
    found = recording.stored(tmp_path / "run.duckdb")
    assert (found.kind > 0).sum() <= wait_tables.MOST_WAITS < len(recording.rows) / 2
    assert {tid: found.work[found.tid == tid].sum() for tid in recording.work} == recording.work
    assert found.delay_ns.sum() == sum(row[5] for row in recording.rows)
    for cores in filter(known, (1, 2, 4, 8)):
        assert elapsed_over_work(found, cores) == approx(known(cores), rel=0.04), cores


def test_waits_at_random_never_fold_into_a_circle_and_fold_alike_however_they_arrive(tmp_path):
    recording, random = Recording(), np.random.default_rng(0)
    places = [recording.run(tid, 5) for tid in range(1, 41)]
    for tid, back, work in random.integers(1, (41, 40, 3000), (40_000, 3)).tolist():
        if places[-back][0] != tid:
            recording.follow(tid, places[-back])
        places.append(recording.run(tid, work))
    found = recording.stored(tmp_path / "one.duckdb")
    assert elapsed_over_work(found, 1) == approx(1)
    again = recording.stored(tmp_path / "other.duckdb", 777)
    assert all(map(np.array_equal, found, again))
