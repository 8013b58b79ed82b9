"""What a recording's options may be, on the command line and in the API alike."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import COUNT, FREQUENCY, SIZE
from blockwatt.engine.live.request import function_names, span_rule
from blockwatt.engine.options import MAX_SEED, GuestOptions, policies

INSTRUCTIONS = COUNT.within(1, 10**18, "1e10 or 500M")
SEED = COUNT.within(0, MAX_SEED, "42")
CLOCK_RATE = replace(COUNT.within(10**3, 10**12, "1e9 or 500M"), suffixes=FREQUENCY.suffixes)
TASKS = COUNT.within(1, 32768, "1024")
TIME_SLICE = COUNT.within(1, 10**9, "2M")
MEMORY = replace(SIZE.within(1 << 20, 1 << 40, "512M or 2G"), whole=False)


def sysroot(path: str | os.PathLike[str]) -> str:
    if not os.path.isdir(folder := os.path.expanduser(path)):
        raise BlockwattError(f"{os.fspath(path)!r} is no folder; `blockwatt sysroot` makes one")
    return os.path.abspath(folder)


def guest_options(
    *,
    keep_output: bool,
    tracing: bool,
    trace_from: Sequence[str],
    trace_until: Sequence[str],
    spans: Sequence[str],
    strict: Sequence[str],
    **fields: Any,
) -> GuestOptions:
    """From the named options as users give them, and other `fields` as they are."""
    return GuestOptions(
        kept_streams=frozenset((1, 2) if keep_output else ()),
        tracing=tracing and not trace_from,
        trace_from=function_names(trace_from),
        trace_until=function_names(trace_until),
        spans=tuple(map(span_rule, spans)),
        strict=policies(strict),
        **fields,
    )
