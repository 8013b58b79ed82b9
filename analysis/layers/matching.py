"""Which blocks, threads and calling contexts meet the conditions of a rule."""

from collections.abc import Hashable

import numpy as np

from blockwatt.analysis.layers.rules import Names, Rule
from blockwatt.analysis.run.code import NO_SYMBOL
from blockwatt.analysis.run.facts import Facts
from blockwatt.base.arrays import Flags, Ints, no_ints
from blockwatt.engine.live.source import Source
from blockwatt.engine.store.read.code import disassembly
from blockwatt.engine.store.read.shapes import NONE


class Matcher:
    """Remembers its answers, so that a live run's new code alone is looked at."""

    def __init__(self, source: Source, facts: Facts) -> None:
        self._source, self._facts = source, facts
        self._symbols: dict[Hashable, list[bool]] = {}
        #: How many blocks a rule's `around` has seen, and those that it matched.
        self._landmarks: dict[Rule, tuple[int, Ints]] = {}

    def blocks(self, rule: Rule) -> Flags:
        code = self._facts.code
        images = [
            i for i, path in code.images.items() if not rule.image or rule.image.has_image(path)
        ]
        found: Flags = np.isin(code.image_id, images)
        if rule.around and found.any():
            found &= self._around(rule, images)
        if rule.function and found.any():
            found &= self.named(rule.function)
        return found

    def named(self, functions: Names) -> Flags:
        """By block. Code without a symbol has its image's name, as in <libc.so.6>."""
        code = self._facts.code
        known = self._symbols.setdefault(functions, [])
        known += map(functions.has_function, code.symbols[len(known) :])
        images = [image for image in code.images if functions.has(code.unnamed(image))]
        by_symbol = np.array([*known, False])[code.symbol_id]
        return np.where(code.symbol_id == NO_SYMBOL, np.isin(code.image_id, images), by_symbol)

    def lanes(self, rule: Rule) -> Flags:
        facts = self._facts

        def meets(tid: int) -> bool:
            thread = facts.threads[tid]
            program = facts.processes[thread.pid].command.partition(" ")[0].strip("'")
            return (not rule.thread or rule.thread.has(thread.name)) and (
                not rule.program or rule.program.has_image(program)
            )

        return np.fromiter(map(meets, facts.counts.lane_tid.tolist()), np.bool_)

    def _around(self, rule: Rule, images: list[int]) -> Flags:
        """In each image, from the first block that has such an instruction to the last."""
        code = self._facts.code
        seen, marks = self._landmarks.get(rule, (0, no_ints()))
        if seen < len(code):
            new = seen + np.flatnonzero(np.isin(code.image_id[seen:], images))
            texts = self._source.read(disassembly(new)).items()
            hits = [block for block, text in texts if any(p.search(text) for p in rule.around)]
            marks = np.append(marks, np.array(hits, np.int64))
            self._landmarks[rule] = len(code), marks
        found = np.zeros(len(code), np.bool_)
        for image in np.unique(code.image_id[marks]).tolist():
            offsets = code.file_offset[marks[code.image_id[marks] == image]]
            between = (offsets.min() <= code.file_offset) & (code.file_offset <= offsets.max())
            found |= between & (code.image_id == image)
        return found


def with_descendants(marked: Flags, parent: Ints) -> Flags:
    """By context, and False at the end for NONE. Each round doubles the levels covered."""
    marked, above = np.append(marked, False), np.append(parent, NONE)
    while (above != NONE).any():
        marked, above = marked | marked[above], above[above]
    return marked
