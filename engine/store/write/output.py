"""Keeps the latest of what guests printed."""

from collections import deque
from typing import NamedTuple

import numpy as np

from blockwatt.engine.protocol import Output
from blockwatt.engine.store.database import Statement, append_columns, clear, objects
from blockwatt.engine.store.types import Columns

KEPT_BYTES = 1 << 20
_KEPT_CHUNKS = 20_000


class _Chunk(NamedTuple):
    position: int
    stream: int
    data: bytearray


class OutputTable:
    def __init__(self, prefix: str = "_raw.") -> None:
        self._prefix = prefix
        self.dropped_bytes = 0
        self._chunks: deque[_Chunk] = deque()
        self._end = 0
        self._written_start = self._written_end = 0

    def add(self, output: Output) -> None:
        if not output.data:
            return
        if output.skipped_bytes:
            self._chunks.clear()
            self._end += output.skipped_bytes
        last = self._chunks[-1] if self._chunks else None
        if last and last.stream == output.stream and last.position >= self._written_end:
            last.data.extend(output.data)
        else:
            self._chunks.append(_Chunk(self._end, output.stream, bytearray(output.data)))
        self._end += len(output.data)
        self._trim()

    def take_changes(self) -> list[Statement]:
        if self._end == self._written_end:
            return []
        changes = []
        if self.dropped_bytes > self._written_start:
            changes.append(clear("output", self._prefix))
            self._written_end = 0
        chunks = [chunk for chunk in self._chunks if chunk.position >= self._written_end]
        self._written_start, self._written_end = self.dropped_bytes, self._end
        columns: Columns = {
            "position": np.array([chunk.position for chunk in chunks]),
            "stream": np.array([chunk.stream for chunk in chunks]),
            "data": objects(bytes(chunk.data) for chunk in chunks),
        }
        return [*changes, append_columns("output", columns, self._prefix)]

    def _trim(self) -> None:
        start = max(self.dropped_bytes, self._end - KEPT_BYTES)
        chunks = self._chunks
        while len(chunks) > _KEPT_CHUNKS or chunks[0].position + len(chunks[0].data) <= start:
            chunks.popleft()
        if chunks[0].position < start:
            del chunks[0].data[: start - chunks[0].position]
            chunks[0] = chunks[0]._replace(position=start)
        self.dropped_bytes = chunks[0].position
