"""Divides a run's cost among layers."""

import os
from functools import cached_property
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.layers import rules
from blockwatt.analysis.layers.matching import Matcher, with_descendants
from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.profile import Costs, Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import Cost
from blockwatt.base.arrays import Ints, no_ints, pair, ratios, sum_by
from blockwatt.base.errors import BlockwattError
from blockwatt.base.files import shown
from blockwatt.engine.live.source import Source
from blockwatt.engine.store.read import calls
from blockwatt.engine.store.read.shapes import NONE


class _Pieces(NamedTuple):
    """The rows of `facts.counts`, each cut up by calling context where the run has those."""

    row: Ints
    executions: Ints
    context: Ints


class Layers:
    """One for an open run: `viewer.part(Layers)`."""

    def __init__(self, source: Source, facts: Facts) -> None:
        self._source, self._facts = source, facts
        self._matcher = Matcher(source, facts)
        self._files: list[str] = []
        self._sorted: tuple[object, object, list[str], _Pieces, Ints] | None = None

    @cached_property
    def _usual(self) -> rules.Rules:
        own = rules.users_file()
        return rules.extended(rules.built_in(), own) if own.exists() else rules.built_in()

    @cached_property
    def _rules(self) -> rules.Rules:
        return self._usual

    def add_rules(self, path: str | os.PathLike[str]) -> None:
        """In place of any that were added before."""
        extended = rules.extended(self._usual, path)
        if extended == self._usual:
            raise BlockwattError(f"{shown(path)} has no rules; each begins with [[rule]]")
        self._rules, self._files, self._sorted = extended, [os.fspath(path)], None

    def runtimes(self) -> tuple[str, ...]:
        paths = self._facts.code.images.values()
        known = self._rules.runtimes.items()
        return tuple(name for name, images in known if any(map(images.has_image, paths)))

    def split(self, profile: Profile, selection: Selection) -> "Split":
        facts = self._facts
        # `counted` is made anew with every change of the counts.
        made_of, names = facts.counted, len(facts.code.symbols)
        if not self._sorted or self._sorted[0] is not made_of or self._sorted[1] != names:
            self._sorted = made_of, names, *self._sort()
        return Split(profile, selection, *self._sorted[2:], self.runtimes())

    def notes(self) -> list[str]:
        runtimes, code = self.runtimes(), self._facts.code
        files = [*self._files, *[os.fspath(rules.users_file())] * rules.users_file().exists()]
        found = [f"The rules in {shown(path)} come before the built-in ones." for path in files]
        if not runtimes:
            return [*found, "No code of Dalvik, ART or HotSpot has run."]
        if not self._facts.run.calls:
            found.append(
                "The run has no calls recorded, so what the collector and the allocator call, "
                "and their code without symbols, may count as the runtime's."
            )
        if "HotSpot" in runtimes and None not in code.symbol_offsets(0):
            found.append(
                "HotSpot's generated code has no names in this run, so its stubs count as "
                "compiled code."
            )
        return found

    def _sort(self) -> tuple[list[str], _Pieces, Ints]:
        """The layers' names, and each piece's place among them."""
        counts, match, present = self._facts.counts, self._matcher, {*self.runtimes()}
        possible = [r for r in self._rules.rules if not r.runtimes or present & {*r.runtimes}]
        live = [(rule, blocks) for rule in possible if (blocks := match.blocks(rule)).any()]
        pieces, parent, entry = self._pieces(any(rule.under for rule, _ in live))
        names = list(dict.fromkeys([rules.NATIVE, *(rule.layer for rule, _ in live)]))
        layer = np.zeros(len(pieces.row), np.int64)
        block, lane = counts.block[pieces.row], counts.lane[pieces.row]
        for rule, blocks in reversed(live):
            meets = blocks[block]
            if rule.thread or rule.program:
                meets &= match.lanes(rule)[lane]
            if rule.under:
                entered = np.append(match.named(rule.under), False)[entry]
                meets &= with_descendants(entered, parent)[pieces.context]
            layer[meets] = names.index(rule.layer)
        return names, pieces, layer

    def _pieces(self, by_context: bool) -> tuple[_Pieces, Ints, Ints]:
        """With each context's parent and entry block."""
        counts, blocks = self._facts.counts, len(self._facts.code)
        rows = np.arange(len(counts.count))
        whole = _Pieces(rows, counts.count, np.full(len(rows), NONE))
        if not (by_context and self._facts.run.calls and len(rows)):
            return whole, no_ints(), no_ints()
        got = self._source.read_together(tree := calls.contexts(), ran := calls.context_counts())
        contexts, (of, found) = got[tree], got[ran]
        lane = _places(pair(counts.lane_window, counts.lane_tid), pair(of.window, of.tid))
        row = _places(pair(counts.lane, counts.block), pair(lane, found.block))
        known = (row >= 0) & (found.context < len(contexts.parent))
        placed = _Pieces(row[known], found.executions[known], found.context[known])
        # In a live run, contexts may be behind the counts or ahead of them.
        covered = sum_by(placed.row, placed.executions, len(rows))
        kept = ratios(np.minimum(covered, counts.count), covered)[placed.row]
        if (kept < 1).any():
            placed = placed._replace(executions=(placed.executions * kept).astype(np.int64))
            covered = sum_by(placed.row, placed.executions, len(rows))
        rest = whole._replace(executions=counts.count - covered)
        left = rest.executions > 0
        pieces = _Pieces(*(np.append(a, b[left]) for a, b in zip(placed, rest, strict=True)))
        return pieces, contexts.parent, np.minimum(contexts.entry_block, blocks)


def _places(keys: Ints, wanted: Ints) -> Ints:
    """Where each is among the keys, or -1."""
    order = np.argsort(keys, kind="stable")
    at = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
    return np.where(keys[at] == wanted, at, -1)


class Split:
    """Of one selection at one device's prices; valid until the facts are next refreshed."""

    def __init__(
        self,
        profile: Profile,
        selection: Selection,
        names: list[str],
        pieces: _Pieces,
        layer: Ints,
        runtimes: tuple[str, ...],
    ) -> None:
        self.runtimes = runtimes
        self._names, self._code = names, profile.facts.code
        counts = profile.facts.counts
        chosen = profile.chosen_rows(selection)[pieces.row]
        row, executions = pieces.row[chosen], pieces.executions[chosen]
        self._layer, self._block = layer[chosen], counts.block[row]
        part = ratios(executions, counts.count[row])
        self._costs = Costs(
            self._code.instructions[self._block] * executions,
            *(column[row] * part for column in profile.rows[1:]),
        )

    def totals(self) -> dict[str, Cost]:
        """By layer."""
        costs = self._costs.by(self._layer, len(self._names))
        return dict(zip(self._names, costs.each(), strict=True))

    def block_costs(self, name: str) -> Costs:
        """Of one layer, by block id."""
        inside = self._layer == (self._names.index(name) if name in self._names else -1)
        return self._costs.at(inside).by(self._block[inside], len(self._code))
