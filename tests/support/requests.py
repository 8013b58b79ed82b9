"""Equal requests in a default recording, beside the same in a whole, exact one."""

from typing import NamedTuple

import blockwatt
from support.compile import build
from support.needs import REPOSITORY

#: And the report that has a row for each request.
MARKS = {"windows": "window", "spans": "instance", "threads": "thread"}
_HEADER = REPOSITORY / "src/blockwatt/include/blockwatt.h"
_GUEST = REPOSITORY / "benchmarks/guests/requests.c"


class Request(NamedTuple):
    row: dict
    exact: dict

    @property
    def change(self):
        return self.row["cycles"] / self.exact["cycles"] - 1

    @property
    def error(self):
        return self.row["sampling_error"]


def recorded(folder, isa, marks, lead, count, shapes, **options):
    """The arguments are those of benchmarks/guests/requests.c."""
    source = _GUEST.read_text().replace('#include "blockwatt.h"', _HEADER.read_text())
    guest = build(source, isa, ("-O2", "-static", "-pthread"), name="requests")
    if marks == "threads":
        # A program that only has threads gives no sign that they will come.
        plain = guest.read_bytes().replace(b"a request of blockwatt.h", bytes(24))
        guest = folder / "requests"
        guest.write_bytes(plain)
        guest.chmod(0o755)
    path = folder / f"{marks}-{options.get('cache', 'sampled')}.duckdb"
    if path.exists():
        return blockwatt.open(path)
    command = [str(guest), marks.ljust(8), str(lead), str(count), *shapes]
    return blockwatt.record(command, path, tracing=marks != "windows", **options)


def requests(run, marks, device=None):
    rows = run.report(MARKS[marks], device=device).rows
    return sorted(rows, key=lambda row: row["tid"])[1:] if marks == "threads" else rows


def compared(folder, isa, marks, lead, count, shapes, devices, **options):
    """By device, each `Request`."""
    guest, whole = (lead, count, shapes), "spans" if marks == "windows" else marks
    with (
        recorded(folder, isa, marks, *guest, **options) as run,
        recorded(folder, isa, whole, *guest, cache="exact", **options) as exact,
    ):
        found = {one: (requests(run, marks, one), requests(exact, whole, one)) for one in devices}
    return {
        one: [Request(*both) for both in zip(*rows, strict=True)] for one, rows in found.items()
    }
