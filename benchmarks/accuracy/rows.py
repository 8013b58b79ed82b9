"""Which measurements are scored, and which of those are held out of tuning. Fixed before tuning.

Scored: every row that is taken from the assembly of OpenSSL 3.0.20 or GMP 6.2.1, on a core for
which there is a bundled device. None is dropped.

Held out: all rows of one source file in four, chosen by the CRC-32 of the file's path.
"""

import csv
import zlib
from typing import NamedTuple

LIBRARIES = ("OpenSSL 3.0.20", "GMP 6.2.1")
UNITS = ("cycles/byte", "cycles/limb")
ISAS = {"arm": "arm", "aarch64": "aarch64", "x86": "i386", "x86_64": "x86_64"}
DEVICES = (
    *(f"cortex-a{number}" for number in (7, 8, 9, 15, 53, 55, 57, 72)),
    *("atom-bonnell", "atom-silvermont"),
)


class Row(NamedTuple):
    device: str
    isa: str
    routine: str
    variant: str
    #: In the library's source tree.
    path: str
    unit: str
    measured: float

    @property
    def held_out(self):
        return zlib.crc32(self.path.encode()) % 4 == 0


def read(path):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def scored(table):
    return [
        Row(
            row["core"].lower(),
            ISAS[row["isa"]],
            row["routine"],
            row["variant"],
            row["source_path"].partition(":")[2],
            row["unit"],
            float(row["value"]),
        )
        for row in table
        if row["library"] in LIBRARIES and row["unit"] in UNITS and row["core"].lower() in DEVICES
    ]
