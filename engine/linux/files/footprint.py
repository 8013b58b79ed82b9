"""Tells the recorder which of the host's files the guests use."""

import os
import stat

from blockwatt.engine.counting.journal import Journal
from blockwatt.engine.linux.files.paths import Layout
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.protocol import FileUsed, Stamp, Use

#: So that a guest that makes files without end does not fill the run with their names.
_MOST_USES = 20_000


def stamp_of(host_path: str) -> Stamp:
    """The change time shows a new content even where the old size and time were put back."""
    try:
        found = os.lstat(host_path)
    except OSError:
        return ()
    if stat.S_ISDIR(found.st_mode):
        return (found.st_mode,)
    return found.st_mode, found.st_size, found.st_mtime_ns, found.st_ctime_ns


class Footprint:
    def __init__(self, journal: Journal, layout: Layout, options: GuestOptions) -> None:
        #: Whether it wants to hear of paths that are only looked at or listed.
        self.whole = options.watch_paths
        self._journal = journal
        self._layout = layout
        self._runs_own = options.hidden_paths
        self._seen: set[tuple[str, Use]] = set()

    def add(self, host_path: str, use: Use) -> None:
        wanted = self.whole or len(self._seen) < _MOST_USES or host_path in self._runs_own
        if wanted and (host_path, use) not in self._seen:
            self._seen.add((host_path, use))
            if not self._layout.is_scratch(host_path):
                self._journal.emit(FileUsed(host_path, use, stamp_of(host_path)))

    def written(self) -> list[str] | None:
        """None if there were too many uses to remember."""
        if len(self._seen) >= _MOST_USES:
            return None
        return [path for path, use in self._seen if use == "written"]

    def opened(self, host_path: str, flags: int) -> None:
        """A file that was there already."""
        if flags & 3 != os.O_WRONLY and not flags & os.O_TRUNC:
            self.add(host_path, "read")
        if flags & (3 | os.O_TRUNC):
            self.add(host_path, "written")
