"""Single instructions, beside the latencies and throughputs that were measured on real cores.

The devices' timings were taken from these rows, so this checks only that each instruction is
given the right operation, and that the model turns its timing back into what was measured.
"""

import numpy as np
from common import Outcome, read, summary, table

from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.isa import TABLES
from blockwatt.costs.isa.forms import Form
from blockwatt.costs.models.facts import Edges, Mix, RunFacts
from blockwatt.costs.models.pipeline.core import core_cycles

#: Numbers of registers that every ISA here has, and that the instructions leave free.
_REGISTERS = range(8, 16)
_SOURCE = 7


def cycles(device, template, operands):
    """Of one instruction in an endless run of them, with these destinations and sources."""
    mode = "a64" if "aarch64" in device.isas else "x86_64"
    lines = [template.replace("{d}", str(d)).replace("{s}", str(s)) for d, s in operands] * 3
    mnemonic, _, rest = lines[0].removeprefix("lock ").partition(" ")
    locked = "lock " * lines[0].startswith("lock ")
    form = Form(mode, *TABLES[mode].form(locked + mnemonic, rest)).name
    one, zeros = np.ones(1, int), np.zeros(len(lines), int)
    mix, loop = Mix([form], 1, zeros, zeros, zeros + 1), Edges(0 * one, 0 * one, 1000 * one)
    facts = RunFacts(mix, 1000 * one, one, 0 * one, one, lambda _: ["\n".join(lines)], loop)
    issue, stalls, _ = core_cycles(device, facts)
    return (issue[0] + stalls[0]) / len(lines)


def results():
    """The core, the instruction, the figure's name, the measured value and the model's."""
    chain = [(d, _REGISTERS[n - 1]) for n, d in enumerate(_REGISTERS)]
    for row in read("instructions.csv"):
        device, text = load_device(row["core"]), row["instruction"]
        tests = {
            "latency": chain if "{s}" in text else [(8, 8)] * 8,
            "interval": [(d, _SOURCE if "aarch64" in device.isas else 15) for d in _REGISTERS[:-1]],
        }
        for figure, operands in tests.items():
            if row[figure]:
                yield row["core"], text, figure, float(row[figure]), cycles(device, text, operands)


def score(options):
    errors = {}
    for core, _, figure, measured, modelled in results():
        errors.setdefault(core, {}).setdefault(figure, []).append(modelled / measured - 1)
    lines = [
        [f"`{core}`", *("{0}, {2:.0%}".format(*summary(found[f])) for f in ("latency", "interval"))]
        for core, found in errors.items()
    ]
    *_, within = summary(e for found in errors.values() for each in found.values() for e in each)
    text = table(["Core", "Latencies", "Intervals"], lines)
    return Outcome({"instructions": text}, within >= 0.9)
