"""How a run was made, which no viewer can change. Reads every format."""

from dataclasses import dataclass, fields
from typing import Any

from blockwatt.engine.store.read.simulation import Ask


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
    table = "_raw.recording"
    names = ", ".join(field.name for field in fields(Recording))
    (found,) = ask([f"SELECT {names} FROM {table}, _raw.run, _raw.format"])[1]
    return Recording(*(_plain(column.tolist()[0]) for column in found.values()))


def used_files(ask: Ask) -> list[str]:
    """Those of the host that guests ran, read or wrote, as far as the run knows."""
    query = "SELECT program_path AS path FROM _raw.run UNION SELECT host_path FROM _raw.images"
    query += " UNION FROM _raw.files"
    return list(filter(None, ask([query])[1][0]["path"].tolist()))


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value
