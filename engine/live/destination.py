"""The file that a recording writes: choosing it, claiming it, and replacing an older one.

An older file keeps its name until the new run is saved and known to be good. Meanwhile the run is
written beside it, as a draft.
"""

import contextlib
import itertools
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from blockwatt.base.errors import BlockwattError
from blockwatt.base.files import is_same
from blockwatt.engine.linux.files.footprint import stamp_of
from blockwatt.engine.live.marker import Claim, TakenError, live_run_with, marker_path
from blockwatt.engine.live.request import Request
from blockwatt.engine.protocol import FileUsed, Note
from blockwatt.engine.store.header import is_database
from blockwatt.engine.store.types import LOG_SUFFIXES


class Destination:
    def __init__(self, request: Request, emulator_pid: int) -> None:
        self._force = request.force
        self._command = shlex.join(request.guest.argv)
        self._emulator_pid = emulator_pid
        self._replaces = False
        if request.output is not None:
            self._take(request.output)
            return
        program = re.sub(r"[^\w.+-]", "_", os.path.basename(request.guest.argv[0]))
        stem = program.lstrip(".-")[:50] or "run"
        for number in itertools.count(1):
            with contextlib.suppress(TakenError):
                self._take(f"{stem}.duckdb" if number == 1 else f"{stem}-{number}.duckdb")
                return

    def spare(self, inputs: Iterable[tuple[str, str | int]], words: Iterable[str]) -> None:
        """Refuse to replace one of `inputs`, each a description and a path or descriptor."""
        # A word may be like the name of an earlier run by chance.
        if self._is_draft and not is_database(self._real_path):
            paths = (part for word in words for part in (word, word.partition("=")[2]))
            inputs = [*inputs, *(("named in the command", path) for path in paths)]
        for what, other in inputs:
            if is_same(self._real_path, other):
                raise BlockwattError(f"{self.path} is {what}; give the run another name with -o")

    def own_files(self) -> frozenset[str]:
        return frozenset({*self.diverted, *_with_logs(self._real_path)})

    @contextlib.contextmanager
    def creating(self) -> Iterator[None]:
        """Leave nothing of a file that cannot be made."""
        if taken := list(filter(os.path.lexists, _with_logs(self.file))):
            raise TakenError(f"{taken[0]} has just appeared; name another file with -o")
        try:
            yield
        except BaseException:
            for name in _with_logs(self.file):
                Path(name).unlink(missing_ok=True)
            raise
        self._made = os.stat(self.file)

    def judge(self, uses: Iterable[FileUsed], flaw: str | None) -> list[Note]:
        """Once the guest has ended: decide where the run goes, and name any clash.

        `flaw` says why the new run is not good enough to replace an older file.
        """
        notes = [
            Note("clash", f"The guest made {own}, a name that the run has; its file is in {aside}.")
            for own, aside in self.diverted.items()
            if os.path.lexists(aside)
        ]
        if not (os.path.exists(self.file) and os.path.samestat(self._made, os.stat(self.file))):
            text = f"{self.file} was moved, removed or replaced while the run was recorded in it."
            return [*notes, Note("clash", text)]
        if not self._is_draft:
            return notes
        kept = f"{self.path} was not replaced"
        older = _with_logs(self._real_path)
        if any(used.host_path in older and used.use in ("read", "written") for used in uses):
            notes.append(Note("clash", f"{kept}: the guest uses it. The run is in {self.file}."))
        elif list(map(stamp_of, older)) != self._older_stamps:
            notes.append(Note("clash", f"{kept}: it has changed. The run is in {self.file}."))
        elif flaw:
            notes.append(Note("kept", f"{kept}: {flaw}."))
        else:
            self._replaces = True
        return notes

    def settle(self) -> Path:
        """Call once the run is saved and closed. Gives where it is."""
        if self._replaces:
            # The older file's log would be played into the new one.
            for log in _with_logs(self._real_path)[1:]:
                Path(log).unlink(missing_ok=True)
            os.replace(self.file, self._real_path)
        return self.file if self._is_draft and not self._replaces else self.path

    @property
    def _is_draft(self) -> bool:
        return self.file != self._real_path

    def _take(self, name: str) -> None:
        if not name or name.endswith(os.sep):
            raise BlockwattError(f"-o needs a file's name, such as {name}run.duckdb")
        #: As the user spelled it.
        self.path = Path(name)
        self._real_path = Path(os.path.realpath(name))
        self._check_kind()
        if (live := live_run_with(name)) not in (None, str(self._real_path)):
            raise TakenError(f"{name} belongs to the live run {live}; name another file with -o")
        suffix = _free_suffix(self._real_path, ".new") if self._real_path.exists() else ""
        #: The one that is written.
        self.file = Path(f"{self._real_path}{suffix}")
        try:
            self.claim = Claim(self._real_path, self._command, self._emulator_pid, suffix)
        except OSError as error:
            raise BlockwattError(
                f"cannot write {name}: {error.strerror}; choose another place with -o"
            ) from None
        try:
            self._check_older()
        except BaseException:
            self.claim.release()
            raise
        self._older_stamps = list(map(stamp_of, _with_logs(self._real_path)))
        #: Where a guest's files go that have the names of the run's.
        self.diverted = {
            own: own + _free_suffix(own, ".guest")
            for own in (*_with_logs(self.file), str(marker_path(self._real_path)))
        }

    def _check_kind(self) -> None:
        if os.path.exists(self.path) and not os.path.isfile(self.path):
            what = "a folder" if os.path.isdir(self.path) else "not a regular file"
            raise TakenError(f"{self.path} is {what}; give -o a file's name, such as run.duckdb")
        # DuckDB takes a question mark for the start of a URL's query, and misplaces its log.
        if re.search("[?\ud800-\udfff]", str(self._real_path)):
            raise BlockwattError(
                f"DuckDB cannot write {self._real_path}, which has a '?' or is not UTF-8; "
                f"choose another path with -o"
            )

    def _check_older(self) -> None:
        logs = list(filter(os.path.lexists, _with_logs(self._real_path)[1:]))
        if logs and not is_database(self._real_path):
            raise TakenError(
                f"{logs[0]} is in the way, and may hold most of a run that was cut short; move it "
                f"along with that run, delete it, or name another file with -o"
            )
        if not self._force and os.path.lexists(self._real_path):
            raise TakenError(
                f"{self.path} exists; replace it with --force, or name another with -o"
            )


def _with_logs(file: str | Path) -> list[str]:
    return [f"{file}{suffix}" for suffix in ("", *LOG_SUFFIXES)]


def _free_suffix(file: str | Path, word: str) -> str:
    suffixes = (f"{word}-{number}" if number > 1 else word for number in itertools.count(1))
    return next(s for s in suffixes if not any(map(os.path.lexists, _with_logs(f"{file}{s}"))))
