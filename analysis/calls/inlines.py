"""Which inlined functions each instruction is in."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from blockwatt.analysis.calls.image_files import ImageFiles
from blockwatt.analysis.calls.index import FunctionIndex
from blockwatt.analysis.run.code import Code
from blockwatt.base.arrays import Ints, no_ints, pair, unpair
from blockwatt.engine.symbols.inlines import NO_SITE, Site


class Inlines:
    """Numbers the sites of all images that ran, parents first. Only inlined ones get a number:
    an instruction of a function's own, and the parent of a site directly in it, is NO_SITE."""

    def __init__(self, code: Code, index: FunctionIndex, files: ImageFiles) -> None:
        self._code, self._index, self._files = code, index, files
        #: By row of the code's instructions, its innermost site.
        self.of_instruction = no_ints()
        #: By site, as are `function` and `parent`.
        self.sites: list[Site] = []
        self.function = self.parent = no_ints()
        self._images: list[int] = []
        self._numbers: dict[tuple[int, int], int] = {}
        #: The symbols that are whole copies of each function of the source.
        self._copies: defaultdict[tuple[int, Site], set[int]] = defaultdict(set)

    def catch_up(self, byte_offsets: Ints) -> None:
        code, known = self._code, len(self.of_instruction)
        blocks = code.instruction_block[known:]
        if not len(blocks):
            return
        offsets = code.file_offset[blocks] + byte_offsets[known:].astype(np.uint64)
        images, symbols = code.first_images()[blocks], self._index.of_blocks()[blocks]
        found = np.full(len(blocks), NO_SITE)
        for image in np.unique(images).tolist():
            if table := self._files.lines(image).table:
                rows = np.flatnonzero(images == image)
                theirs = table.find_sites(self._files.addresses(image, offsets[rows]))
                keys, which = np.unique(pair(theirs, symbols[rows]), return_inverse=True)
                each = zip(*(column.tolist() for column in unpair(keys)), strict=True)
                found[rows] = np.array([self._number(image, table.sites, *k) for k in each])[which]
        self.of_instruction = np.append(self.of_instruction, found)
        self.parent = np.array([site.parent for site in self.sites], np.int64)
        self.function = np.array([*map(self._function, self._images, self.sites)], np.int64)

    @property
    def names(self) -> list[str]:
        """By function id, of those that exist only inlined too."""
        return self._index.names

    @property
    def image_ids(self) -> list[int]:
        return self._index.image_ids

    def outwards(self, site: int) -> Iterator[int]:
        while site != NO_SITE:
            yield site
            site = self.sites[site].parent

    def own_sites(self, is_library: Callable[[Site], bool]) -> Ints:
        """By row of the code's instructions, the innermost site that is no library's."""
        own: list[int] = []
        for number, site in enumerate(self.sites):
            above = NO_SITE if site.parent == NO_SITE else own[site.parent]
            own.append(above if is_library(site) else number)
        found: Ints = np.array([*own, NO_SITE])[self.of_instruction]
        return found

    def _number(self, image: int, theirs: list[Site], innermost: int, symbol: int) -> int:
        chain = []
        while innermost != NO_SITE:
            chain.append(innermost)
            innermost = theirs[innermost].parent
        if chain and (own := theirs[chain.pop()]).name == self._index.names[symbol]:
            self._copies[image, _source(own)].add(symbol)
        number = NO_SITE
        for each in filter(lambda each: theirs[each].name, reversed(chain)):
            if (image, each) not in self._numbers:
                self._numbers[image, each] = len(self.sites)
                self.sites.append(theirs[each]._replace(parent=number))
                self._images.append(image)
            number = self._numbers[image, each]
        return number

    def _function(self, image: int, site: Site) -> int:
        """A function that is inlined in some places and called in others is one function."""
        copies = self._copies.get((image, _source(site)), ())
        if len(copies) == 1:
            return min(copies)
        return self._index.id_of((image, site.name, _source(site)))


def _source(site: Site) -> Site:
    return Site(site.name, site.file, site.line)
