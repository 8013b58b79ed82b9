"""The device file beside a saved run, which holds the edits made to it."""

import hashlib
import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from blockwatt.base import files
from blockwatt.base.errors import BlockwattError
from blockwatt.base.isas import Isa
from blockwatt.base.text import read_text
from blockwatt.costs.devices import catalog
from blockwatt.costs.devices.carry import carry
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.device_file import to_toml
from blockwatt.costs.models.registry import MODELS

_NAMES = 20
_HEADER = """\
# Edits to the run beside this file. Delete the file to price the run as it was recorded.
# blockwatt-edits 1: run {run}, model {model}
"""
_MARK = re.compile(r"^\s*#\s*blockwatt-edits\s+1:\s*run\s+(\w+),\s*model\s+(\w+)", re.M | re.I)


class Choice(NamedTuple):
    """What a run is priced by."""

    device: Device
    model: str

    def with_changes(self, before: "Choice", after: "Choice") -> "Choice":
        """This one, with what changed from `before` to `after`."""
        model = self.model if before.model == after.model else after.model
        return Choice(carry(before.device, after.device, self.device), model)


class EditsFile:
    """RUN.device.toml, or RUN.device-2.toml and so on where that name is taken.

    A comment in the file says which recording it belongs to, since `--force` reuses a name.
    Only a file that bears this run's mark and that could be read is ever written over.
    """

    def __init__(self, run_path: Path, identity: str, isa: Isa) -> None:
        stem = os.path.realpath(run_path).removesuffix(".duckdb")
        numbers = ["", *(f"-{number}" for number in range(2, _NAMES + 1))]
        self._candidates = [Path(f"{stem}.device{number}.toml") for number in numbers]
        self._run = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._isa = isa
        self._run_path = run_path
        self._seen: dict[Path, str] = {}
        #: The file whose edits are in force.
        self.path: Path | None = None
        #: Why a file that seems to hold edits is not in force.
        self.problem: str | None = None

    @property
    def mode(self) -> int:
        """Edits name a run's instructions, so no one may read them who may not read the run."""
        with suppress(OSError):
            return self._run_path.stat().st_mode & 0o666 | stat.S_IRUSR | stat.S_IWUSR
        return stat.S_IRUSR | stat.S_IWUSR

    def changed(self) -> bool:
        """Whether another viewer, or an editor, has been at it since the last load or save."""
        return self._survey() != self._seen

    def load(self) -> Choice | None:
        self._seen = self._survey()
        self.path = self.problem = None
        for path in reversed(self._seen):
            mark = _MARK.search(self._seen[path])
            if mark and mark[1].lower() == self._run:
                return self._read(path, mark[2].lower())
            why = "holds edits to another recording" if mark else "has no blockwatt-edits comment"
            self.problem = f"{path.name} is not used: it {why}. Choose it as the device to use it."
        return None

    def save(self, choice: Choice) -> None:
        path = self.path or self._free_name()
        header = _HEADER.format(run=self._run, model=choice.model)
        files.write_text(path, header + to_toml(choice.device), self.mode)
        self.path, self.problem, self._seen = path, None, self._survey()

    def discard(self, recorded: Choice) -> None:
        """Go back to the run's own prices."""
        if self.path is None:
            return
        try:
            self.path.unlink(missing_ok=True)
        except OSError as error:
            raise BlockwattError(f"cannot remove {self.path.name}: {error.strerror}") from None
        if self.load() is not None:
            # An earlier file of this run would come back into force; outrank it.
            self.path = None
            self.save(recorded)

    def _read(self, path: Path, model: str) -> Choice | None:
        try:
            if model not in MODELS:
                raise BlockwattError(f"{files.shown(path)} names an unknown model, {model!r}")
            choice = Choice(catalog.load_device(path, self._isa), model)
        except BlockwattError as error:
            self.problem = f"The edits beside the run are not used: {error}"
            return None
        self.path, self.problem = path, None
        return choice

    def _free_name(self) -> Path:
        """After the last that is taken, so that it is the one found."""
        taken = [number for number, path in enumerate(self._candidates) if os.path.lexists(path)]
        number = max(taken, default=-1) + 1
        if number == _NAMES:
            raise BlockwattError(f"every name up to {self._candidates[-1].name} is taken")
        return self._candidates[number]

    def _survey(self) -> dict[Path, str]:
        """Their text, since two quick edits can leave the same inode, size and time."""
        return {path: _text(path) for path in self._candidates if os.path.exists(path)}


def _text(path: Path) -> str:
    try:
        return read_text(path) if os.path.isfile(path) else ""
    except BlockwattError:
        return ""
