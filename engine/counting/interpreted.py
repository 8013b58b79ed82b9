"""The functions that interpreters run. Each is a block with no instructions, which is called."""

from posixpath import basename

from blockwatt.engine import protocol
from blockwatt.engine.counting.blocks import Blocks
from blockwatt.engine.counting.journal import Journal
from blockwatt.engine.cpu import _probe
from blockwatt.engine.cpu.stops import Rows


class Interpreted:
    def __init__(self, journal: Journal, blocks: Blocks) -> None:
        self._journal, self._blocks = journal, blocks

    def interpreter(self, image_id: int, start: int, end: int) -> None:
        """The code between these offsets works for the functions that it runs."""
        self._journal.emit(protocol.Interpreter(image_id, start, end))

    def function(self, image_id: int, name: str, file: str, line: int) -> tuple[int, int]:
        """Its block, and what a call of it sets off."""
        block_id = self._blocks.of_interpreted(image_id, name, file, line)
        _probe.add_interpreted(block_id)
        # As exports have it, since many are called <lambda> or <module>.
        return block_id, self._blocks.watch(block_id, name, f"{name} ({basename(file)}:{line})")

    def send_lines(self, window: int) -> None:
        if rows := _probe.take_rows(Rows.LINES):
            self._journal.emit(protocol.Lines(window, rows))
