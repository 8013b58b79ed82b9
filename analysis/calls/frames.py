"""Walks up the call tree, to find the code that is answerable for what a library did."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from posixpath import basename
from typing import NamedTuple

import numpy as np

from blockwatt.analysis.calls.tree import CallTree, NodeCalls
from blockwatt.base.arrays import Array, Flags, Ints, add_up, pair, sum_by, unpair
from blockwatt.costs.devices.kernel_work import KERNEL
from blockwatt.engine.pricing.forest import ROOT
from blockwatt.engine.store.read.shapes import NONE
from blockwatt.engine.symbols.inlines import Site
from blockwatt.engine.symbols.loaders import is_loader

_SYSTEM_IMAGE = re.compile(r"lib(c|m|dl|pthread|rt|gcc_s|stdc\+\+|c\+\+\w*)(-[\d.]+)?\.so[.\d]*")
#: What is left to go by in a static program: names that the languages keep for themselves.
_SYSTEM_NAME = re.compile(r"__(?!pyx)|_IO_|_dl_|<?(std|core|alloc)::|[^(<]* std::|operator new")
_PYTHON_LIBRARY = re.compile(r"<frozen .*>|.*/lib(64)?/python3\.\d+/(?!(site|dist)-packages/).*")
_SYSTEM_SOURCE = re.compile(r"/usr/(.*/)?(include|lib/gcc|src/rustc[^/]*)/|/rustc/")


def is_system_image(image: str) -> bool:
    return bool(_SYSTEM_IMAGE.fullmatch(basename(image))) or is_loader(image) or image == KERNEL


def is_system_site(site: Site) -> bool:
    """Whether code was inlined from the standard library, or from another's installed header."""
    return bool(_SYSTEM_NAME.match(site.name) or _SYSTEM_SOURCE.match(site.file or ""))


class Caller(NamedTuple):
    function: int
    #: The block that made the call, or -1.
    block: int
    #: The node of the tree that it called.
    callee_node: int


class Frames:
    def __init__(
        self,
        tree: CallTree,
        names: list[str],
        images: list[str],
        block_function: Ints,
        is_interpreted: Flags,
        is_interpreter: Flags,
    ) -> None:
        """The last three are by block."""
        self._tree, self._names, self._images = tree, names, images
        self._block_function = block_function
        self._is_interpreted, self._is_interpreter = is_interpreted, is_interpreter
        self._interpreted = set(block_function[is_interpreted].tolist())
        self._interpreters = set(block_function[is_interpreter].tolist())
        self.forest = tree.forest
        self.function: list[int] = tree.function.tolist()
        self.parent: list[int] = tree.forest.parent.tolist()
        self.context_count = len(tree.node_of_context)

    def nodes(self, contexts: Array) -> Ints:
        """-1 where the context is none, or is not known yet."""
        known = np.append(self._tree.node_of_context, ROOT)
        return known[np.where((contexts >= 0) & (contexts < len(known)), contexts, -1)]

    def upwards(self, node: int) -> Iterator[int]:
        while node != ROOT:
            yield node
            node = self.parent[node]

    def outermost(self, chosen: Flags) -> Flags:
        """The chosen nodes that have none of them above."""
        return chosen & self.forest.outermost(chosen.astype(np.int64))

    def name(self, node: int) -> str:
        return self._names[self.function[node]]

    def is_system(self, function: int) -> bool:
        """Whether it belongs to the C or C++ library, the compiler, the loader or the kernel,
        or to an interpreter or Python's own library."""
        image = self._images[function]
        if function in self._interpreters or _PYTHON_LIBRARY.fullmatch(image):
            return True
        if function in self._interpreted:
            return False
        return is_system_image(image) or bool(_SYSTEM_NAME.match(self._names[function]))

    def caller(self, node: int, passed: Callable[[int], bool], block: int = NONE) -> Caller:
        """The nearest function above that is not `passed`, or else the one right above.

        `block` is the one that called `node`, if that is known.
        """
        above = [*self.upwards(node)]
        usual = self.call_block(node)
        for_function = usual != NONE and self._is_interpreted[usual]
        if block == NONE or (for_function and self._is_interpreter[block]):
            block = usual
        direct = self._block_function[block] if block != NONE else self.function[above[:2][-1]]
        if not passed(int(direct)):
            return Caller(int(direct), block, node)
        for callee, caller in pairwise(above[1:]):
            if not passed(self.function[caller]) and self.parent[caller] != ROOT:
                return Caller(self.function[caller], self.call_block(callee), callee)
        return Caller(int(direct), block, node)

    def call_block(self, node: int) -> int:
        """The block that called it most often, or -1."""
        return int(self._call_blocks[node])

    @cached_property
    def ways_in(self) -> NodeCalls:
        """The calls of nodes from their parents, and so none within code that has no symbols."""
        calls = self._tree.node_calls
        fresh = (self.forest.parent[calls.callee] == calls.caller) & (calls.call_block >= 0)
        return NodeCalls(*(column[fresh] for column in calls))

    @cached_property
    def arrivals(self) -> Ints:
        """Those calls, by node."""
        return sum_by(self.ways_in.callee, self.ways_in.calls, len(self.parent))

    @cached_property
    def _call_blocks(self) -> Ints:
        calls = self.ways_in
        keys, sums = add_up(pair(calls.callee, calls.call_block), calls.calls)
        nodes, blocks = unpair(keys[np.argsort(sums, kind="stable")])
        found = np.full(len(self.parent), NONE)
        # Of several for one node, the last is kept.
        found[nodes] = blocks
        return found
