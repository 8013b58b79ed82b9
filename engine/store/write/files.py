"""Keeps which of the host's files guests used."""

from blockwatt.engine.protocol import FileUsed
from blockwatt.engine.store.database import Statement, append_rows

_MOST_STORED = 20_000


class FileTable:
    def __init__(self) -> None:
        #: All of them, in the order in which they came.
        self.uses: list[FileUsed] = []
        self._stored: set[str] = set()
        self._new: list[str] = []

    def add(self, used: FileUsed) -> None:
        self.uses.append(used)
        is_new = used.host_path not in self._stored and len(self._stored) < _MOST_STORED
        if is_new and used.use in ("read", "written"):
            self._stored.add(used.host_path)
            self._new.append(used.host_path)

    def take_changes(self) -> list[Statement]:
        paths, self._new = self._new, []
        return [append_rows("files", ({"host_path": path} for path in paths))] if paths else []
