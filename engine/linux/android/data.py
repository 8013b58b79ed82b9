"""A run's writable data folder, which starts with a copy of the tree's compiled boot classes.

It stays for a while after the run, since the recorder reads symbols from the files in it.
"""

import contextlib
import filecmp
import shutil
import tempfile
import time
from pathlib import Path

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.linux.android.boot import Boot, make_cache_folders

#: How long a run's folder is kept after its end, or after its start if it was killed.
_KEPT_ENDED_S, _KEPT_ABANDONED_S = 600, 30 * 86400


class DataFolder:
    def __init__(self, boot: Boot) -> None:
        try:
            self._given = boot.files()
            _remove_old(boot.home)
            self.path = Path(tempfile.mkdtemp(prefix="run-", dir=boot.home))
            make_cache_folders(self.path)
            # Through a link, a VM's writes and locks would reach other runs.
            for name, original in self._given.items():
                (self.path / name).parent.mkdir(0o755, parents=True, exist_ok=True)
                shutil.copy2(original, self.path / name)
        except OSError as problem:
            raise BlockwattError(
                f"cannot make Android's data folder in {boot.home}: {problem.strerror}; "
                "set XDG_CACHE_HOME to a folder that you can write"
            ) from None

    def close(self) -> None:
        """Copies that are unchanged give their space back."""
        with contextlib.suppress(OSError):
            (self.path / "ended").touch(0o644)
            for name, original in self._given.items():
                if filecmp.cmp(original, self.path / name):
                    (self.path / "link").hardlink_to(original)
                    (self.path / "link").replace(self.path / name)


def _remove_old(home: Path) -> None:
    for folder in home.glob("run-*"):
        ended = folder / "ended"
        stamp, kept_s = (ended, _KEPT_ENDED_S) if ended.exists() else (folder, _KEPT_ABANDONED_S)
        with contextlib.suppress(OSError):
            if time.time() - stamp.stat().st_mtime > kept_s:
                shutil.rmtree(folder)
