"""Reads calls and contexts from the emulator's events, named by binutils' `nm`."""

import re
import subprocess
from bisect import bisect_right
from collections import Counter

import numpy as np

from blockwatt.engine import layouts, protocol
from support.needs import tool

#: What GCC and Go add to a function's name.
_SUFFIX = re.compile(r"\.(cold|part|isra|constprop|localalias|abi0|\d).*")


def rows(run, kind, field, layout):
    return np.frombuffer(b"".join(getattr(event, field) for event in run.of(kind)), layout).tolist()


class CallTree:
    """The program must not be position-independent. A function of a library is its file's name.

    Paths and calls leave the kernel out.
    """

    def __init__(self, run, program):
        listing = subprocess.check_output([tool("nm"), "-S", "-n", program], text=True)
        fields = [line.split() for line in listing.splitlines()]
        symbols = [(int(f[0], 16), int(f[1], 16), f[3]) for f in fields if len(f) == 4]
        images = {image.image_id: image.name for image in run.of(protocol.Image)}

        def name(block):
            if images[block.image_id] != str(program.resolve()):
                return images[block.image_id].rpartition("/")[2]
            # A Thumb function's address is odd.
            start, size, text = symbols[bisect_right(symbols, (block.pc | 1, 2**64)) - 1]
            inside = start & ~1 <= block.pc < (start & ~1) + size
            return _SUFFIX.sub("", text) if inside else "?"

        self.run = run
        self.names = {block.block_id: name(block) for block in run.blocks} | {protocol.NO_ID: None}
        self.paths = {protocol.NO_ID: ()}
        for context, parent, entry in rows(run, protocol.Contexts, "rows", layouts.CONTEXT_ROW):
            if self.names[entry] != "[kernel]":
                self.paths[context] = (*self.paths[parent], self.names[entry])
        self.counts = rows(run, protocol.Calls, "context_counts", layouts.CONTEXT_COUNT_ROW)
        #: By caller and callee, and by the whole path to the callee.
        self.calls, self.calls_by_path = Counter(), Counter()
        for _, caller, _, callee, _, count in rows(run, protocol.Calls, "calls", layouts.CALL_ROW):
            if self.names[callee] == "[kernel]":
                continue
            self.calls[self.paths[caller][-1], self.names[callee]] += count
            self.calls_by_path[*self.paths[caller], self.names[callee]] += count

    def callers(self, function):
        return {
            caller: count for (caller, callee), count in self.calls.items() if callee == function
        }

    def paths_to(self, function):
        """Its calls by their path from `main`."""
        found = Counter()
        for path, count in self.calls_by_path.items():
            if path[-1] == function:
                found[path[path.index("main") :] if "main" in path else path] += count
        return found
