"""Puts inlined frames into the call tree.

A function that is called from several inlined frames of one caller gets a copy under each. A run
does not say which of those calls cost what, so the copies share it by their calls.
"""

from typing import NamedTuple

import numpy as np

from blockwatt.base.arrays import (
    Floats,
    Ints,
    add_up,
    joined,
    no_ints,
    pair,
    ratios,
    run_starts,
    smallest,
    unpair,
)
from blockwatt.engine.pricing.forest import ROOT, Forest
from blockwatt.engine.symbols.inlines import NO_SITE

#: Copies multiply with depth. At each depth, only so many beyond one for each way in are kept.
_MOST_EXTRA = 2000


class Copies(NamedTuple):
    """Of nodes, in order of node and site, with the heaviest first."""

    node: Ints
    #: The copy above, or ROOT, and the inlined site in that one from which it is called.
    parent: Ints
    site: Ints
    #: Its part of its node.
    weight: Floats

    def shared(
        self, nodes: Ints, counts: Ints, sites: Ints | None = None
    ) -> tuple[Ints, Ints, Ints]:
        """Divides whole numbers among the copies of their nodes, or those called from `sites`.

        Gives the place in `nodes`, the copy and the number, for each part that is not 0.
        """
        keys = self.node if sites is None else pair(self.node, self.site + 1)
        which, copy = joined(nodes if sites is None else pair(nodes, sites + 1), keys)
        starts = run_starts(keys)
        sizes, sums = np.diff(starts, append=len(keys)), self.weight.cumsum()
        below = np.repeat((sums - self.weight)[starts], sizes)
        reach = ratios(sums - below, np.repeat(sums[starts + sizes - 1], sizes) - below)
        ends = np.rint(counts[which] * reach[copy]).astype(np.int64)
        parts = np.diff(ends, prepend=0)
        firsts = run_starts(which)
        parts[firsts] = ends[firsts]
        return which[parts > 0], copy[parts > 0], parts[parts > 0]

    def first(self, nodes: Ints) -> Ints:
        return np.searchsorted(self.node, nodes)


def split(forest: Forest, sizes: Floats, callee: Ints, site: Ints, calls: Ints) -> Copies:
    """From each node's inclusive cost, and the calls of nodes from sites in their parents."""
    uncalled = np.setdiff1d(np.arange(len(forest)), callee)
    keys = pair(np.append(callee, uncalled), np.append(site + 1, np.zeros_like(uncalled)))
    keys, calls = add_up(keys, np.append(calls, np.ones_like(uncalled)))
    way_node, way_site = unpair(keys)
    way_part = calls / np.bincount(way_node, calls)[way_node]
    levels = [Copies(np.array([ROOT]), no_ints(), no_ints(), np.ones(1))]
    first_above = ROOT
    for ways in np.split(np.arange(len(keys)), run_starts(forest.depth[way_node])[1:]):
        above = levels[-1]
        way, parent = joined(forest.parent[way_node[ways]], above.node)
        order = np.lexsort((-above.weight[parent], way))
        way, parent = ways[way[order]], parent[order]
        weight = way_part[way] * above.weight[parent]
        extra = np.setdiff1d(np.arange(len(way)), heaviest := run_starts(way))
        extra = extra[smallest(-(weight * sizes[way_node[way]])[extra], _MOST_EXTRA)]
        kept = np.union1d(heaviest, extra)
        way, parent, weight = way[kept], parent[kept], weight[kept]
        weight *= way_part[way] / np.bincount(way - ways[:1], weight)[way - ways[:1]]
        levels.append(Copies(way_node[way], first_above + parent, way_site[way] - 1, weight))
        first_above += len(above.node)
    return Copies(*map(np.concatenate, zip(*levels[1:], strict=True)))


def framed(copies: Copies, above: Ints, copy: Ints, site: Ints) -> tuple[Ints, Ints, Ints]:
    """Numbers, after the copies, the frames of these sites in them and the frames above those.

    `above` has each site's parent. Gives the parent of each copy and frame, the site of each frame,
    and the frame of each that was asked for: the copy itself where it has no site.
    """
    copy, site = np.append(copies.parent, copy), np.append(copies.site, site)
    keys = new = np.unique(pair(copy, site + 1)[site != NO_SITE])
    while len(new):
        holder, inner = unpair(new)
        outer = above[inner - 1]
        new = np.setdiff1d(pair(holder, outer + 1)[outer != NO_SITE], keys)
        keys = np.union1d(keys, new)

    def frame(copy: Ints, site: Ints) -> Ints:
        found = len(copies.node) + np.searchsorted(keys, pair(copy, site + 1))
        return np.where(site == NO_SITE, copy, found)

    holder, inner = unpair(keys)
    parents, asked = np.split(frame(copy, site), [len(copies.node)])
    return np.append(parents, frame(holder, above[inner - 1])), inner - 1, asked
