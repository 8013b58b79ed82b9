"""The prices that a run holds: what they rest on, and when they are made anew."""

import json
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from support import known_run
from support.runs import count_rows, open_writer, write_run
from support.tui import calling_run

import blockwatt
from blockwatt.engine import protocol as ev
from blockwatt.engine.live.repricer import Repricer
from blockwatt.engine.pricing import callees
from blockwatt.engine.pricing.checksum import deciding_files

PRICE = """
import json, sys
from pathlib import Path
opened = []
sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
from blockwatt.costs.models.registry import MODELS
from blockwatt.engine.pricing.pricer import Pricer
from blockwatt.engine.store.read.prices import pricing
from blockwatt.engine.store.saved import SavedRun
from blockwatt.engine.store.types import Pricing
import blockwatt.engine.pricing.pricer as pricer
pricer.pricing_checksum = int
run = SavedRun(Path(sys.argv[1]), "run")
for model in MODELS:
    Pricer(Pricing(run.read(pricing()).device_toml, model), "arm").everything(run)
modules = [m.__file__ for name, m in sys.modules.items() if name.startswith("blockwatt.")]
print(json.dumps([*modules, *(name for name in opened if name.endswith(".toml"))]))
"""
TOTALS = """
    SELECT instructions, joules, elapsed_seconds,
        (SELECT sum(instructions) FROM timeline), (SELECT sum(joules) FROM epochs),
        (SELECT max(elapsed_seconds) FROM windows)
    FROM run"""


def test_the_checksum_covers_just_the_costs_and_pricing_that_a_pricing_uses(tmp_path):
    run = calling_run(tmp_path / "run.duckdb")
    used = json.loads(subprocess.check_output([sys.executable, "-P", "-c", PRICE, run]))
    used, covered = ({Path(p).resolve() for p in paths} for paths in (used, deciding_files()))
    deciding = {path for path in used if {"costs", "pricing"} & {*path.parts[-4:-1]}}
    assert {path for path in deciding - covered if path.name != "__init__.py"} == set()
    assert {path for path in covered - used if path.suffix == ".py"} == set()
    assert {"rows.py", "events.py", "device_reader.py"} <= {path.name for path in used & covered}


def test_plain_duckdb_has_inclusive_costs(tmp_path):
    run = calling_run(tmp_path / "run.duckdb")
    query = """
        SELECT name, inclusive_instructions, inclusive_cycles / cycles, inclusive_seconds / seconds,
            inclusive_joules / joules FROM functions ORDER BY name"""
    with duckdb.connect(run, read_only=True) as plain:
        assert plain.execute(query).fetchall() == [
            pytest.approx((name, 1000 * whole, *[whole / own] * 3))
            for name, own, whole in [("leaf", 600, 600), ("main", 100, 1000), ("work", 300, 700)]
        ]


@pytest.mark.parametrize(
    ("change", "is_believed"),
    [
        ("SELECT 1", True),
        ("UPDATE _raw.pricing SET revision = revision - 1", False),
        # As in a run from before an event was added.
        (
            "UPDATE _raw.pricing SET checksum = 1; ALTER TABLE _raw.row_extras DROP l2_misses;"
            "ALTER TABLE _raw.pricing DROP l2_misses_error",
            False,
        ),
    ],
)
def test_prices_of_other_code_or_fewer_counts_are_made_anew(tmp_path, change, is_believed):
    path = calling_run(tmp_path / "run.duckdb", model="pipeline")
    with duckdb.connect(path) as connection:
        ((cycles,),) = connection.execute("SELECT sum(cycles) FROM blocks").fetchall()
        connection.execute(f"UPDATE _raw.block_prices SET cycles = 2 * cycles; {change}")
    with blockwatt.open(path) as run:
        found = [run.report().totals["cycles"], run.sql("FROM run")[0]["cycles"]]
    assert found == pytest.approx([cycles * (2 if is_believed else 1)] * 2)


def test_a_live_query_sees_one_commit_in_every_view(tmp_path):
    whole = write_run(tmp_path / "whole.duckdb", known_run.EVENTS)
    with duckdb.connect(whole, read_only=True) as plain:
        (wanted,) = plain.execute(TOTALS).fetchall()
    assert wanted[:3] == pytest.approx(wanted[3:])
    writer = open_writer(tmp_path / "live.duckdb")
    for event in known_run.EVENTS:
        writer.add(event)
    writer.commit()
    repricer, early, late = Repricer(writer, lambda: None), writer.reader(), writer.reader()
    repricer.prepare(early)
    writer.add(ev.Counts(9, 2, 300, 0, count_rows((10, 0, 100))))
    writer.commit()
    repricer.attend(may_begin=True)
    repricer.prepare(late)
    (before,), (after,) = (list(reader.rows(TOTALS, None).rows) for reader in (early, late))
    listed = [name for (name,) in late.rows("SHOW TABLES", None).rows]
    writer.close()
    assert before == pytest.approx(wanted)
    assert after[0] == wanted[0] + 300
    assert after[:3] == pytest.approx(after[3:])
    assert "run" in listed
    assert [name for name in listed if "raw" in name] == []


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_large_tables_are_priced_in_parts(tmp_path, monkeypatch, rows):
    def figures(folder):
        folder.mkdir()
        runs = calling_run(folder / "calls"), write_run(folder / "epochs", known_run.EVENTS)
        for run, view in zip(runs, ("functions", "timeline"), strict=True):
            with duckdb.connect(run, read_only=True) as plain:
                yield from plain.execute(f"FROM {view} ORDER BY ALL").fetchall()

    whole = list(figures(tmp_path / "whole"))
    monkeypatch.setattr(callees, "_ROWS_AT_ONCE", rows)
    assert list(figures(tmp_path / "parts")) == [pytest.approx(row) for row in whole]


def test_prices_from_before_the_first_counts_do_not_undo_their_time_axis(tmp_path):
    writer = open_writer(tmp_path / "run.duckdb")
    early = writer.pricer.everything(writer.reader())
    for message in known_run.EVENTS:
        writer.add(message)
    writer.commit()
    writer.store_prices(writer.pricer, early)
    writer.close()
    with duckdb.connect(writer.path, read_only=True) as plain:
        ((joules,),) = plain.execute("SELECT sum(joules) FROM timeline").fetchall()
    assert joules == pytest.approx(known_run.expected(known_run.figures("cortex-a9"))["joules"])


def test_views_and_reports_agree_on_what_a_function_is(tmp_path):
    # Generated code: `hot` twice in one process and once in another, and some with no name.
    places = [(0, 0x1000), (0, 0x2000), (1, 0x3000), (2, 0x1000), (0, 0x9000), (1, 0x9000)]
    code = bytes.fromhex("1eff2fe1")
    messages = [
        *known_run.CAST[:2],
        *(ev.Image(n, name, None) for n, name in enumerate(["[anon]", "[anon]", "other"])),
        *(ev.JitSymbols(image, [(pc, 4, "hot")]) for image, pc in places[:4]),
        ev.Blocks([ev.Block(n, i, pc, pc, "a32", 1, code, 0) for n, (i, pc) in enumerate(places)]),
        ev.Counts(0, 1, 63, 0, count_rows(*((10, n, 2**n) for n in range(6)))),
    ]
    with blockwatt.open(write_run(tmp_path / "run.duckdb", messages)) as run:
        for rows in (run.sql("FROM functions"), run.report("function").rows):
            found = sorted((row["instructions"], row["name"]) for row in rows)
            assert found == [(7, "hot"), (8, "hot"), (48, "<[anon]>")]
