"""A live run, through its socket."""

import json
import os
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import blockwatt

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.live.marker import Claim
from blockwatt.engine.live.source import open_source
from blockwatt.engine.store.types import Pricing

ENDLESS = "SELECT count(*) FROM range(1000000000000000) WHERE hash(range) = 1"


def rows(source, query):
    return list(source.rows(query).rows)


def test_ctl_returns_once_each_command_has_taken_effect(live, path, until):
    process, source = live("start loop exit=0", "--trace-off")
    for action, state, tracing in [
        ("trace-on", "running", True),
        ("pause", "paused", True),
        ("pause", "paused", True),
        ("trace-off", "paused", False),
        ("resume", "running", False),
        ("trace-on", "running", True),
    ]:
        source.control(action)
        assert (source.status().state, source.status().tracing) == (state, tracing)
    until(lambda: rows(source, "SELECT window_id FROM windows") == [[1], [2]])

    assert blockwatt("ctl", path, "stop").returncode == 0
    assert os.listdir(path.parent) == [path.name]
    assert process.wait() == 137
    again = blockwatt("ctl", path, "pause")
    assert (again.returncode, b"has ended" in again.stderr) == (2, True)


def test_a_viewer_falls_over_to_the_file_and_gets_the_same_answers(live, until):
    process, source = live()
    source.send_input(b"\xff\x00typed")
    until(lambda: rows(source, "SELECT data FROM output") == [[b"\xff\x00typed".hex()]])
    query = """
        SELECT *, MAP {'k': n} AS map, {'a': n} AS struct FROM (VALUES
            (1, 18446744073709551615::UBIGINT, 'é', '\\xFF'::BLOB, ['a'], [1], 0.5::DOUBLE, true),
            (NULL, 0, NULL, NULL, NULL, [], 'nan', NULL)) t(n, u, s, b, texts, numbers, f, truth)"""
    # The store's own queries give no blob, map or struct.
    queries = [f"SELECT * EXCLUDE (b, map, struct) FROM ({query}) LIMIT {n}" for n in (2, 1, 0)]
    live_answers = source.snapshot(queries)[1], rows(source, query)
    assert source.live

    source.send_input(b"q")
    assert process.wait() == 0
    assert repr((source.snapshot(queries)[1], rows(source, query))) == repr(live_answers)
    assert (source.live, source.status().state) == (False, "exited")
    assert live_answers[0][0]["u"].dtype == np.uint64


def test_a_live_edit_reprices_the_views_for_all_and_is_saved(live, path, until):
    _, source = live()
    until(lambda: source.status().instructions)
    flat = Pricing(source.pricing().device_toml, "flat")
    with pytest.raises(BlockwattError, match="unknown model"):
        source.set_pricing(Pricing(flat.device_toml, "magic"))
    source.set_pricing(flat)
    query = "SELECT model, cycles / instructions FROM processes"
    with open_source(path) as other:
        assert other.pricing() == flat
        assert rows(other, query) == [["flat", pytest.approx(2.17)]]
    source.control("stop")
    assert (source.pricing(), source.status().pricing_revision) == (flat, 1)
    assert rows(source, query) == [["flat", pytest.approx(2.17)]]


def test_live_sql_changes_nothing_and_reads_no_other_file(live, path):
    _, source = live()
    for query, cause in [
        ("DELETE FROM _raw.counts", "read-only"),
        ("EXPLAIN ANALYZE DELETE FROM _raw.counts", "read-only"),
        ("FROM force_checkpoint()", "read-only"),
        ("SELECT 'é' FROM system.main.\"Enable_Logging\" /* */ ()", "read-only"),
        ("FROM query('FROM force_' || 'checkpoint()')", "read-only"),
        (f"FROM read_text('{__file__}')", "no other file"),
        ("SELECT nothing FROM run", "nothing"),
    ]:
        with pytest.raises(BlockwattError, match=cause):
            rows(source, query)
    assert rows(source, "SELECT 'checkpoint()' AS query, (1)") == [["checkpoint()", 1]]
    result = blockwatt("sql", path, "SELECT state FROM run", "--format", "csv")
    assert result.stdout == b"state\nrunning\n"


def test_slow_queries_and_unread_rows_hold_up_neither_recording_nor_its_end(live, path, until):
    process, source = live()
    slow, stalled = open_source(path), open_source(path)
    unread = stalled.rows("FROM range(1000000000000)")
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(rows, slow, ENDLESS)
        revision = source.status().revision
        until(lambda: source.status().revision > revision + 2)
        source.control("stop")
        assert process.wait() == 137
        until(lambda: slow.interrupt() or answer.done())
        with pytest.raises(BlockwattError, match="interrupted"):
            answer.result()
    with pytest.raises(BlockwattError, match="ended while it was being read"):
        list(unread.rows)


def test_a_query_ends_when_its_viewer_gives_up(live, until):
    process, source = live()
    source.control("pause")

    def busy_threads():
        stats = Path(f"/proc/{process.pid}/task").glob("*/stat")
        return [path for path in stats if os.getpriority(0, int(path.parent.name)) > os.nice(0)]

    def settled(wanted):
        try:
            return bool(busy_threads()) == wanted
        except OSError:
            return False

    with ThreadPoolExecutor() as pool:
        answer = pool.submit(rows, source, ENDLESS)
        until(lambda: settled(True))
        source.interrupt()
        with pytest.raises(BlockwattError, match="interrupted"):
            answer.result()
    until(lambda: settled(False))
    assert source.status().state == "paused"


def test_a_query_that_wants_too_much_memory_fails_alone(live, until):
    process, source = live()
    with pytest.raises(BlockwattError, match=r"out of memory|interrupted"):
        rows(source, "SELECT len(list(range)) FROM range(1000000000) GROUP BY range % 1000")
    revision = source.status().revision
    until(lambda: source.status().revision > revision)
    source.send_input(b"q")
    assert process.wait() == 0


def test_the_socket_is_the_owners_and_is_found_by_any_spelling(live, path, monkeypatch):
    _, source = live()
    address = Path(json.loads(Path(f"{path}.live").read_text())["socket"])
    assert stat.S_IMODE(address.parent.stat().st_mode) == 0o700
    assert stat.S_IMODE(address.stat().st_mode) == 0o600
    (path.parent / "here").symlink_to(".")
    (path.parent / "alias").symlink_to(path.name)
    monkeypatch.chdir(path.parent)
    for spelling in (path.name, "here/here/alias", f"../{path.parent.name}/./{path.name}"):
        with open_source(spelling) as other:
            assert other.status().live
    source.control("stop")
    assert not address.parent.exists()


def test_a_run_that_is_live_elsewhere_names_its_host(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(socket, "gethostname", lambda: "far-away")
        claim = Claim(path)
    with pytest.raises(BlockwattError, match="being recorded on far-away"):
        open_source(path)
    claim.release()
