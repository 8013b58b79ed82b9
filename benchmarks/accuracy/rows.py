"""Which measurements are scored, and which of those are held out of tuning.

Scored: every routine that was timed on a core for which there is a bundled device.
Held out: all rows of one source file in four, chosen by the CRC-32 of the file's path.
The devices were tuned on the other rows, so another rule would not give a held-out set.
"""

import zlib
from typing import NamedTuple

from common import read

from blockwatt.costs.devices.bundled import bundled_names

DEVICES = bundled_names()


class Row(NamedTuple):
    device: str
    isa: str
    routine: str
    variant: str
    #: In the library's source tree.
    path: str
    measured: float

    @property
    def held_out(self):
        return zlib.crc32(self.path.encode()) % 4 == 0


def scored():
    return [
        Row(
            *(row[key] for key in ("core", "isa", "routine", "variant", "path")),
            float(row["cycles"]),
        )
        for row in read("routines.csv")
        if row["core"] in DEVICES
    ]
