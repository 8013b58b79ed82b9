"""Answers the probes, which follow CPython's frames."""

import struct

from blockwatt.engine.counting.blocks import Blocks
from blockwatt.engine.counting.images import Images, Origin
from blockwatt.engine.counting.interpreted import Interpreted
from blockwatt.engine.counting.journal import Journal, readable
from blockwatt.engine.symbols.elf import DAMAGE, open_elf

#: A str's characters, and the bytes of each.
Text = tuple[bytes, int]


class CPython:
    def __init__(
        self, journal: Journal, images: Images, blocks: Blocks, interpreted: Interpreted
    ) -> None:
        self._journal, self._images, self._blocks = journal, images, blocks
        self._interpreted = interpreted

    def describe(self, pc: int) -> bytes | None:
        """The layout of the CPython whose evaluation loop begins there."""
        # Not at the top: other programs do without it.
        from blockwatt.engine.symbols.cpython import code_end, layout_of

        origin = self._blocks.space.origin(pc)
        assert origin, "code ran from unmapped memory"
        try:
            with open_elf(origin.path) as elf:
                layout, end = layout_of(elf), code_end(elf)
        except (OSError, *DAMAGE):
            layout = "a CPython whose symbols cannot be read"
        if isinstance(layout, str):
            text = f"Python functions are not named, since {readable(origin.name)} is {layout}"
            self._journal.note("python", text)
            return None
        self._interpreted.interpreter(self._images.of(origin).image_id, 0, end)
        return struct.pack(f"{len(layout)}H", *layout)

    def name(self, name: Text, file: Text, line: int) -> tuple[int, int]:
        """A function's image is its file."""
        path = _decoded(*file)
        image = self._images.of(Origin(path, CPython))
        return self._interpreted.function(image.image_id, _decoded(*name), path, max(line, 0))

    def name_line(self, block_id: int, line: int) -> int:
        return self._blocks.of_line(block_id, line)

    def left_loop(self, pc: int) -> None:
        origin = self._blocks.space.origin(pc)
        if origin and origin.identity == self._blocks.space.identity:
            text = (
                "CPython's JIT ran: its code is <[anon]>, and Python's calls within that are not "
                "counted; set PYTHON_JIT=0 for those"
            )
            self._journal.note("python", text)


def _decoded(characters: bytes, width: int) -> str:
    """A path's bytes that are not UTF-8 are surrogates here. Like other text, they get escapes."""
    points = memoryview(characters).cast("B" if width == 1 else "H" if width == 2 else "I")
    text = "".join(chr(point) if 0 < point < 0x110000 else "\ufffd" for point in points)
    try:
        return readable(text)
    except UnicodeEncodeError:
        return text.encode(errors="backslashreplace").decode()
