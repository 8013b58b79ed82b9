"""What the Bounds pane is to show."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Piece:
    """A block; or with a depth, the loop that has that block at its head."""

    block_id: int
    depth: int = 0
    #: In this process alone.
    pid: int | None = None
