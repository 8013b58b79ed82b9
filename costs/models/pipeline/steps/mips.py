"""MIPS32."""

import re

from blockwatt.costs.models.pipeline.steps.step import FLAGS, Registers, Step

_REGISTER = re.compile(r"\$(?!zero|fcc)\w+")
_HI_LO = ("hilo",)
_LOGIC = re.compile("move|li|lui|not|nor|(and|or|xor)i?|slti?u?")
_SHIFT = re.compile("(sll|srl|sra|rotr)v?|ext|ins")
_MERGES = re.compile(r"lw[lr]|ins|mov[nzft](\..)?")


def steps(mnemonic: str, operands: str, kind: str) -> tuple[Step, ...]:
    named: Registers = tuple(_REGISTER.findall(operands))
    vector = "$f" in operands
    if kind.endswith(("branch", "call", "return")):
        flags = (FLAGS,) if mnemonic.startswith("bc1") else ()
        operation = "indirect call" if mnemonic.startswith("jalr") else kind
        return (Step(operation, ("$ra",) if kind == "call" else (), late=named + flags),)
    first, _, rest = operands.partition(", ")
    writes: Registers = tuple(_REGISTER.findall(first))
    reads = named[len(writes) :]
    merged = writes if _MERGES.fullmatch(mnemonic) else ()
    if kind == "store" or mnemonic == "sc":
        return (Step(kind, (), (), writes, reads, place=rest, stores=True),)
    if kind in ("load", "atomic"):
        return (Step(kind, writes, (), merged, reads, place=rest),)
    if kind in ("long multiply", "divide"):
        return (Step(kind, _HI_LO, named, _HI_LO if mnemonic[1] in "as" else ()),)
    if mnemonic in ("mfhi", "mflo"):
        return (Step(kind, writes, _HI_LO),)
    if mnemonic in ("mthi", "mtlo"):
        return (Step(kind, _HI_LO, named),)
    if mnemonic.startswith("c."):
        writes, reads = (FLAGS,), named
    elif mnemonic in ("mtc1", "mthc1", "ctc1"):
        writes, reads = reads, writes
    elif mnemonic.startswith(("movf", "movt")):
        reads += (FLAGS,)
    elif mnemonic[0] == "t" and not vector:
        writes, reads = (), named
    precision = "double" if mnemonic.endswith(".d") else "float"
    if kind == "float multiply" and len(reads) == 3:
        return (Step(f"{precision} multiply add", writes, reads[1:], reads[:1], vector=True),)
    if kind == "float multiply":
        kind = f"{precision} multiply"
    elif "sqrt" in mnemonic:
        kind = f"{precision} root"
    if kind == "integer":
        kind = "move" if _LOGIC.fullmatch(mnemonic) else "shift" if _SHIFT.match(mnemonic) else kind
    return (Step(kind, writes, reads + merged, vector=vector),)
