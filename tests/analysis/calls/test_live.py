"""A run that is followed as it grows gives the answers of one that is opened at the end."""

from types import SimpleNamespace

import pytest
from support.runs import calls, contexts, count_rows, open_writer

from blockwatt.analysis.reports.functions import FUNCTIONS
from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.question import Parts, Question
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import EVERYTHING, Scope
from blockwatt.costs.devices.catalog import load_device
from blockwatt.engine import protocol as ev
from blockwatt.engine.store.write import sums
from blockwatt.engine.symbols.table import Symbol

ADD = bytes.fromhex("010080e0")


@pytest.fixture
def live(tmp_path, monkeypatch):
    """Each step is a window in which f0 runs once and calls a new function n times."""
    monkeypatch.setattr(sums, "LOOSE_ROWS", 4)
    # Every row here is a new key, which summing would not pay for.
    monkeypatch.setattr(sums, "_LEAST_GAIN", 0)
    writer = open_writer(tmp_path / "run.duckdb")
    source = reader = writer.reader()

    def step(n):
        writer.add(ev.Blocks([ev.Block(n, 0, 16 * n, 16 * n, "a32", 1, ADD, 0)]))
        writer.add(contexts((n, 0 if n else None, n)))
        if n % 3 == 0:
            writer.add(ev.JitSymbols(0, [(16 * n, 4, f"f{n}")]))
        if n:
            writer.add(ev.Counts(n, n, n + 1, 0, count_rows((9, 0, 1), (9, n, n))))
            writer.add(calls(n, counts=[(9, 0, 0, 1), (9, n, n, n)], calls=[(9, 0, 0, n, n, n)]))
        writer.commit()

    writer.add(ev.Image(0, "guest", None))
    writer.add(ev.Process(9, 1, ("guest",), "running", 0))
    writer.add(ev.Thread(9, 9, "guest"))
    step(0)
    facts = Facts(source)
    part = Parts(source, facts)

    def rows(scope=EVERYTHING):
        profile = Profile(facts, load_device("cortex-a9"), "category")
        found = FUNCTIONS.answer(
            Question(source, profile, Selection(facts, scope), None, part)
        ).rows
        return {row.name: (row.function_id, row.inclusive.instructions, row.calls) for row in found}

    yield SimpleNamespace(step=step, facts=facts, rows=rows)
    reader.close()
    writer.close()


def test_calls_are_topped_up_through_rewrites_and_added_symbols(live):
    live.facts.code.name_with(lambda _, offsets: [Symbol(f"f{n // 16}", n, 4) for n in offsets])
    ids = {}
    for last in range(1, 12):
        live.step(last)
        live.facts.refresh()
        rows = live.rows()
        expected = {f"f{n}": (n, n) for n in range(1, last + 1)}
        expected["f0"] = (last + sum(range(last + 1)), 0)
        assert {name: row[1:] for name, row in rows.items()} == expected
        assert all(ids.setdefault(name, row[0]) == row[0] for name, row in rows.items())
    assert live.facts.status.sums_revision > 1
    assert live.rows(Scope(window=4)) == {"f0": (ids["f0"], 5, 0), "f4": (ids["f4"], 4, 4)}


def test_calls_that_are_ahead_of_the_counts_add_no_cost(live):
    for n in (1, 2, 3):
        live.step(n)
    live.facts.refresh()
    live.step(4)
    assert {name: row[1] for name, row in live.rows().items()} == {"f0": 9, "<guest>": 3, "f3": 3}
