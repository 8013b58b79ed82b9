"""The views of functions and calls. They give what `analysis/calls` does for a whole run."""

#: Each block's function: a symbol, or all of an image's code that has none. Every process has an
#: anonymous image of its own, and generated code of one name is one function in all of them.
BLOCK_FUNCTIONS = """
    SELECT b.block_id, coalesce(s.function_id, -1 - i.first_id) AS function_id,
        coalesce(s.name, '<' || string_split(i.name, '/')[-1] || '>') AS name, i.name AS image
    FROM {names}blocks b JOIN ({images}) i USING (image_id)
    LEFT JOIN (
        SELECT symbol_id, s.name, min(symbol_id) OVER (
            PARTITION BY first_id, s.name, CASE WHEN NOT generated THEN file_offset END)
            AS function_id
        FROM {names}symbols s JOIN ({images}) i USING (image_id)) s USING (symbol_id)"""

IMAGES = """
    SELECT image_id, name, min(image_id) OVER (PARTITION BY name, host_path) AS first_id
    FROM {raw}images"""

#: What follows `WITH RECURSIVE`. `figures` has the costs, calls and inclusive costs of functions.
FUNCTION_FIGURES = """
    of_block AS MATERIALIZED (
        SELECT f.*, b.instructions, e.cycles, e.joules
        FROM ({block_functions}) f JOIN {raw}blocks b USING (block_id)
        JOIN {prices}block_prices e USING (block_id)),
    nodes AS MATERIALIZED (
        SELECT context_id, parent_context_id, function_id
        FROM {raw}contexts JOIN of_block ON block_id = entry_block_id),
    stacks(context_id, stack) AS (
        SELECT context_id, [function_id] FROM nodes WHERE parent_context_id IS NULL
        UNION ALL
        SELECT n.context_id, list_distinct(list_append(s.stack, n.function_id))
        FROM nodes n JOIN stacks s ON s.context_id = n.parent_context_id
        WHERE n.context_id > s.context_id),
    leaves AS (
        SELECT context_id, function_id, sum(n.count * instructions) AS instructions,
            sum(n.count * cycles) AS cycles, sum(n.count * joules) AS joules
        FROM {raw}context_counts n JOIN of_block USING (block_id) GROUP BY context_id, function_id),
    in_callees AS (
        SELECT caller AS function_id, sum(instructions) AS instructions, sum(cycles) AS cycles,
            sum(joules) AS joules
        FROM (SELECT unnest(stack) AS caller, l.* FROM leaves l JOIN stacks USING (context_id))
        WHERE caller <> function_id GROUP BY caller),
    called AS (
        SELECT function_id, sum(count) AS calls
        FROM {raw}calls JOIN of_block ON block_id = callee_block_id GROUP BY function_id),
    own AS (
        SELECT function_id, name, image, sum(n.count * instructions) AS instructions,
            sum(n.count * cycles) AS cycles, sum(n.count * joules) AS joules
        FROM of_block LEFT JOIN {raw}counts n USING (block_id) GROUP BY function_id, name, image),
    missed AS (
        SELECT function_id, {miss_sums}
        FROM {prices}row_extras JOIN of_block USING (block_id) GROUP BY function_id),
    figures AS (
        SELECT own.*, missed.* EXCLUDE (function_id), called.calls,
            coalesce(own.instructions, 0) + coalesce(k.instructions, 0) AS all_instructions,
            coalesce(own.cycles, 0) + coalesce(k.cycles, 0) AS all_cycles,
            coalesce(own.joules, 0) + coalesce(k.joules, 0) AS all_joules
        FROM own LEFT JOIN missed USING (function_id) LEFT JOIN called USING (function_id)
        LEFT JOIN in_callees k USING (function_id))"""

CALLS = """
    WITH of_block AS MATERIALIZED ({block_functions})
    SELECT n.window_id, t.pid, n.tid, a.name AS caller, b.name AS callee,
        sum(n.count)::BIGINT AS count, a.function_id AS caller_id, b.function_id AS callee_id,
        n.call_block_id, n.callee_block_id
    FROM {raw}calls n JOIN {raw}contexts x ON x.context_id = n.caller_context_id
    JOIN of_block a ON a.block_id = x.entry_block_id
    JOIN of_block b ON b.block_id = n.callee_block_id JOIN {raw}threads t USING (tid)
    GROUP BY ALL"""
