"""A run's size is bounded, and its totals stay exact."""

import json
import random
from collections import Counter

import pytest
from support.runs import calls, contexts, count_rows, simulated, write_run

from blockwatt.costs.devices.geometry import Unit
from blockwatt.engine import protocol as ev
from blockwatt.engine.live.source import open_source
from blockwatt.engine.store.write import counts, output, sums

ADD = bytes.fromhex("010080e0")
SETUP = [
    ev.Process(1, 0, ("guest",), "running", 0),
    ev.Thread(1, 1, "a"),
    ev.Thread(2, 1, "b"),
    ev.Image(0, "guest", None),
    ev.Blocks([ev.Block(n, 0, 4 * n, 4 * n, "a32", 1, ADD, 0) for n in range(20)]),
]
STATUS = ev.Status("running", True, 0, 0)


def ask(path, query):
    with open_source(path) as source:
        return [tuple(row) for row in source.rows(query).rows]


def test_merging_bounds_the_timeline_and_keeps_totals_windows_and_gaps(tmp_path, monkeypatch):
    monkeypatch.setattr(counts, "TIMELINE_ROWS", 1500)
    monkeypatch.setattr(sums, "LOOSE_ROWS", 300)
    chance, events, expected = random.Random(1), list(SETUP), Counter()
    for epoch in range(600):
        window = [1, None, 2, 3][epoch // 150]
        rows = [(tid, n, chance.randrange(1, 999)) for tid in (1, 2) for n in range(20) if window]
        expected.update({(window, tid, n): count for tid, n, count in rows})
        idle_ns = 10**9 if epoch == 77 else 5
        size = sum(row[2] for row in rows) or 100
        events.append(ev.Counts(epoch, window, size, idle_ns, count_rows(*rows)))
        events += [STATUS] * (epoch % 15 == 0)
    path = write_run(tmp_path / "run.duckdb", events)

    assert ask(path, "SELECT count(*) FROM _raw.timeline")[0][0] <= 1500 + 15 * 40
    assert ask(path, "SELECT count(*) FROM _raw.counts")[0][0] <= 300 + 40
    totals = sorted((*key, count) for key, count in expected.items())
    assert ask(path, "SELECT window_id, tid, block_id, count FROM counts ORDER BY ALL") == totals
    by_epoch = "SELECT window_id, tid, block_id, sum(count) FROM _raw.timeline JOIN _raw.epochs"
    assert ask(path, f"{by_epoch} USING (epoch) GROUP BY ALL ORDER BY ALL") == totals
    assert ask(path, "SELECT sum(idle_ns) FROM _raw.epochs") == [(10**9 + 599 * 5,)]
    assert ask(path, "SELECT epoch FROM epochs WHERE idle_seconds >= 1") == [(77,)]
    assert ask(path, "SELECT untraced_instructions FROM run") == [(150 * 100,)]
    assert ask(path, "SELECT count(*) FROM epochs WHERE window_id = 1")[0][0] > 3
    with open_source(path) as source:
        assert source.status().timeline_revision > 0


def test_epochs_that_span_many_commits_are_summed_and_not_merged(tmp_path, monkeypatch):
    monkeypatch.setattr(counts, "TIMELINE_ROWS", 1000)
    rows, events = count_rows(*((1, block, 3) for block in range(20))), list(SETUP)
    for epoch in range(25):
        events += [ev.Counts(epoch, 1, 60, 0, rows), STATUS] * 8
    path = write_run(tmp_path / "run.duckdb", events)
    assert ask(path, "SELECT count(*) FROM _raw.timeline")[0][0] <= 1000 + 20
    assert ask(path, "SELECT epoch, sum(count) FROM _raw.timeline GROUP BY ALL ORDER BY ALL") == [
        (epoch, 8 * 60) for epoch in range(25)
    ]


def spanned_epochs(epochs, spans):
    """Each epoch runs every block `epoch + 1` times; a span is (first, last)."""
    events = list(SETUP)
    for epoch in range(epochs):
        for number, (first, last) in enumerate(spans):
            if epoch in (first, last + 1):
                events.append(ev.Span(number, "s", 1, False, first, last if epoch > last else None))
        rows = count_rows(*((1, block, epoch + 1) for block in range(20)))
        events += [ev.Counts(epoch, 1, 20 * (epoch + 1), 0, rows), *[STATUS] * (epoch % 20 == 0)]
    return events


def test_merging_keeps_the_edges_of_spans(tmp_path, monkeypatch):
    monkeypatch.setattr(counts, "TIMELINE_ROWS", 1000)
    spans = [(3, 3), (5, 17), (9, 11), (150, 190)]
    path = write_run(tmp_path / "run.duckdb", spanned_epochs(200, spans))
    assert ask(path, "SELECT count(*) FROM epochs")[0][0] < 80
    within = "_raw.spans JOIN _raw.timeline ON epoch BETWEEN first_epoch AND last_epoch"
    assert ask(path, f"SELECT sum(count) FROM {within} GROUP BY span_id ORDER BY span_id") == [
        (20 * sum(range(first + 1, last + 2)),) for first, last in spans
    ]
    assert ask(path, "FROM notes") == []


def test_too_many_spans_give_way_to_the_bound_and_a_note_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(counts, "TIMELINE_ROWS", 1000)
    events = spanned_epochs(400, [(n, n) for n in range(0, 398, 2)])
    path = write_run(tmp_path / "run.duckdb", events)
    assert ask(path, "SELECT count(*) < 3000, sum(count) FROM _raw.timeline") == [
        (True, 20 * sum(range(401)))
    ]
    assert ask(path, "SELECT kind FROM notes") == [("spans",)]


def test_what_a_busy_recorder_left_loose_is_summed_at_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(sums, "LOOSE_ROWS", 10)
    shapes = ev.Units(
        [Unit("l1d_misses", {"size": 64, "ways": 2, "line": 32, "replacement": "lru"})]
    )
    met = simulated(shapes, edges=[(0, 1, 1)], accesses=[(1, 3, 2, 1)])
    path = write_run(tmp_path / "run.duckdb", [*SETUP, shapes, *[met] * 40])
    assert ask(path, "SELECT count FROM _raw.edges") == [(40,)]
    assert ask(path, "SELECT reads FROM _raw.accesses") == [(80,)]


def test_calls_and_misses_are_summed_and_their_totals_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(sums, "LOOSE_ROWS", 10)
    cache = {"size": 1024, "ways": 2, "line": 32, "replacement": "lru"}
    shapes = ev.Units([Unit("l1d_misses", cache), Unit("l2_misses", cache, (0,))])
    events = [*SETUP, shapes, contexts((0, None, 0), (1, 0, 5))]
    for step in range(1, 41):
        called = [(1, 0, 2, 5, 1, step), (2, 0, None, 5, 1, 2**33)]
        met = {
            "edges": [(0, 1, step)],
            "accesses": [(1, 3, 2, step)],
            "events": [(1, 3, 0, step, 1, 2, 3), (2, 4, 1, step, 0, 0, 0)],
        }
        counted = calls(counts=[(1, 1, 5, step)], calls=called)
        events += [counted, simulated(shapes, **met, error=step), STATUS]
    path = write_run(tmp_path / "run.duckdb", events)

    def summed(table, keys, values):
        assert ask(path, f"SELECT count(*) FROM _raw.{table}")[0][0] < 20
        totals = ", ".join(f"sum({value})" for value in values.split())
        return ask(path, f"SELECT {keys}, {totals} FROM _raw.{table} GROUP BY ALL ORDER BY ALL")

    assert ask(path, "FROM _raw.contexts") == [(0, None, 0), (1, 0, 5)]
    assert summed("calls", "tid, call_block_id", "count") == [(1, 2, 820), (2, None, 40 * 2**33)]
    assert summed("context_counts", "window_id, context_id, block_id", "count") == [(1, 1, 5, 820)]
    assert summed("edges", "from_block_id, to_block_id", "count") == [(0, 1, 820)]
    assert summed("accesses", "block_id", "reads writes") == [(3, 80, 820)]
    assert summed("events", "unit_id, block_id", "count write_backs") == [
        (0, 3, 820, 120),
        (1, 4, 820, 0),
    ]
    units = [(*row[:2], json.loads(row[2]), *row[3:]) for row in ask(path, "FROM _raw.units")]
    assert units == [(0, "l1d_misses", cache, [], 40), (1, "l2_misses", cache, [0], 40)]


@pytest.mark.parametrize("commit_every", [1, 7, 1000])
def test_only_the_end_of_long_output_is_kept_and_a_note_says_so(
    tmp_path, monkeypatch, commit_every
):
    monkeypatch.setattr(output, "KEPT_BYTES", 100)
    chance, events, written = random.Random(2), [], []
    for number in range(30):
        stream, data = chance.choice((1, 2)), chance.randbytes(chance.choice((0, 3, 20, 150)))
        written += [(stream, byte) for byte in data]
        events += [ev.Output(stream, data), *[STATUS] * (number % commit_every == 0)]
    path = write_run(tmp_path / "run.duckdb", events)

    chunks = ask(path, "SELECT position, stream, data FROM output")
    kept = [(stream, byte) for _, stream, data in chunks for byte in bytes.fromhex(data)]
    assert kept == written[-100:]
    assert chunks[0][0] == len(written) - 100
    assert ask(path, "SELECT kind FROM notes") == [("output",)]


def test_short_output_is_kept_whole_with_no_note(tmp_path):
    events = [ev.Output(1, b"a"), STATUS, ev.Output(1, b"\0"), ev.Output(1, b"\xff")]
    path = write_run(tmp_path / "run.duckdb", events)
    assert ask(path, "FROM output") == [(0, 1, "61"), (1, 1, "00ff")]
    assert ask(path, "FROM notes") == []


def test_a_timeline_of_few_keys_is_summed_long_before_it_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(counts, "_LOOSE_ROWS", 200)
    part = ev.Counts(0, 1, 20, 0, count_rows(*((1, n, 1) for n in range(20))))
    path = write_run(tmp_path / "run.duckdb", [*SETUP, *[part, part, part, STATUS] * 12])
    ((rows, total),) = ask(path, "SELECT count(*), sum(count) FROM _raw.timeline")
    assert (rows <= 260, total) == (True, 720)
