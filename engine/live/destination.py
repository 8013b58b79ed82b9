"""The file that a recording writes: choosing it, claiming it, and replacing an older one."""

import contextlib
import itertools
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from blockwatt.engine.live.marker import Claim, TakenError, marker_path
from blockwatt.engine.live.request import Request
from blockwatt.errors import BlockwattError

#: Of the older file, while its successor is being made.
_ASIDE = ".replaced"


class Destination:
    def __init__(self, request: Request) -> None:
        self._force = request.force
        self._command = shlex.join(request.guest.argv)
        if request.output is not None:
            self._take(request.output)
            return
        program = re.sub(r"[^\w.+-]", "_", os.path.basename(request.guest.argv[0]))
        stem = program.lstrip(".-")[:50] or "run"
        for number in itertools.count(1):
            with contextlib.suppress(TakenError):
                self._take(f"{stem}.duckdb" if number == 1 else f"{stem}-{number}.duckdb")
                return

    def own_files(self) -> frozenset[str]:
        suffixes = ("", ".wal", ".wal.checkpoint", ".tmp", _ASIDE, f".wal{_ASIDE}")
        return frozenset({str(marker_path(self.real_path)), *map(self._beside, suffixes)})

    @contextlib.contextmanager
    def replacing(self) -> Iterator[None]:
        """Clear the way for the new file, and put the old one back if that cannot be made."""
        self._check()
        # A log that belongs to an older file would be played into the new one.
        names = [self._beside(""), self._beside(".wal")]
        old = [name for name in names if os.path.lexists(name)]
        for name in old:
            os.replace(name, name + _ASIDE)
        try:
            yield
        except BaseException:
            for name in names:
                Path(name).unlink(missing_ok=True)
            for name in old:
                os.replace(name + _ASIDE, name)
            raise
        for name in old:
            os.unlink(name + _ASIDE)

    def _beside(self, suffix: str) -> str:
        return f"{self.real_path}{suffix}"

    def _take(self, name: str) -> None:
        if not name or name.endswith(os.sep):
            raise BlockwattError(f"-o needs a file's name, such as {name}run.duckdb")
        #: As the user spelled it.
        self.path = Path(name)
        self.real_path = Path(os.path.realpath(name))
        self._check_kind()
        try:
            self.claim = Claim(self.real_path, self._command)
        except OSError as error:
            raise BlockwattError(
                f"cannot write {name}: {error.strerror}; choose another place with -o"
            ) from None
        try:
            self._check()
        except BlockwattError:
            self.claim.release()
            raise

    def _check_kind(self) -> None:
        if os.path.exists(self.path) and not os.path.isfile(self.path):
            what = "a folder" if os.path.isdir(self.path) else "not a regular file"
            raise TakenError(f"{self.path} is {what}; give -o a file's name, such as run.duckdb")
        # DuckDB takes a question mark for the start of a URL's query, and misplaces its log.
        if re.search("[?\ud800-\udfff]", str(self.real_path)):
            raise BlockwattError(
                f"DuckDB cannot write {self.real_path}, which has a '?' or is not UTF-8; "
                f"choose another path with -o"
            )

    def _check(self) -> None:
        self._check_kind()
        if not self._force and os.path.lexists(self.real_path):
            raise TakenError(
                f"{self.path} exists; replace it with --force, or name another with -o"
            )
