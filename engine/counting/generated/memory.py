"""What the naming of generated code needs of an address space."""

from typing import Protocol

from blockwatt.engine.counting.images import Origin, Space


class GuestMemory(Space, Protocol):
    word_size: int

    def peek(self, address: int, size: int) -> bytes:
        """Up to the first byte that is not mapped. The guest cannot tell that they were read."""

    def retranslate(self, start: int, end: int) -> None:
        """It is translated again when it next runs."""

    def origin_of_file(self, name: str) -> Origin | None:
        """Of the lowest mapping of a file with this name, in any folder."""
