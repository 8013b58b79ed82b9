"""A small core for the pipeline model, and runs of blocks that are given as text."""

import re

import numpy as np

from blockwatt.costs.devices import edits
from blockwatt.costs.devices.device_file import from_toml
from blockwatt.costs.isa import TABLES
from blockwatt.costs.isa.forms import Form
from blockwatt.costs.models.facts import Mix, RunFacts
from blockwatt.costs.models.registry import model_named

TOY = """
isas = ["aarch64", "arm", "mipsel", "i386", "x86_64"]
frequency = "1 GHz"
voltages = [["500 MHz", 0.5], ["1 GHz", 1], ["2 GHz", 1.5]]
flat = { cpi = 2, core_power_w = 1 }
pipeline = { width = 2, forward_cycles = 2 }
[penalties]
misprediction_cycles = 10
l2_cycles = 20
memory_ns = 100
write_share = 0.5
[energy]
static_power_w = 0.1
cycle_j = "100 pJ"
instruction_j = "10 pJ"
l1_access_j = "20 pJ"
l2_access_j = "300 pJ"
dram_access_j = "4 nJ"
[timings]
integer = { ports = "a|b" }
multiply = { latency = 5, interval = 2, ports = "m", late = 4 }
load = { latency = 3, ports = "l" }
"operand load" = { latency = 3, ports = "l", slots = 0 }
store = { ports = "s" }
branch = { ports = "j" }
[classes]
integer = { cycles = 1 }
multiply = { cycles = 4 }
load = { cycles = 2 }
store = { cycles = 1 }
"load and operate" = { cycles = 2 }
"read modify write" = { cycles = 3 }
"conditional branch" = { cycles = 1 }
branch = { cycles = 1 }
call = { cycles = 1 }
return = { cycles = 1 }
"""
IN_ORDER = from_toml(TOY)
OUT_OF_ORDER = edits.apply_settings(IN_ORDER, ["pipeline.window=64"])
MODES = {"arm": "thumb", "aarch64": "a64", "mipsel": "mips32", "i386": "x86", "x86_64": "x86_64"}
_INSTRUCTION = re.compile(r"((?:rep\w* )?\S+) ?(.*)")


def facts_of(blocks, counts, mode="a64", **more):
    """Blocks as lines of text separated by "; ", laid out from 0x1000 at 4 bytes a line."""
    lines = [block.split("; ") for block in blocks]
    flat = [_INSTRUCTION.match(line).groups() for block in lines for line in block]
    forms = [Form(mode, *TABLES[mode].form(name, rest)).name for name, rest in flat]
    return assemble(lines, forms, counts, **more)


def assemble(lines, forms, counts, **more):
    names, form_index = np.unique(forms, return_inverse=True)
    lengths = np.array([len(block) for block in lines], int)
    block_index = np.repeat(np.arange(len(lines)), lengths)
    mix = Mix(names.tolist(), len(lines), block_index, form_index, np.ones(len(forms), int))
    pcs = 0x1000 + 4 * (lengths.cumsum() - lengths)

    def texts(ids):
        return ["\n".join(lines[block]) for block in ids]

    return RunFacts(mix, np.array(counts), pcs, 4 * lengths, 0 * lengths, texts, **more)


def price_run(device, model, facts):
    return model_named(model).price_run(device, facts)


def core_cycles(device, facts):
    parts = price_run(device, "pipeline", facts).mean.cycle_parts
    return parts["issue"] + parts["stalls"]


def loop(device, body, mode="a64"):
    back = {"a64": "b #0x1000", "a32": "b #0x1000"}.get(mode, "jmp 0x1000")
    return core_cycles(device, facts_of([f"{body}; {back}"], [1000], mode))[0]
