"""Tells whether a name that no symbol has is that of an inlined function."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from blockwatt.engine.symbols.dwarf.table import LineTable
from blockwatt.engine.symbols.elf import ElfFile
from blockwatt.engine.symbols.go.lines import go_lines
from blockwatt.engine.symbols.go.table import go_table
from blockwatt.engine.symbols.inlines import NO_SITE
from blockwatt.engine.symbols.wanted.naming import fit, parse

_NAMING_SECTIONS = re.compile(r"\.z?debug_(str|info)")


def inlined_into(elf: ElfFile, code: Iterable[range], wanted: Collection[str]) -> dict[str, str]:
    """For those of the names that are inlined at these addresses, a function that holds them."""
    texts = [elf.data(s) for s in elf.sections if _NAMING_SECTIONS.fullmatch(s.name)]
    if not elf.has_lines and (go := go_table(elf)):
        texts = [go.names]
    # Most are misspelt, and a large program's tables take long to decode.
    words = {name: parse(name).parts[-1].word.encode(errors="replace") for name in wanted}
    likely = [name for name, word in words.items() if any(word in text for text in texts)]
    if not likely or not (table := LineTable(elf) if elf.has_lines else go_lines(elf)):
        return {}
    found: dict[str, str] = {}
    addresses = np.unique(np.fromiter((at for part in code for at in part), np.int64))
    for index in np.unique(table.find_sites(addresses)).tolist():
        chain = []
        while index != NO_SITE:
            chain.append(table.sites[index].name)
            index = table.sites[index].parent
        found |= {name: chain[-1] for name in likely if any(fit(name, one) for one in chain[:-1])}
    return found
