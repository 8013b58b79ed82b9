"""Which measurements of compiled programs are held out of tuning.

All rows of one chip in two, and all rows of one program in three, by the CRC-32 of its name.
The devices were tuned on the other rows, so another rule would not give a held-out set.
"""

import re
import zlib

PROGRAMS = ("7-Zip", "CoreMark", "OpenSSL AES", "Dhrystone", "Linpack", "ChaCha20-Poly1305")


def chip_is_held_out(chip):
    """A remark in brackets or after a comma names a board or a core of the same chip."""
    return zlib.crc32(re.split(r" [(]|,", chip)[0].encode()) % 2 == 0


def program_is_held_out(program):
    assert program in PROGRAMS, program
    return zlib.crc32(program.encode()) % 3 == 0
