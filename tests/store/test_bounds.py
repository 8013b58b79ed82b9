"""A run's size is bounded, and its totals stay exact."""

import random
from collections import Counter

import pytest
from support.runs import count_rows, write_run

from blockwatt.engine import events as ev
from blockwatt.engine.live.source import open_source
from blockwatt.engine.store import counts, output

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
    monkeypatch.setattr(counts, "_LOOSE_COUNT_ROWS", 300)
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
