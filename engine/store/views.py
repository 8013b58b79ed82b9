"""The public views of a run, in SQL that any DuckDB from 1.0 on can read. See docs/sql.md.

None names the database, so they work whatever the file is called or attached as.
"""

import json
import re
from collections.abc import Mapping, Sequence

from blockwatt.engine.store import function_views, heap_and_io_views
from blockwatt.engine.store.types import MISS_COLUMNS

_COSTS = """
    coalesce(c.instructions, 0)::BIGINT AS instructions, coalesce(c.cycles, 0) AS cycles,
    coalesce(c.cycles, 0) / p.frequency_hz AS seconds, coalesce(c.joules, 0) AS joules"""
_PRICED_BY = "p.device, p.model"
_MISSES = ", ".join(
    f"CASE WHEN p.{name}_error IS NOT NULL THEN coalesce(c.{name}, 0)::BIGINT END AS {name}"
    for name in MISS_COLUMNS
)
_ERRORS = ", ".join(f"p.{name}_error" for name in MISS_COLUMNS)
_MISS_SUMS = ", ".join(f"sum({name}) AS {name}" for name in MISS_COLUMNS)

#: In order of definition. {raw} is the schema of the facts, {prices} that of the prices, and
#: {names} that of symbols and of blocks with their symbols.
_VIEWS = {
    "blocks": f"""
        SELECT b.block_id, b.pc,
            coalesce(s.name || CASE WHEN b.symbol_offset > 0
                THEN '+0x' || lower(to_hex(b.symbol_offset)) ELSE '' END,
                f.name) AS name,
            coalesce(n.count, 0)::BIGINT AS count,
            (coalesce(n.count, 0) * b.instructions)::BIGINT AS instructions,
            coalesce(n.count, 0)::DOUBLE * e.cycles AS cycles,
            coalesce(n.count, 0)::DOUBLE * e.cycles / p.frequency_hz AS seconds,
            coalesce(n.count, 0)::DOUBLE * e.joules AS joules,
            b.instructions AS instructions_each, e.cycles AS cycles_each, e.joules AS joules_each,
            b.image_id, f.image, b.file_offset, s.name AS symbol, b.symbol_offset, f.function_id,
            b.mode, b.code, b.disassembly, {_MISSES}, {_PRICED_BY}
        FROM (
            SELECT b.*, CASE WHEN s.generated THEN b.pc ELSE b.file_offset END - s.file_offset
                AS symbol_offset
            FROM {{names}}blocks b LEFT JOIN {{names}}symbols s USING (symbol_id)) b
        JOIN {{prices}}block_prices e ON e.block_id = b.block_id
        JOIN ({{block_functions}}) f ON f.block_id = b.block_id
        LEFT JOIN {{names}}symbols s ON s.symbol_id = b.symbol_id
        LEFT JOIN (SELECT block_id, sum(count) AS count FROM {{raw}}counts GROUP BY 1) n
            ON n.block_id = b.block_id
        LEFT JOIN (SELECT block_id, {_MISS_SUMS} FROM {{prices}}row_extras GROUP BY 1) c
            ON c.block_id = b.block_id
        CROSS JOIN {{prices}}pricing p""",
    "instructions": """
        SELECT i.block_id, i.line, b.pc + i.byte_offset::UBIGINT AS pc, b.image_id,
            b.file_offset + i.byte_offset::UBIGINT AS file_offset,
            string_split(b.disassembly, chr(10))[i.line] AS text, f.name AS form, k.category,
            coalesce(n.count, 0)::BIGINT AS count
        FROM {raw}instructions i
        JOIN {raw}blocks b ON b.block_id = i.block_id
        JOIN {raw}forms f ON f.form_id = i.form_id
        JOIN {prices}form_categories k ON k.form_id = i.form_id
        LEFT JOIN (SELECT block_id, sum(count) AS count FROM {raw}counts GROUP BY 1) n
            ON n.block_id = i.block_id""",
    "counts": f"""
        SELECT c.window_id, t.pid, c.tid, c.block_id, c.count::BIGINT AS count,
            {_COSTS}, {_MISSES}, {_PRICED_BY}
        FROM ({{counts_by_all}}) c JOIN {{raw}}threads t USING (tid)
        CROSS JOIN {{prices}}pricing p""",
    "processes": f"""
        SELECT r.pid, r.parent_pid, r.command, r.state, {_COSTS}, r.exit_code, r.signal,
            r.signal_pc, r.signal_image, r.signal_symbol, r.started_ns, r.ended_ns, r.argv,
            {_MISSES}, {_PRICED_BY}
        FROM {{raw}}processes r LEFT JOIN ({{counts_by_pid}}) c USING (pid)
        CROSS JOIN {{prices}}pricing p ORDER BY r.pid""",
    "threads": f"""
        SELECT t.tid, t.pid, t.name, {_COSTS}, {_MISSES}, {_PRICED_BY}
        FROM {{raw}}threads t LEFT JOIN ({{counts_by_tid}}) c USING (tid)
        CROSS JOIN {{prices}}pricing p ORDER BY t.tid""",
    "epochs": f"""
        SELECT epoch, window_id, elapsed_seconds - duration_seconds AS start_seconds,
            elapsed_seconds, idle_seconds, untraced_instructions, instructions, cycles, seconds,
            joules, CASE WHEN window_id IS NOT NULL THEN joules / nullif(duration_seconds, 0) END
                AS watts,
            device, model
        FROM (
            SELECT *, sum(duration_seconds) OVER (ORDER BY epoch) AS elapsed_seconds
            FROM (
                SELECT e.epoch, e.window_id, e.idle_ns / 1e9 AS idle_seconds, {_COSTS},
                    CASE WHEN e.window_id IS NULL THEN e.instructions ELSE 0 END
                        AS untraced_instructions,
                    e.idle_ns / 1e9 + CASE WHEN e.window_id IS NULL
                        THEN e.instructions * p.default_cycles ELSE coalesce(c.cycles, 0) END
                        / p.frequency_hz AS duration_seconds,
                    {_PRICED_BY}
                FROM {{raw}}epochs e LEFT JOIN (
                    SELECT epoch, sum(instructions) AS instructions, sum(cycles) AS cycles,
                        sum(joules) AS joules
                    FROM ({{cells}}) GROUP BY epoch) c USING (epoch)
                CROSS JOIN {{prices}}pricing p))
        ORDER BY epoch""",
    "timeline": f"""
        SELECT e.epoch, e.window_id, e.start_seconds, e.elapsed_seconds, t.pid, c.tid, {_COSTS},
            c.joules / nullif(e.elapsed_seconds - e.start_seconds, 0) AS watts, {_PRICED_BY}
        FROM ({{cells}}) c JOIN epochs e USING (epoch) JOIN {{raw}}threads t USING (tid)
        CROSS JOIN {{prices}}pricing p ORDER BY e.epoch, c.tid""",
    "windows": """
        SELECT window_id, min(start_seconds) AS start_seconds,
            max(elapsed_seconds) AS elapsed_seconds, sum(instructions)::BIGINT AS instructions,
            sum(cycles) AS cycles, sum(seconds) AS seconds, sum(joules) AS joules, device, model
        FROM epochs WHERE window_id IS NOT NULL GROUP BY window_id, device, model
        ORDER BY window_id""",
    "run": f"""
        SELECT r.command, g.state, g.exit_status, {_COSTS},
            (e.untraced * p.default_cycles + coalesce(c.cycles, 0)) / p.frequency_hz
                + e.idle_ns / 1e9 AS elapsed_seconds,
            e.untraced::BIGINT AS untraced_instructions, {_PRICED_BY}, p.frequency_hz, r.isa,
            r.argv, r.environment, r.program_path, r.program_sha256, r.sysroot, r.cpus,
            r.clock_rate, r.time_slice, r.features, r.host, r.started_at, g.wall_seconds,
            r.calls, r.cache, r.trace_from, r.trace_until, r.only_images, r.heap, r.strict,
            r.penalty,
            {_MISSES}, {_ERRORS},
            f.blockwatt_version, f.version AS format_version, p.device_toml
        FROM {{raw}}run r, {{raw}}progress g, {{raw}}format f, {{prices}}pricing p,
            ({{counts_in_all}}) c,
            (SELECT coalesce(sum(instructions) FILTER (window_id IS NULL), 0) AS untraced,
                coalesce(sum(idle_ns), 0) AS idle_ns FROM {{raw}}epochs) e""",
    "functions": f"""
        WITH RECURSIVE {{function_figures}}
        SELECT c.function_id, c.name, c.image, {_COSTS},
            CASE WHEN r.calls THEN coalesce(c.calls, 0)::BIGINT END AS calls,
            CASE WHEN r.calls THEN c.all_instructions::BIGINT END AS inclusive_instructions,
            CASE WHEN r.calls THEN c.all_cycles END AS inclusive_cycles,
            CASE WHEN r.calls THEN c.all_cycles / p.frequency_hz END AS inclusive_seconds,
            CASE WHEN r.calls THEN c.all_joules END AS inclusive_joules, {_MISSES}, {_PRICED_BY}
        FROM figures c, {{prices}}pricing p,
            (SELECT count(*) > 0 AS calls FROM {{raw}}contexts) r
        WHERE c.all_instructions > 0 OR c.calls > 0""",
    "calls": function_views.CALLS,
    "spans": """
        SELECT span_id, s.name, pid, tid, whole_process, first_epoch, last_epoch
        FROM {raw}spans s JOIN {raw}threads USING (tid) ORDER BY span_id""",
    **heap_and_io_views.VIEWS,
    "images": "SELECT image_id, name, host_path, build_id, sha256 FROM {raw}images",
    "syscalls": """
        SELECT pid, name, calls, errors, bytes_read, bytes_written FROM {raw}syscalls
        ORDER BY pid, name""",
    "notes": "SELECT kind, text FROM {raw}notes ORDER BY note_id",
    "output": "SELECT position, stream, data FROM {raw}output ORDER BY position",
}

_CATEGORY_COLUMNS = """
    name VARCHAR, cycles_each DOUBLE, power_w DOUBLE, cycles_typed BOOLEAN, power_typed BOOLEAN,
    instructions BIGINT, cycles DOUBLE, seconds DOUBLE, joules DOUBLE, penalty_cycles DOUBLE,
    penalty_joules DOUBLE, device VARCHAR, model VARCHAR"""

#: The keys of the subqueries that sum counts and their costs.
_SUMS = {
    "counts_by_all": ["window_id", "tid", "block_id"],
    "counts_by_pid": ["pid"],
    "counts_by_tid": ["tid"],
    "counts_in_all": [],
}

#: By epoch and thread. Misses are not kept by epoch, so a thread's are spread over its window.
_CELLS = """
    SELECT epoch, tid, instructions,
        c.cycles * (1 + coalesce(x.cycles / nullif(sum(c.cycles) OVER lane, 0), 0)) AS cycles,
        c.joules * (1 + coalesce(x.joules / nullif(sum(c.joules) OVER lane, 0), 0)) AS joules
    FROM (
        SELECT epoch, tid, sum(n.count * b.instructions) AS instructions,
            sum(n.count * e.cycles) AS cycles, sum(n.count * e.joules) AS joules
        FROM {raw}timeline n JOIN {raw}blocks b USING (block_id)
        JOIN {prices}block_prices e USING (block_id) GROUP BY epoch, tid) c
    JOIN (SELECT epoch, window_id FROM {raw}epochs) w USING (epoch)
    LEFT JOIN (
        SELECT window_id, tid, sum(cycles) AS cycles, sum(joules) AS joules
        FROM {prices}row_extras GROUP BY window_id, tid) x USING (window_id, tid)
    WINDOW lane AS (PARTITION BY window_id, tid)"""


def _sum(keys: list[str], raw: str, prices: str) -> str:
    threads = f"JOIN {raw}threads USING (tid)" if "pid" in keys else ""
    return f"""
        SELECT {"".join(f"{key}, " for key in keys)} sum(count) AS count,
            sum(instructions) AS instructions, sum(cycles) AS cycles, sum(joules) AS joules,
            {_MISS_SUMS}
        FROM (
            SELECT window_id, tid, block_id, n.count, n.count * b.instructions AS instructions,
                n.count * e.cycles AS cycles, n.count * e.joules AS joules,
                {", ".join(f"0 AS {name}" for name in MISS_COLUMNS)}
            FROM {raw}counts n JOIN {raw}blocks b USING (block_id)
            JOIN {prices}block_prices e USING (block_id)
            UNION ALL
            SELECT window_id, tid, block_id, 0, 0, cycles, joules, {", ".join(MISS_COLUMNS)}
            FROM {prices}row_extras) n {threads}
        {"GROUP BY " + ", ".join(keys) if keys else ""}"""


def create_views(
    create: str = "CREATE", raw: str = "_raw.", prices: str = "_raw.", names: str = "_raw."
) -> str:
    """The statements that define the views over tables with the given prefixes."""
    parts = {name: _sum(keys, raw, prices) for name, keys in _SUMS.items()}
    parts |= {"raw": raw, "prices": prices, "names": names, "miss_sums": _MISS_SUMS}
    for name, query in (
        ("cells", _CELLS),
        ("images", function_views.IMAGES),
        ("block_functions", function_views.BLOCK_FUNCTIONS),
        ("function_figures", function_views.FUNCTION_FIGURES),
    ):
        parts[name] = query.format(**parts)
    return ";\n".join(
        f"{create} VIEW {name} AS {query.format(**parts)}" for name, query in _VIEWS.items()
    )


def create_category_view(create: str, rows: Sequence[Mapping[str, object]]) -> str:
    """It holds its rows, since only the model can divide a block's cost among categories."""
    text = json.dumps(rows).replace("'", "''")
    return (
        f"{create} VIEW categories AS SELECT r.* "
        f"FROM (SELECT unnest('{text}'::JSON::STRUCT({_CATEGORY_COLUMNS})[]) AS r)"
    )


def names_a_view(query: str) -> bool:
    """For Blockwatt's own queries, which name a view right after FROM or JOIN."""
    return not _VIEWS.keys().isdisjoint(re.findall(r"\b(?:FROM|JOIN)\s+(\w+)", query))
