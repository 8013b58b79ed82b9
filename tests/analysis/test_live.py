"""A session that follows a live run sees what a fresh one sees."""

import random

import pytest
from pytest import approx
from support import known_run
from support.cli import blockwatt_json
from support.known_run import CAST, blocks, costs_of, counts, expected

from blockwatt import BlockwattError
from blockwatt.analysis.reports.blocks import BLOCKS
from blockwatt.analysis.reports.mix import forms
from blockwatt.analysis.reports.processes import THREADS
from blockwatt.analysis.reports.syscalls import SYSCALLS
from blockwatt.analysis.session.session import Session
from blockwatt.engine import protocol as ev
from blockwatt.engine.commands import Control, Input
from blockwatt.engine.store.write import counts as count_tables


def assert_same(followed, fresh):
    def tallies(session):
        overview = session.overview()
        return (
            [(p.pid, p.name, p.state, p.threads, p.cost.instructions) for p in overview.processes],
            [(b.key, b.name, b.count) for b in session.answer(BLOCKS, order="name").rows],
            [(t.tid, t.name, t.cost.instructions) for t in session.answer(THREADS).rows],
            [window.cost.instructions for window in overview.windows],
            (forms(session.question()), session.answer(SYSCALLS).rows, session.output()),
        )

    assert tallies(followed) == tallies(fresh)
    assert followed.timeline().total_watts == approx(fresh.timeline().total_watts, abs=1e-9)


@pytest.mark.parametrize("timeline_rows", [10**6, 12], ids=["growing", "merging"])
def test_following_a_run_gives_what_opening_it_gives(live, monkeypatch, timeline_rows):
    monkeypatch.setattr(count_tables, "TIMELINE_ROWS", timeline_rows)
    choose = random.Random(1)
    live.commit(*CAST)
    epoch = executions = 0
    with Session(live.path) as session:
        for step in range(30):
            if step < 4:
                live.commit(blocks(step))
            epoch += choose.random() < 0.6
            window = None if epoch // 4 % 3 == 1 else 1 + (epoch + 4) // 12
            rows = [
                (
                    choose.choice([10, 20, 21]),
                    choose.randint(0, min(step, 3)),
                    choose.randint(1, 99),
                )
                for _ in range(5 if window else 0)
            ]
            executions += sum(count for *_, count in rows)
            live.commit(counts(epoch, window, 50, rows), ev.Output(1, b"."))
            if step % 5 != 3:
                assert session.refresh()
                assert sum(row.count for row in session.answer(BLOCKS).rows) == executions
                with Session(live.path) as fresh:
                    assert_same(session, fresh)
        assert not session.refresh()
        merges = session.sql("SELECT timeline_revision FROM _raw.progress").rows[0][0]
        assert (merges > 0) == (timeline_rows == 12)


def test_late_names_new_processes_and_exits_are_seen(live):
    live.commit(*known_run.EVENTS)
    with Session(live.path) as session:
        assert session.answer(BLOCKS, text="compiled").rows == []
        live.commit(
            ev.JitSymbols(1, [(0x8FF0, 0x100, "compiled")]),
            ev.Process(20, 10, ("renamed",), "exited", 0, 9, 3),
            ev.Thread(20, 20, "renamed"),
            ev.Process(30, 10, ("late",), "running", 9),
            ev.Thread(30, 30, "late"),
            ev.Syscalls([ev.SyscallTotal(30, "brk", 1, 0, 0, 0)]),
        )
        session.refresh()
        assert [row.name for row in session.answer(BLOCKS, text="compiled").rows] == [
            "compiled+0x10"
        ]
        assert [(p.name, p.exit_code) for p in session.overview().processes[1:]] == [
            ("renamed", 3),
            ("late", None),
        ]
        with Session(live.path) as fresh:
            assert_same(session, fresh)


def test_an_edit_reaches_other_viewers_the_views_and_the_saved_run(live, a9):
    live.commit(*known_run.EVENTS)
    a9["categories"]["load"]["cycles"], a9["categories"]["store"]["cycles"] = 9, 7
    wanted = approx(expected(a9))
    with Session(live.path) as one, Session(live.path) as other:
        one.set_category("load", "9")
        other.set_category("store", "7")
        assert one.refresh()
        assert costs_of(one.overview().totals) == wanted
        assert one.sql("SELECT cycles FROM run").rows[0][0] == approx(expected(a9)["cycles"])
    report = blockwatt_json("report", live.path)
    assert costs_of(report["totals"]) == wanted
    assert any("live" in note for note in report["notes"])
    live.finish()
    assert [path.name for path in live.path.parent.iterdir()] == [live.path.name]
    with Session(live.path) as saved:
        assert costs_of(saved.overview().totals) == wanted


def test_a_viewer_follows_the_run_into_its_file(live, a9):
    live.commit(*CAST)
    with Session(live.path) as session:
        session.control("pause")
        session.send_input(b"ls\n")
        assert live.commands == [Control("pause"), Input(b"ls\n")]
        live.commit(*known_run.EVENTS[len(CAST) :])
        live.finish()
        # Before the viewer has noticed the end.
        session.set_model("flat")
        assert session.refresh()
        assert (session.status().live, session.status().state) == (False, "exited")
        assert costs_of(session.overview().totals) == approx(expected(a9, "flat"))
        with pytest.raises(BlockwattError, match="has ended"):
            session.control("pause")
    with Session(live.path) as again:
        assert again.status().model == "flat"
