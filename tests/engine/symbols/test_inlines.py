"""Inlined functions, against llvm-addr2line."""

import os
from itertools import pairwise

import numpy as np
import pytest
from support.inlined import collections, containers, llvm_frames

from blockwatt.engine.symbols.demangle import demangle
from blockwatt.engine.symbols.dwarf.table import LineTable
from blockwatt.engine.symbols.elf import ElfFile
from blockwatt.engine.symbols.inlines import NO_SITE

BUILDS = {
    "c++": lambda: containers("aarch64", "-static"),
    "dwarf 4": lambda: containers("arm", "-gdwarf-4"),
    "several units": lambda: containers("x86_64", "-flto"),
    "rust": collections,
}


@pytest.mark.parametrize("build", BUILDS)
def test_frames_equal_llvms(build):
    path = BUILDS[build]()
    with open(path, "rb") as file:
        elf = ElfFile(file)
        table, text = LineTable(elf), elf.section(".text")
    addresses = np.arange(text.address, text.address + text.size, 4 if text.size < 1e5 else 28)
    sites, deepest = table.find_sites(addresses), 0
    for site, theirs in zip(sites.tolist(), llvm_frames(path, addresses), strict=True):
        ours = []
        while site != NO_SITE and (one := table.sites[site]).parent != NO_SITE:
            ours.append((one.name, one.call_file, one.call_line))
            site = one.parent
        # A frame's line is where it calls the one before.
        assert ours == [
            (demangle(name), os.path.normpath(file), line)
            for (name, _, _), (_, file, line) in pairwise(theirs)
        ]
        deepest = max(deepest, len(ours))
    assert deepest >= 5
    assert not table.damaged
