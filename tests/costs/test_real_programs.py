"""The tables against what Debian's busybox executes under qemu-user."""

from collections import Counter

import pytest
from elftools.elf.elffile import ELFFile
from support.isas import ISAS
from support.needs import busybox_root
from support.qemu_user import oracle

from blockwatt.costs.devices.catalog import default_device
from blockwatt.costs.isa import feature_of
from blockwatt.costs.isa.decode import decode

MODES = {"arm": "thumb", "aarch64": "a64", "mipsel": "mips32", "i386": "x86", "x86_64": "x86_64"}
COMMANDS = [["gzip"], ["sort", "-r"], ["sha256sum"], ["awk", '{s += $1 / 7} END {printf "%f", s}']]


def executed_forms(isa, program, counts):
    with program.open("rb") as file:
        segments = [(s["p_vaddr"], s.data()) for s in ELFFile(file).iter_segments("PT_LOAD")]
    forms = Counter()
    for pc, count in counts.items():
        for start, data in segments:
            if start <= pc < start + len(data):
                code = data[pc - start : pc - start + 16]
                forms[decode(mode_at(isa, pc, code, counts), code, pc)[0].form] += count
    return forms


def mode_at(isa, pc, code, counts):
    """The oracle gives no mode. Thumb shows by a PC between two words, or by being no ARM code."""
    if isa != "arm":
        return MODES[isa]
    between_words = any(near % 4 and near in counts for near in range(pc - 8, pc + 8, 2))
    return "thumb" if between_words or "undecodable" in decode("a32", code, pc)[0].form else "a32"


@pytest.mark.parametrize("isa", ISAS)
def test_under_a_thousandth_of_busybox_is_undefined_or_beyond_the_default_device(isa):
    program, device = busybox_root(isa) / "bin/busybox", default_device(isa)
    numbers = "".join(f"{n}\n" for n in range(5000)).encode()
    for command in COMMANDS:
        run = oracle(isa, [program, *command], stdin=numbers)
        forms = executed_forms(isa, program, run.counts)
        assert run.status == 0
        assert forms.total() > 0.99 * run.instructions
        undefined = {f: n for f, n in forms.items() if device.category_of(f) == "undefined"}
        assert sum(undefined.values()) < forms.total() / 1000, undefined
        beyond = {f: n for f, n in forms.items() if feature_of(f) not in (None, *device.features)}
        assert sum(beyond.values()) < forms.total() / 1000, beyond
