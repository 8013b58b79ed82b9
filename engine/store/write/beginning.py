"""The rows that a run has from its start."""

import datetime
import shlex
import socket

from blockwatt.engine import protocol
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.store.database import Statement, append_rows
from blockwatt.engine.store.schema import FORMAT_VERSION
from blockwatt.engine.store.types import Naming, RunStatus
from blockwatt.engine.store.version import blockwatt_version
from blockwatt.engine.store.write.inherited import Inherited
from blockwatt.engine.store.write.prices import PriceMaker
from blockwatt.engine.symbols.file import file_sha256

#: The options that are stored as they are, in columns of their names.
_RUN_OPTIONS = "argv sysroot cpus clock_rate time_slice calls cache trace_from trace_until heap"
_RECORDING_OPTIONS = "max_instructions seed net tracing"


def first_rows(
    options: GuestOptions,
    naming: Naming,
    started: protocol.Started,
    pricer: PriceMaker,
    now: RunStatus,
) -> list[Statement]:
    version = {"version": FORMAT_VERSION, "blockwatt_version": blockwatt_version()}
    run = {name: getattr(options, name) for name in _RUN_OPTIONS.split()} | {
        "command": shlex.join(options.argv),
        "environment": Inherited(options).environment(started.environment),
        "program_path": started.program_path,
        "program_sha256": file_sha256(started.program_path),
        "isa": started.isa,
        "features": sorted(options.features),
        "host": socket.gethostname(),
        "started_at": f"{datetime.datetime.now(datetime.UTC):%Y-%m-%d %H:%M:%S}",
        "only_images": naming.only_images,
        "strict": sorted(options.strict),
        "penalty": options.penalty if options.strict else None,
    }
    asked = {name: getattr(options, name) for name in _RECORDING_OPTIONS.split()}
    return [
        append_rows("format", [version]),
        append_rows("run", [run]),
        append_rows("recording", [asked | pricer.pricing._asdict() | {"steered": False}]),
        append_rows("progress", [now._asdict()]),
        append_rows("pricing", [pricer.header()]),
    ]
