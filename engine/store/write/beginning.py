"""The rows that a run has from its start."""

import dataclasses
import datetime
import shlex
import socket

from blockwatt.engine import protocol
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.store.database import Statement, append_rows
from blockwatt.engine.store.schema import FORMAT_VERSION
from blockwatt.engine.store.types import Naming, Pricing, RunStatus
from blockwatt.engine.store.version import blockwatt_version
from blockwatt.engine.store.write.inherited import Inherited
from blockwatt.engine.symbols.file import file_sha256


def first_rows(
    options: GuestOptions,
    naming: Naming,
    started: protocol.Started,
    pricing: Pricing,
    now: RunStatus,
) -> list[Statement]:
    version = {"version": FORMAT_VERSION, "blockwatt_version": blockwatt_version()}
    run = {
        "argv": options.argv,
        "command": shlex.join(options.argv),
        "environment": Inherited(options).environment(started.environment),
        "program_path": started.program_path,
        "program_sha256": file_sha256(started.program_path),
        "isa": started.isa,
        "sysroot": options.sysroot,
        "cpus": options.cpus,
        "clock_rate": options.clock_rate,
        "time_slice": options.time_slice,
        "features": sorted(options.features),
        "host": socket.gethostname(),
        "started_at": f"{datetime.datetime.now(datetime.UTC):%Y-%m-%d %H:%M:%S}",
        "calls": options.calls,
        "cache": options.cache,
        "trace_from": options.trace_from,
        "trace_until": options.trace_until,
        "only_images": naming.only_images,
        "heap": options.heap,
        "strict": sorted(options.strict),
        "penalty": options.penalty if options.strict else None,
    }
    asked = {
        name: getattr(options, name) for name in ("max_instructions", "seed", "net", "tracing")
    }
    return [
        append_rows("format", [version]),
        append_rows("run", [run]),
        append_rows("recording", [asked | dataclasses.asdict(pricing) | {"steered": False}]),
        append_rows("progress", [dataclasses.asdict(now)]),
    ]
