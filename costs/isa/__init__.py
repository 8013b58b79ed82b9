"""What is known of a form from its name alone: its built-in class, and the feature it needs."""

from functools import cache

from blockwatt.base.isas import Isa
from blockwatt.costs.isa import aarch64, arm, mips, x86
from blockwatt.costs.isa.forms import UNDECODABLE, UNDEFINED, parse_form
from blockwatt.costs.isa.table import IsaTables, first_match

ISA_TABLES: dict[Isa, IsaTables] = {
    "arm": arm.ARM,
    "aarch64": aarch64.AARCH64,
    "mipsel": mips.MIPSEL,
    "i386": x86.I386,
    "x86_64": x86.X86_64,
}
TABLES = {mode: table for isa in ISA_TABLES.values() for mode, table in isa.modes.items()}

#: Device files name these, so none may be renamed or removed.
CLASSES = frozenset(rule.result for table in TABLES.values() for rule in table.classes)


@cache
def class_of(form: str) -> str:
    """One of `CLASSES`, or `UNDEFINED`."""
    mode, mnemonic, variant = parse_form(form)
    return first_match(TABLES[mode].classes, mnemonic, variant) or UNDEFINED


@cache
def feature_of(form: str) -> str | None:
    """The CPU feature that the form needs, by its name in /proc/cpuinfo."""
    mode, mnemonic, variant = parse_form(form)
    if mnemonic == UNDECODABLE:
        return None
    return first_match(TABLES[mode].features, mnemonic, variant) or None
