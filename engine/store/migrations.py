"""How a run of an earlier format is read as one of today's, with no change to its file.

Each format has one step from the format before it. A step defines the tables that it added or
changed as views over those that came before, so steps chain. Prices need no step, since an older
run is priced anew.
"""

from collections.abc import Mapping
from typing import NamedTuple

from blockwatt.engine.store.database import IN_MEMORY, Connection, Overlay, clear, execute, overlaid
from blockwatt.engine.store.schema import FIXED_COLUMNS, FORMAT_VERSION, PRICES, column_types


class Step(NamedTuple):
    #: The columns, as they were, of the tables that it changed or dropped.
    before: Mapping[str, str]
    #: A query for each table that it added or changed.
    after: Mapping[str, str]


def _empty(table: str) -> str:
    columns = (f"NULL::{kind} AS {name}" for name, kind in column_types(table).items())
    return f"SELECT {', '.join(columns)} WHERE false"


_TO_2 = Step(
    before={},
    after={
        # Format 1 kept only the latest prices, and its limit only in a note once it was reached.
        "recording": """
            SELECT device_toml, model,
                (SELECT max(regexp_replace(text, '[^0-9]', '', 'g')::BIGINT) FROM _raw.notes
                    WHERE kind = 'limit' AND contains(text, '--max-instructions'))
                    AS max_instructions,
                NULL::BIGINT AS seed, NULL::BOOLEAN AS net, NULL::BOOLEAN AS tracing,
                NULL::BOOLEAN AS steered
            FROM _raw.pricing""",
        "files": "SELECT unnest(argv) AS host_path FROM _raw.run",
    },
)

_PREDICTOR_ID = "(geometry_id + (SELECT count(*) FROM _raw.cache_geometries))::INTEGER"
_TO_3 = Step(
    before={
        "pricing": "device VARCHAR, model VARCHAR, frequency_hz DOUBLE, device_toml VARCHAR",
        "cache_geometries": """
            geometry_id INTEGER, level VARCHAR, size_bytes BIGINT, ways INTEGER, line_bytes INTEGER,
            replacement VARCHAR, write_back BOOLEAN, fed_by INTEGER[], standard_error DOUBLE""",
        "cache_misses": """
            geometry_id INTEGER, window_id INTEGER, tid INTEGER, block_id INTEGER,
            read_misses BIGINT, write_misses BIGINT, streamed_misses BIGINT, write_backs BIGINT""",
        "predictor_geometries": """
            geometry_id INTEGER, entries INTEGER, history_bits INTEGER, target_entries INTEGER,
            target_history INTEGER, return_entries INTEGER, standard_error DOUBLE""",
        "mispredictions": """
            geometry_id INTEGER, window_id INTEGER, tid INTEGER, block_id INTEGER, count BIGINT""",
    },
    after={
        "pricing": """
            SELECT device, model, frequency_hz, device_toml, NULL::BIGINT AS checksum,
                NULL::BIGINT AS revision, []::VARCHAR[] AS notes
            FROM _raw.pricing""",
        "units": f"""
            SELECT geometry_id AS unit_id, level || '_misses' AS event,
                json_merge_patch('{{}}', to_json({{
                    'size': size_bytes, 'ways': ways, 'line': line_bytes,
                    'replacement': replacement,
                    'write': CASE WHEN level <> 'l1i' THEN if(write_back, 'back', 'through') END
                }}))::VARCHAR AS shape,
                fed_by, standard_error
            FROM _raw.cache_geometries
            UNION ALL
            SELECT {_PREDICTOR_ID}, 'mispredictions',
                to_json(struct_pack(
                    entries, history_bits, target_entries, target_history, return_entries
                ))::VARCHAR,
                []::INTEGER[], standard_error
            FROM _raw.predictor_geometries""",
        "events": f"""
            SELECT geometry_id AS unit_id, window_id, tid, block_id,
                read_misses + write_misses AS count, write_misses AS writes,
                streamed_misses AS streamed, write_backs
            FROM _raw.cache_misses
            UNION ALL
            SELECT {_PREDICTOR_ID}, window_id, tid, block_id, count, 0, 0, 0
            FROM _raw.mispredictions""",
    },
)

_TO_4 = Step(
    before={
        "pricing": """
            device VARCHAR, model VARCHAR, frequency_hz DOUBLE, device_toml VARCHAR,
            checksum BIGINT, revision BIGINT, notes VARCHAR[]""",
        "epochs": "epoch INTEGER, window_id INTEGER, instructions BIGINT, idle_ns BIGINT",
        "events": """
            unit_id INTEGER, window_id INTEGER, tid INTEGER, block_id INTEGER, count BIGINT,
            writes BIGINT, streamed BIGINT, write_backs BIGINT""",
    },
    after={
        "pricing": """
            SELECT device, model, frequency_hz, device_toml, NULL::BIGINT AS checksum, revision,
                notes, NULL::VARCHAR AS clocks
            FROM _raw.pricing""",
        "epochs": "SELECT *, 0::BIGINT AS kernel_work FROM _raw.epochs",
        "events": "SELECT *, 0::BIGINT AS strided, 0::BIGINT AS whole_lines FROM _raw.events",
        "kernel_blocks": "SELECT 0 AS block_id, '' AS syscall, '' AS work WHERE false",
        **{table: _empty(table) for table in ("work", "waits", "placements", "locks")},
    },
)

_TO_5 = Step(
    before={
        "events": """
            unit_id INTEGER, window_id INTEGER, tid INTEGER, block_id INTEGER, count BIGINT,
            writes BIGINT, streamed BIGINT, write_backs BIGINT, strided BIGINT,
            whole_lines BIGINT""",
        "pricing": """
            device VARCHAR, model VARCHAR, frequency_hz DOUBLE, device_toml VARCHAR,
            checksum BIGINT, revision BIGINT, notes VARCHAR[], clocks VARCHAR""",
    },
    after={
        "data": _empty("data"),
        **{table: _empty(table) for table in ("coverage", "part_events")},
        "events": """
            SELECT unit_id, window_id, tid, block_id, -1::SMALLINT AS line, 0 AS data_id,
                * EXCLUDE (unit_id, window_id, tid, block_id)
            FROM _raw.events""",
        "pricing": """
            SELECT device, model, frequency_hz, device_toml, NULL::BIGINT AS checksum, revision,
                notes, clocks
            FROM _raw.pricing""",
        "generated_lines": _empty("generated_lines"),
        **{
            name: _empty(name)
            for name in ("interpreted_blocks", "interpreters", "interpreted_lines")
        },
        "exits": _empty("exits"),
        "heap_peaks": _empty("heap_peaks"),
    },
)

#: By the format that each leads to.
STEPS = {2: _TO_2, 3: _TO_3, 4: _TO_4, 5: _TO_5}


def tables_of(version: int) -> dict[str, str]:
    """The first columns of each table that is read from a file of this format."""
    unread = PRICES if version < FORMAT_VERSION else ()
    tables = {name: columns for name, columns in FIXED_COLUMNS.items() if name not in unread}
    for step in reversed(_steps_from(version).values()):
        tables = {name: columns for name, columns in tables.items() if name not in step.after}
        tables |= step.before
    return tables


def migrate(connection: Connection, version: int) -> Overlay:
    """For a file whose tables are known to be `tables_of` its format."""
    overlay: Overlay = {}
    if version < FORMAT_VERSION:
        execute(connection, [clear(table, IN_MEMORY) for table in PRICES])
        overlay = {table: IN_MEMORY + table for table in PRICES}
    for number, step in _steps_from(version).items():
        views = {table: f"{IN_MEMORY}format_{number}_{table}" for table in step.after}
        for table, query in step.after.items():
            connection.execute(f"CREATE VIEW {views[table]} AS {overlaid(query, overlay)}")
        overlay |= views
    return overlay


def _steps_from(version: int) -> dict[int, Step]:
    return {number: step for number, step in STEPS.items() if number > version}
