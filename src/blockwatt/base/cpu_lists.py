"""Sets of cores as Linux writes them: "0-3,6"."""

import re
from collections.abc import Iterable
from itertools import groupby

from blockwatt.base.errors import BlockwattError
from blockwatt.base.quantities import COUNT

MAX_CPUS = 1024
CPUS = COUNT.within(1, MAX_CPUS, "4")

_RANGE = re.compile(r"(\d{1,9})(?: ?- ?(\d{1,9}))?", re.ASCII)


def format_cpus(cpus: Iterable[int]) -> str:
    numbered = enumerate(sorted(cpus))
    runs = ([cpu for _, cpu in run] for _, run in groupby(numbered, lambda at: at[1] - at[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def parse_range(text: str) -> range | None:
    """Of one item of a list; None if it is neither a number nor a range."""
    if not (match := _RANGE.fullmatch(text.strip())):
        return None
    first, last = int(match[1]), int(match[2] or match[1])
    if not first <= last < MAX_CPUS:
        raise BlockwattError(f"{match[0]} is no rising range of cores from 0 to {MAX_CPUS - 1}")
    return range(first, last + 1)
