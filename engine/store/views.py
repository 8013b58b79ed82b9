"""The public views of a run, in SQL that any DuckDB from 1.0 on can read. See docs/sql.md.

They only join and sum: every price is worked out in `engine/pricing`. None names the database, so
they work whatever the file is called or attached as.
"""

from collections.abc import Iterable

from blockwatt.base.events import EVENTS, MISS_EVENTS
from blockwatt.costs.devices.kernel_work import CALL, VDSO_CALL

_CALL_WORKS = CALL, VDSO_CALL
_FIGURES = ("cycles", "seconds", "joules")
_EVENTS = [event.name for event in EVENTS]


def _each(template: str, names: Iterable[str]) -> str:
    return ", ".join(template.format(name) for name in names)


# In these, `c` has the sums and `p` is the row of _raw.pricing.
_COSTS = "coalesce(c.instructions, 0)::BIGINT AS instructions, " + _each(
    "coalesce(c.{0}, 0) AS {0}", _FIGURES
)
_MISSES = _each(
    "CASE WHEN p.{0}_error IS NOT NULL THEN coalesce(c.{0}, 0)::BIGINT END AS {0}", _EVENTS
)
_PRICED_BY = "p.device, p.model"
_COVERS = "(SELECT any_value(energy_covers) FROM _raw.covers) AS energy_covers"
_BESIDE = ("idle_joules", "untraced_joules", "outer_joules")
_ELAPSED = "(SELECT coalesce(max(elapsed_seconds), 0) FROM _raw.epoch_times)"
_WAITED = ("waited_seconds", "critical_seconds")
_INCLUSIVE = "CASE WHEN has_calls THEN coalesce(c.{0}, 0) + coalesce(k.{0}, 0) END AS inclusive_{0}"
_SUMS = _each("sum({0}) AS {0}", ("instructions", *_FIGURES))
_MISS_SUMS = _each("sum({0}) AS {0}", _EVENTS)

_BLOCK_COUNTS = "SELECT block_id, sum(count) AS count FROM _raw.counts GROUP BY 1"
_BLOCK_MISSES = f"SELECT block_id, {_MISS_SUMS} FROM _raw.row_extras GROUP BY 1"
_IMAGES = """
    SELECT image_id, name,
        min(image_id) OVER (PARTITION BY name, host_path, build_id, sha256) AS first_id
    FROM _raw.images"""
#: Each block's function: a symbol, or all of an image's code that has none. Every process has an
#: anonymous image of its own, and generated code of one name is one function in all of them.
BLOCK_FUNCTIONS = f"""
    SELECT b.block_id, coalesce(s.function_id, -1 - i.first_id) AS function_id,
        coalesce(s.name, '<' || string_split(i.name, '/')[-1] || '>') AS name, i.name AS image
    FROM _raw.blocks b JOIN ({_IMAGES}) i USING (image_id)
    LEFT JOIN (
        SELECT symbol_id, s.name, min(symbol_id) OVER (
            PARTITION BY first_id, s.name, CASE WHEN NOT generated THEN file_offset END)
            AS function_id
        FROM _raw.symbols s JOIN ({_IMAGES}) i USING (image_id)) s USING (symbol_id)"""


def _counts_by(*keys: str) -> str:
    """Counts at their blocks' means, and what their own events add."""
    return f"""
        SELECT {"".join(f"{key}, " for key in keys)} sum(count) AS count, {_SUMS}, {_MISS_SUMS}
        FROM (
            SELECT window_id, tid, block_id, n.count, n.count * b.instructions AS instructions,
                {_each("n.count * e.{0} AS {0}", _FIGURES)}, {_each("0 AS {0}", _EVENTS)}
            FROM _raw.counts n JOIN _raw.blocks b USING (block_id)
            JOIN _raw.block_prices e USING (block_id)
            UNION ALL
            SELECT window_id, tid, block_id, 0, 0, {", ".join([*_FIGURES, *_EVENTS])}
            FROM _raw.row_extras) n {"JOIN _raw.threads USING (tid)" * ("pid" in keys)}
        {"GROUP BY " + ", ".join(keys) if keys else ""}"""


#: In order of definition.
VIEWS = {
    "blocks": f"""
        SELECT b.block_id, b.pc,
            coalesce(s.name || CASE WHEN b.symbol_offset > 0
                THEN '+0x' || lower(to_hex(b.symbol_offset)) ELSE '' END,
                f.name)
                || coalesce(CASE WHEN k.work NOT IN {_CALL_WORKS} THEN ' in ' || k.syscall END, '')
                AS name,
            coalesce(n.count, 0)::BIGINT AS count,
            (coalesce(n.count, 0) * b.instructions)::BIGINT AS instructions,
            {_each("coalesce(n.count, 0)::DOUBLE * e.{0} AS {0}", _FIGURES)},
            b.instructions AS instructions_each, e.cycles AS cycles_each, e.joules AS joules_each,
            b.image_id, f.image, b.file_offset, s.name AS symbol, b.symbol_offset, f.function_id,
            b.mode, b.code, b.disassembly, {_MISSES}, {_PRICED_BY}
        FROM (
            SELECT b.*, CASE WHEN s.generated THEN b.pc ELSE b.file_offset END - s.file_offset
                AS symbol_offset
            FROM _raw.blocks b LEFT JOIN _raw.symbols s USING (symbol_id)) b
        JOIN _raw.block_prices e ON e.block_id = b.block_id
        JOIN ({BLOCK_FUNCTIONS}) f ON f.block_id = b.block_id
        LEFT JOIN _raw.symbols s ON s.symbol_id = b.symbol_id
        LEFT JOIN ({_BLOCK_COUNTS}) n ON n.block_id = b.block_id
        LEFT JOIN ({_BLOCK_MISSES}) c ON c.block_id = b.block_id
        LEFT JOIN _raw.kernel_blocks k ON k.block_id = b.block_id
        CROSS JOIN _raw.pricing p""",
    "instructions": f"""
        SELECT i.block_id, i.line, b.pc + i.byte_offset::UBIGINT AS pc, b.image_id,
            b.file_offset + i.byte_offset::UBIGINT AS file_offset,
            string_split(b.disassembly, chr(10))[i.line] AS text, f.name AS form, k.category,
            coalesce(n.count, 0)::BIGINT AS count
        FROM _raw.instructions i
        JOIN _raw.blocks b ON b.block_id = i.block_id
        JOIN _raw.forms f ON f.form_id = i.form_id
        JOIN _raw.form_categories k ON k.form_id = i.form_id
        LEFT JOIN ({_BLOCK_COUNTS}) n ON n.block_id = i.block_id""",
    "categories": f"SELECT c.*, {_PRICED_BY} FROM _raw.category_costs c, _raw.pricing p",
    "counts": f"""
        SELECT c.window_id, t.pid, c.tid, c.block_id, c.count::BIGINT AS count,
            {_COSTS}, {_MISSES}, {_PRICED_BY}
        FROM ({_counts_by("window_id", "tid", "block_id")}) c JOIN _raw.threads t USING (tid)
        CROSS JOIN _raw.pricing p""",
    "processes": f"""
        SELECT r.pid, r.parent_pid, r.command, r.state, {_COSTS}, r.exit_code, r.signal,
            r.signal_pc, r.signal_image, r.signal_symbol, r.started_ns, r.ended_ns, r.argv,
            {_MISSES}, {_PRICED_BY}
        FROM _raw.processes r LEFT JOIN ({_counts_by("pid")}) c USING (pid)
        CROSS JOIN _raw.pricing p ORDER BY r.pid""",
    "threads": f"""
        SELECT t.tid, t.pid, t.name, {_COSTS}, {_MISSES}, {_PRICED_BY}
        FROM _raw.threads t LEFT JOIN ({_counts_by("tid")}) c USING (tid)
        CROSS JOIN _raw.pricing p ORDER BY t.tid""",
    "epochs": f"""
        SELECT epoch, nullif(e.window_id, 0) AS window_id,
            elapsed_seconds - duration_seconds AS start_seconds, elapsed_seconds, idle_seconds,
            untraced_instructions, {_COSTS},
            idle_joules, untraced_joules,
            coalesce(c.joules, 0) + idle_joules + untraced_joules AS elapsed_joules,
            CASE WHEN e.window_id <> 0 THEN elapsed_joules / nullif(duration_seconds, 0) END
                AS watts,
            {_PRICED_BY}
        FROM _raw.epoch_times e JOIN _raw.epoch_energy USING (epoch)
        LEFT JOIN (SELECT epoch, {_SUMS} FROM _raw.cell_costs GROUP BY epoch) c USING (epoch)
        CROSS JOIN _raw.pricing p ORDER BY epoch""",
    "timeline": f"""
        SELECT epoch, window_id, elapsed_seconds - duration_seconds AS start_seconds,
            elapsed_seconds, t.pid, tid, {_COSTS}, c.joules / nullif(duration_seconds, 0) AS watts,
            {_PRICED_BY}
        FROM _raw.cell_costs c JOIN _raw.epoch_times USING (epoch) JOIN _raw.threads t USING (tid)
        CROSS JOIN _raw.pricing p ORDER BY epoch, tid""",
    "windows": f"""
        SELECT window_id, min(start_seconds) AS start_seconds,
            max(elapsed_seconds) AS elapsed_seconds, sum(instructions)::BIGINT AS instructions,
            {_each("sum({0}) AS {0}", (*_FIGURES, "idle_joules", "elapsed_joules"))},
            {_COVERS}, device, model
        FROM epochs WHERE window_id IS NOT NULL GROUP BY window_id, device, model
        ORDER BY window_id""",
    "schedule": f"""
        SELECT core, k.cluster, t.pid, t.tid, epoch::INTEGER AS epoch,
            nullif(e.window_id, 0) AS window_id, start_seconds, end_seconds, busy_seconds,
            instructions, cycles, CASE WHEN traced THEN busy_seconds ELSE 0 END AS seconds, joules,
            {_PRICED_BY}
        FROM _raw.cores k JOIN _raw.pieces USING (core) JOIN _raw.epoch_times e USING (epoch)
        LEFT JOIN _raw.threads t USING (tid)
        CROSS JOIN _raw.pricing p ORDER BY start_seconds, core""",
    "cores": f"""
        SELECT core, cluster, k.frequency_hz, enabled, coalesce(c.busy, 0) AS busy_seconds,
            greatest({_ELAPSED} - coalesce(c.busy, 0), 0) AS idle_seconds, {_COSTS}, {_PRICED_BY}
        FROM _raw.cores k LEFT JOIN (
            SELECT core, sum(end_seconds - start_seconds) AS busy, {_SUMS}
            FROM schedule GROUP BY core) c USING (core)
        CROSS JOIN _raw.pricing p ORDER BY core""",
    "critical_path": f"""
        SELECT step, t.pid, t.tid, core, cluster, start_seconds, end_seconds, busy_seconds,
            nullif(waited_for, '') AS waited_for, waited_seconds,
            nullif(after_tid, -1)::INTEGER AS after_tid, nullif(lock_id, -1)::INTEGER AS lock_id,
            {_PRICED_BY}
        FROM _raw.cores JOIN _raw.path_steps USING (core) LEFT JOIN _raw.threads t USING (tid)
        CROSS JOIN _raw.pricing p ORDER BY step""",
    "locks": f"""
        SELECT lock_id, pid, address, l.name, f.name AS function, l.block_id, waits,
            {_each("coalesce(w.{0}, 0) AS {0}", _WAITED)}, {_PRICED_BY}
        FROM _raw.locks l LEFT JOIN ({BLOCK_FUNCTIONS}) f ON f.block_id = l.block_id
        LEFT JOIN (
            SELECT lock_id, {_each("sum({0}) AS {0}", _WAITED)}
            FROM _raw.lock_waits GROUP BY lock_id) w USING (lock_id)
        CROSS JOIN _raw.pricing p ORDER BY waited_seconds DESC, lock_id""",
    "run": f"""
        SELECT r.command, g.state, g.exit_status, {_COSTS},
            {_ELAPSED} AS elapsed_seconds,
            idle_joules, untraced_joules,
            coalesce(c.joules, 0) + idle_joules + untraced_joules AS elapsed_joules,
            elapsed_joules - outer_joules AS cores_joules,
            coalesce(elapsed_joules / nullif({_ELAPSED}, 0), 0) AS mean_watts, {_COVERS},
            (SELECT coalesce(sum(instructions), 0)::BIGINT FROM _raw.epochs
                WHERE window_id IS NULL) AS untraced_instructions,
            {_PRICED_BY}, p.frequency_hz, p.clocks, r.isa,
            r.argv, r.environment, r.program_path, r.program_sha256, r.sysroot, r.cpus,
            r.clock_rate, r.time_slice, r.features, r.host, r.started_at, g.wall_seconds,
            r.calls, r.cache, r.trace_from, r.trace_until, r.only_images, r.heap, r.strict,
            r.penalty, {_MISSES}, {_each("p.{0}_error", _EVENTS)}, p.sampling_error,
            f.blockwatt_version, f.version AS format_version, p.device_toml
        FROM _raw.run r, _raw.progress g, _raw.format f, _raw.pricing p, ({_counts_by()}) c,
            (SELECT {_each("coalesce(sum({0}), 0) AS {0}", _BESIDE)} FROM _raw.epoch_energy) b""",
    "functions": f"""
        WITH of_block AS MATERIALIZED ({BLOCK_FUNCTIONS}),
        named AS (
            SELECT function_id, name, image, min(file) AS file, min(nullif(line, 0)) AS line
            FROM of_block LEFT JOIN _raw.interpreted_blocks USING (block_id)
            GROUP BY function_id, name, image),
        own AS (
            SELECT function_id, sum(count) AS count, {_SUMS}, {_MISS_SUMS}
            FROM (
                SELECT function_id, n.count, n.count * b.instructions AS instructions,
                    {_each("n.count * e.{0} AS {0}", _FIGURES)}, {", ".join(_EVENTS)}
                FROM of_block f JOIN _raw.blocks b USING (block_id)
                JOIN _raw.block_prices e USING (block_id)
                LEFT JOIN ({_BLOCK_COUNTS}) n USING (block_id)
                LEFT JOIN ({_BLOCK_MISSES}) m USING (block_id)
                UNION ALL BY NAME SELECT * EXCLUDE (calls) FROM _raw.moved_costs)
            GROUP BY function_id),
        called AS (
            SELECT function_id, sum(calls) AS calls
            FROM (
                SELECT function_id, count AS calls
                FROM _raw.calls JOIN of_block ON block_id = callee_block_id
                UNION ALL SELECT function_id, calls FROM _raw.moved_costs)
            GROUP BY function_id)
        SELECT function_id, name, image, {_COSTS},
            CASE WHEN r.has_calls THEN coalesce(calls, 0)::BIGINT END AS calls,
            CASE WHEN r.has_calls
                THEN (coalesce(c.instructions, 0) + coalesce(k.instructions, 0))::BIGINT END
                AS inclusive_instructions,
            {_each(_INCLUSIVE, _FIGURES)}, {_MISSES}, {_PRICED_BY}, file, line
        FROM own c JOIN named USING (function_id) LEFT JOIN called USING (function_id)
        LEFT JOIN _raw.callee_costs k USING (function_id)
        CROSS JOIN _raw.pricing p
        CROSS JOIN (SELECT count(*) > 0 AS has_calls FROM _raw.contexts) r
        WHERE c.count > 0 OR k.function_id IS NOT NULL OR called.calls > 0""",
    "calls": f"""
        WITH of_block AS MATERIALIZED ({BLOCK_FUNCTIONS})
        SELECT n.window_id, t.pid, n.tid, a.name AS caller, b.name AS callee,
            sum(n.count)::BIGINT AS count, a.function_id AS caller_id, b.function_id AS callee_id,
            n.call_block_id, n.callee_block_id
        FROM _raw.calls n JOIN _raw.contexts x ON x.context_id = n.caller_context_id
        JOIN of_block a ON a.block_id = x.entry_block_id
        JOIN of_block b ON b.block_id = n.callee_block_id JOIN _raw.threads t USING (tid)
        GROUP BY ALL""",
    "interpreted_lines": f"""
        SELECT window_id, pid, tid, f.name AS function, function_id, file, n.line::BIGINT AS line,
            sum(instructions)::BIGINT AS instructions
        FROM _raw.interpreted_lines n JOIN _raw.interpreted_blocks USING (block_id)
        JOIN ({BLOCK_FUNCTIONS}) f USING (block_id) JOIN _raw.threads USING (tid) GROUP BY ALL""",
    "data": f"""
        WITH of_block AS MATERIALIZED ({BLOCK_FUNCTIONS})
        SELECT coalesce(d.name, s.name, CASE data_id WHEN 0 THEN '[code]' ELSE '[heap]' END)
                AS name,
            coalesce(d.kind, 'code') AS kind, coalesce(d.image, s.image) AS image, d.size_bytes,
            d.tid, s.block_id AS call_block_id, f.name AS function, f.function_id, c.block_id,
            {_each("sum(c.{0}) AS {0}", _FIGURES)},
            {_each("sum(c.{0})::BIGINT AS {0}", (event.name for event in MISS_EVENTS))},
            {_PRICED_BY}
        FROM _raw.data_costs c LEFT JOIN _raw.data d USING (data_id)
        JOIN of_block f ON f.block_id = c.block_id
        LEFT JOIN of_block s ON s.block_id = d.block_ids[1]
        CROSS JOIN _raw.pricing p GROUP BY ALL""",
    "spans": """
        SELECT span_id, s.name, pid, tid, whole_process, first_epoch, last_epoch
        FROM _raw.spans s JOIN _raw.threads USING (tid) ORDER BY span_id""",
    "allocations": f"""
        SELECT t.pid, tid, f.name AS function, f.function_id,
            nullif(a.call_block_id, -1) AS call_block_id,
            sum(count)::BIGINT AS count, sum(bytes)::BIGINT AS bytes,
            max(largest_bytes)::BIGINT AS largest_bytes, sum(left_count)::BIGINT AS left_count,
            sum(left_bytes)::BIGINT AS left_bytes
        FROM (
            SELECT tid, call_block_id, count, bytes, largest_bytes, count AS left_count,
                bytes AS left_bytes
            FROM _raw.allocations
            UNION ALL SELECT tid, call_block_id, 0, 0, 0, -count, -bytes FROM _raw.frees) a
        JOIN _raw.threads t USING (tid)
        LEFT JOIN ({BLOCK_FUNCTIONS}) f ON f.block_id = a.call_block_id
        GROUP BY t.pid, tid, f.name, f.function_id, a.call_block_id""",
    "heap_peak": f"""
        WITH held AS (SELECT * FROM _raw.heap_peaks JOIN _raw.threads USING (tid))
        SELECT pid, tid, f.name AS function, f.function_id,
            nullif(call_block_id, -1) AS call_block_id, sum(count)::BIGINT AS count,
            sum(bytes)::BIGINT AS bytes
        FROM held LEFT JOIN ({BLOCK_FUNCTIONS}) f ON f.block_id = call_block_id
        WHERE heap_id IN (
            SELECT heap_id FROM held GROUP BY pid, heap_id
            QUALIFY row_number() OVER (PARTITION BY pid ORDER BY sum(bytes) DESC, heap_id) = 1)
        GROUP BY pid, tid, f.name, f.function_id, call_block_id HAVING sum(count) > 0""",
    "allocation_sizes": """
        SELECT pid, (1::HUGEINT << size_class)::UBIGINT AS up_to_bytes,
            sum(count)::BIGINT AS count, sum(bytes)::BIGINT AS bytes
        FROM _raw.allocations JOIN _raw.threads USING (tid)
        GROUP BY pid, size_class ORDER BY pid, size_class""",
    "heap": """
        SELECT e.epoch, e.elapsed_seconds, pid, arg_max(live_bytes, h.epoch) AS live_bytes,
            max(peak_bytes) AS peak_bytes
        FROM _raw.heap_levels h ASOF JOIN epochs e ON h.epoch >= e.epoch
        GROUP BY e.epoch, e.elapsed_seconds, pid ORDER BY e.epoch, pid""",
    "violations": f"""
        WITH RECURSIVE of_block AS MATERIALIZED ({BLOCK_FUNCTIONS}),
        stacks(context_id, above, stack) AS (
            SELECT DISTINCT context_id, context_id, []::VARCHAR[] FROM _raw.violations
            UNION ALL
            SELECT s.context_id,
                CASE WHEN x.parent_context_id < x.context_id THEN x.parent_context_id END,
                list_append(s.stack, f.name)
            FROM stacks s JOIN _raw.contexts x ON x.context_id = s.above
            JOIN of_block f ON f.block_id = x.entry_block_id)
        SELECT window_id, pid, policy, syscall, target, sum(calls)::BIGINT AS count, stack
        FROM _raw.violations v JOIN _raw.threads USING (tid)
        LEFT JOIN stacks s ON s.context_id = v.context_id AND s.above IS NULL
        GROUP BY window_id, pid, policy, syscall, target, stack""",
    "images": "SELECT image_id, name, host_path, build_id, sha256 FROM _raw.images",
    "syscalls": f"""
        SELECT pid, name, calls, errors, bytes_read, bytes_written,
            {_each("coalesce(c.{0}, 0) AS {0}", _FIGURES)}, {_PRICED_BY}
        FROM _raw.syscalls LEFT JOIN (
            SELECT pid, syscall AS name, {_SUMS}
            FROM ({_counts_by("pid", "block_id")}) JOIN _raw.kernel_blocks USING (block_id)
            GROUP BY pid, syscall) c USING (pid, name)
        CROSS JOIN _raw.pricing p ORDER BY pid, name""",
    "notes": "SELECT kind, text FROM _raw.notes ORDER BY note_id",
    "output": "SELECT position, stream, data FROM _raw.output ORDER BY position",
}


def create_views(create: str = "CREATE") -> str:
    return ";\n".join(f"{create} VIEW {name} AS {query}" for name, query in VIEWS.items())
