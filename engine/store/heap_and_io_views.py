"""The public views of the heap and of strict mode, with the placeholders of `views.py`."""

_FUNCTION = "f.name AS function, f.function_id"

VIEWS = {
    "allocations": f"""
        SELECT t.pid, tid, {_FUNCTION}, nullif(a.call_block_id, -1) AS call_block_id,
            sum(count)::BIGINT AS count, sum(bytes)::BIGINT AS bytes,
            max(largest_bytes)::BIGINT AS largest_bytes, sum(left_count)::BIGINT AS left_count,
            sum(left_bytes)::BIGINT AS left_bytes
        FROM (
            SELECT tid, call_block_id, count, bytes, largest_bytes, count AS left_count,
                bytes AS left_bytes
            FROM {{raw}}allocations
            UNION ALL SELECT tid, call_block_id, 0, 0, 0, -count, -bytes FROM {{raw}}frees) a
        JOIN {{raw}}threads t USING (tid)
        LEFT JOIN ({{block_functions}}) f ON f.block_id = a.call_block_id
        GROUP BY t.pid, tid, f.name, f.function_id, a.call_block_id""",
    "allocation_sizes": """
        SELECT pid, (1::HUGEINT << size_class)::UBIGINT AS up_to_bytes,
            sum(count)::BIGINT AS count, sum(bytes)::BIGINT AS bytes
        FROM {raw}allocations JOIN {raw}threads USING (tid)
        GROUP BY pid, size_class ORDER BY pid, size_class""",
    "heap": """
        SELECT e.epoch, e.elapsed_seconds, pid, arg_max(live_bytes, h.epoch) AS live_bytes,
            max(peak_bytes) AS peak_bytes
        FROM {raw}heap_levels h ASOF JOIN epochs e ON h.epoch >= e.epoch
        GROUP BY e.epoch, e.elapsed_seconds, pid ORDER BY e.epoch, pid""",
    "violations": """
        WITH RECURSIVE of_block AS MATERIALIZED ({block_functions}),
        stacks(context_id, above, stack) AS (
            SELECT DISTINCT context_id, context_id, []::VARCHAR[] FROM {raw}violations
            UNION ALL
            SELECT s.context_id,
                CASE WHEN x.parent_context_id < x.context_id THEN x.parent_context_id END,
                list_append(s.stack, f.name)
            FROM stacks s JOIN {raw}contexts x ON x.context_id = s.above
            JOIN of_block f ON f.block_id = x.entry_block_id)
        SELECT window_id, pid, policy, syscall, target, sum(calls)::BIGINT AS count, stack
        FROM {raw}violations v JOIN {raw}threads USING (tid)
        LEFT JOIN stacks s ON s.context_id = v.context_id AND s.above IS NULL
        GROUP BY window_id, pid, policy, syscall, target, stack""",
}
