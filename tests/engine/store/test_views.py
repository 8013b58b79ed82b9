"""The public views, read with plain DuckDB, against sums worked out here."""

import hashlib
import re
import shutil

import duckdb
import pytest
from support import REPOSITORY
from support.runs import count_rows, write_run

from blockwatt.engine import protocol as ev
from blockwatt.engine.live.source import open_source
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.store.types import Pricing

DEVICE = """
format = 1
name = "bench"
isas = ["arm"]
frequency = 1000
flat = { cpi = 2, core_power_w = 3 }
undefined = { cycles = 7, power_w = 1 }
[categories.integer]
cycles = 1
power_w = 2
[categories.multiply]
cycles = 4
power_w = 5
"""
ADD, MUL = bytes.fromhex("010080e0"), bytes.fromhex("910200e0")
# At 1 kHz, an add takes 1 cycle and 2 mJ, and a multiply 4 cycles and 20 mJ.
EVENTS = [
    ev.Process(10, 1, ("sh", "-c", "a b"), "running", 0),
    ev.Thread(10, 10, "sh"),
    ev.Image(0, "[anon]", None),
    ev.Blocks(
        [
            ev.Block(0, 0, 0x1000, 0x1000, "a32", 2, ADD + ADD, 0),
            ev.Block(1, 0, 2**64 - 16, 2**64 - 16, "a32", 2, ADD + MUL, 0),
        ]
    ),
    ev.Counts(0, 1, 20, 0, count_rows((10, 0, 10))),
    ev.Status("running", True, 20, 20),
    ev.Process(11, 10, ("child",), "running", 20),
    ev.Thread(11, 11, "child"),
    ev.Thread(12, 11, "worker"),
    ev.Counts(0, 1, 10, 0, count_rows((10, 0, 2), (11, 1, 3))),
    ev.Counts(1, None, 500, 250_000_000, b""),
    ev.Syscalls([ev.SyscallTotal(10, "read", 1, 0, 5, 0), ev.SyscallTotal(11, "read", 1, 1, 0, 0)]),
    ev.Status("running", False, 530, 530),
    ev.Counts(2, 2, 200, 0, count_rows((12, 1, 100))),
    ev.JitSymbols(0, [(0xFF0, 0x20, "Loop::run")]),
    ev.Syscalls([ev.SyscallTotal(10, "read", 3, 0, 15, 0)]),
    ev.Process(11, 10, ("child",), "killed", 20, 730, None, "SIGSEGV", ev.Place(0x1004, 0, 0x1004)),
    ev.Status("running", True, 730, 730),
    ev.Finished("exited", 3),
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    (folder / "bench.toml").write_text(DEVICE)
    (folder / "guest").write_bytes(b"guest")
    started = ev.Started("arm", str(folder / "guest"), {"A": "1'\""})
    options = GuestOptions(argv=("guest", "caf\udce9", "a b"), clock_rate=5000)
    write_run(folder / "run.duckdb", [started, *EVENTS], folder / "bench.toml", options=options)
    (folder / "guest").unlink()
    return folder / "run.duckdb"


def ask(path, query):
    with duckdb.connect(path, read_only=True) as connection:
        return connection.execute(query).fetchall()


def near(*rows):
    return [pytest.approx(row) for row in rows]


def test_blocks_have_their_cost_once_and_in_all(run):
    query = "SELECT count, instructions, cycles_each, cycles, seconds, joules FROM blocks"
    expected = near((12, 24, 2, 24, 0.024, 0.048), (103, 206, 5, 515, 0.515, 103 * 0.022))
    assert ask(run, f"{query} ORDER BY block_id") == expected


def test_blocks_keep_bytes_disassembly_and_high_addresses(run):
    assert ask(run, "SELECT pc, code, disassembly, name FROM blocks WHERE block_id = 1") == [
        (2**64 - 16, ADD + MUL, "add r0, r0, r1\nmul r0, r1, r2", "<[anon]>")
    ]
    query = (
        "SELECT pc, text, form, category, count FROM instructions WHERE line = 2 AND block_id = 1"
    )
    assert ask(run, query) == [(2**64 - 12, "mul r0, r1, r2", "mul (ARM)", "multiply", 103)]


def test_a_jit_names_blocks_that_came_before(run):
    assert ask(run, "SELECT name FROM blocks WHERE block_id = 0") == [("Loop::run+0x10",)]


def test_processes_and_threads_share_out_the_cost(run):
    assert ask(run, "SELECT pid, instructions, cycles, joules FROM processes") == near(
        (10, 24, 24, 0.048), (11, 206, 515, 2.266)
    )
    assert ask(run, "SELECT tid, cycles FROM threads") == [(10, 24), (11, 15), (12, 500)]


def test_parts_of_counts_add_up(run):
    assert ask(run, "SELECT window_id, pid, tid, block_id, count FROM counts ORDER BY ALL") == [
        (1, 10, 10, 0, 12),
        (1, 11, 11, 1, 3),
        (2, 11, 12, 1, 100),
    ]


def test_the_time_axis_holds_idle_and_untraced_gaps(run):
    gap = 0.25 + 500 * 2 / 1000
    assert ask(run, "SELECT start_seconds, elapsed_seconds, joules FROM windows") == near(
        (0, 0.039, 0.048 + 0.066), (0.039 + gap, 0.539 + gap, 2.2)
    )
    assert ask(run, "SELECT watts FROM epochs") == near((0.114 / 0.039,), (None,), (4.4,))
    assert ask(run, "SELECT pid, elapsed_seconds, joules FROM timeline") == near(
        (10, 0.039, 0.048), (11, 0.039, 0.066), (11, 0.539 + gap, 2.2)
    )
    query = "SELECT instructions, untraced_instructions, seconds, elapsed_seconds FROM run"
    assert ask(run, query) == near((230, 500, 0.539, 0.539 + gap))


def test_the_run_says_what_was_recorded(run):
    query = "SELECT argv, environment, program_sha256, clock_rate, state, exit_status FROM run"
    sha256 = hashlib.sha256(b"guest").hexdigest()
    assert ask(run, query) == [
        (["guest", "caf\\xe9", "a b"], {"A": "1'\""}, sha256, 5000, "exited", 3)
    ]
    assert ask(run, "SELECT device, model, format_version FROM run") == [("bench", "category", 5)]


def test_a_crash_has_its_signal_pc_and_symbol(run):
    query = "SELECT state, signal, signal_pc, signal_symbol FROM processes WHERE pid = 11"
    assert ask(run, query) == [("killed", "SIGSEGV", 0x1004, "Loop::run+0x14")]
    assert ask(run, "SELECT text FROM notes") == [
        ("Process 11 (child) was killed by SIGSEGV at PC 0x1004 in Loop::run+0x14 ([anon]).",)
    ]


def test_system_call_totals_replace_earlier_ones(run):
    assert ask(run, "SELECT pid, calls, bytes_read FROM syscalls") == [(10, 3, 15), (11, 1, 0)]


def test_views_work_renamed_and_attached_beside_tables_of_the_same_names(run, tmp_path):
    copy = shutil.copy(run, tmp_path / "blocks.duckdb")
    assert ask(copy, "SELECT sum(cycles) FROM timeline") == [(539,)]
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE epochs (x INT); CREATE SCHEMA _raw")
        connection.execute("CREATE TABLE _raw.counts (x INT)")
        connection.execute(f"ATTACH '{copy}' AS other (READ_ONLY)")
        for view in ("blocks", "counts", "processes", "threads", "timeline", "windows", "run"):
            query = f"SELECT sum(cycles), min(device) FROM other.{view}"
            assert connection.execute(query).fetchall() == [(539, "bench")]


def test_other_prices_on_a_saved_run_leave_the_file_alone(run):
    before = run.read_bytes()
    with open_source(run) as source:
        source.set_pricing(Pricing(source.pricing().device_toml, "flat"))
        for view in ("processes", "windows"):
            rows = source.rows(f"SELECT sum(cycles), sum(joules), min(model) FROM {view}").rows
            assert list(rows) == near([460, 0.46 * 3, "flat"])
    assert run.read_bytes() == before


def test_counts_are_exact_beyond_a_double(tmp_path):
    big = 2**60 + 1
    parts = [ev.Counts(0, 1, 2 * n, 0, count_rows((10, 0, n))) for n in (big, 2)]
    path = write_run(tmp_path / "run.duckdb", [*EVENTS[:4], *parts])
    assert ask(path, "SELECT count, instructions FROM counts") == [(big + 2, 2 * big + 4)]


def test_a_reused_jit_address_gives_each_block_its_own_name(tmp_path):
    def block(block_id):
        return ev.Blocks([ev.Block(block_id, 0, 0x1000, 0x1000, "a32", 1, ADD, 0)])

    def name(text, first_block):
        return ev.JitSymbols(0, [(0x1000, 4, text)], first_block)

    events = [*EVENTS[:3], block(0), name("old", 0), block(1), name("new", 1), block(2)]
    path = write_run(tmp_path / "run.duckdb", events)
    assert ask(path, "SELECT name FROM blocks ORDER BY block_id") == [("old",), ("new",), ("new",)]


def test_the_docs_name_every_view_and_column_and_their_queries_run(run):
    docs = (REPOSITORY / "docs/sql.md").read_text()
    shared = docs.partition("## Views")[2].partition("\n### ")[0]
    for (view,) in ask(run, "SHOW TABLES"):
        section = shared + docs.split(f"\n### `{view}`")[1].partition("\n#")[0]
        columns = [row[0] for row in ask(run, f"DESCRIBE {view}")]
        assert [column for column in columns if f"`{column}`" not in section] == []
    queries = re.findall(r"```sql\n(.*?)```", docs, re.DOTALL)
    assert queries
    for query in queries:
        found = ask(run, query.replace("'other.duckdb'", f"'{shutil.copy(run, f'{run}2')}'"))
        assert found or "FROM calls" in query
