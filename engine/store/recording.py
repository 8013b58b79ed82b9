"""How a run was made, which no viewer can change. Reads every format."""

from dataclasses import dataclass, fields
from typing import Any

from blockwatt.engine.store.schema import SINCE
from blockwatt.engine.store.simulation import Ask

#: Format 1 kept only the latest prices, and its limit only in a note once it was reached.
_OF_FORMAT_1 = """(
    SELECT device_toml, model, NULL::BIGINT AS seed, NULL::BOOLEAN AS net,
        NULL::BOOLEAN AS tracing, NULL::BOOLEAN AS steered,
        (SELECT max(regexp_replace(text, '[^0-9]', '', 'g')::BIGINT) FROM _raw.notes
            WHERE kind = 'limit' AND contains(text, '--max-instructions')) AS max_instructions
    FROM _raw.pricing)"""


@dataclass(frozen=True)
class Recording:
    """A flag is None where the run's format does not say."""

    version: int
    #: The prices that it was started with.
    device_toml: str
    model: str
    max_instructions: int | None
    seed: int | None
    net: bool | None
    #: Whether tracing was on at the start, and whether it was ever switched from outside.
    tracing: bool | None
    steered: bool | None
    cpus: int
    clock_rate: int
    time_slice: int
    features: list[str]
    trace_from: list[str]
    trace_until: list[str]


def read_recording(ask: Ask) -> Recording:
    table = "_raw.recording" if _has(ask, "recording") else _OF_FORMAT_1
    names = ", ".join(field.name for field in fields(Recording))
    (found,) = ask([f"SELECT {names} FROM {table}, _raw.run, _raw.format"])[1]
    return Recording(*(_plain(column.tolist()[0]) for column in found.values()))


def used_files(ask: Ask) -> list[str]:
    """Those of the host that guests ran, read or wrote, as far as the run knows."""
    query = "SELECT program_path AS path FROM _raw.run UNION SELECT host_path FROM _raw.images"
    query += (
        " UNION FROM _raw.files"
        if _has(ask, "files")
        else " UNION SELECT unnest(argv) FROM _raw.run"
    )
    return list(filter(None, ask([query])[1][0]["path"].tolist()))


def _has(ask: Ask, table: str) -> bool:
    return bool(ask(["SELECT version FROM _raw.format"])[1][0]["version"][0] >= SINCE[table])


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
