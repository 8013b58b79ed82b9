"""One cell's work, as it is sent to a worker, and what is kept of it for the next time."""

import dataclasses
import hashlib
import itertools
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from blockwatt.analysis.study.plan import Questions
from blockwatt.costs.catalog import choose_device, load_device
from blockwatt.costs.device_file import to_toml
from blockwatt.costs.files import write_bytes
from blockwatt.engine.live.request import Request
from blockwatt.engine.store.version import blockwatt_version
from blockwatt.errors import BlockwattError

RUN, STDOUT, STDERR, _SAVED = "run.duckdb", "stdout.txt", "stderr.txt", "cell.json"
#: Of the files in a folder that a command names.
_MOST_WATCHED = 2000


class Measure(NamedTuple):
    device: str
    model: str
    #: By metric; those that do not apply are left out.
    values: dict[str, float]


@dataclass(frozen=True)
class Result:
    measures: list[Measure] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Why the cell failed, if it did.
    error: str = ""
    #: Whether its run file is of a guest that ended as it should.
    recorded: bool = False

    @staticmethod
    def parse(text: str | bytes) -> "Result":
        fields = json.loads(text)
        return Result(**fields | {"measures": [Measure(*row) for row in fields["measures"]]})

    def text(self) -> str:
        return json.dumps(dataclasses.asdict(self))


@dataclass(frozen=True)
class Job:
    folder: Path
    working_folder: str
    request: Request
    #: Its devices are those that can run the guest.
    questions: Questions
    #: Digests of all that the recording rests on, and of all that its measures add.
    recording_key: str
    measuring_key: str
    #: False if the folder holds the recording already.
    record: bool = True

    def save(self, result: Result) -> None:
        keys = f"{self.recording_key} {self.measuring_key}"
        write_bytes(self.folder / _SAVED, f'["{keys}",\n{result.text()}]\n'.encode())

    def forget(self) -> None:
        (self.folder / _SAVED).unlink(missing_ok=True)

    def resumed(self) -> "Job | Result":
        """Its saved result if that still holds, or else what is left to do."""
        try:
            keys, fields = json.loads((self.folder / _SAVED).read_bytes())
            (recording, measuring), result = keys.split(), Result.parse(json.dumps(fields))
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            return self
        if recording != self.recording_key or not result.recorded:
            return self
        if measuring == self.measuring_key and not result.error:
            return result
        # A run that could not be measured may be damaged, unless it is the questions that changed.
        usable = measuring != self.measuring_key and (self.folder / RUN).is_file()
        return dataclasses.replace(self, record=not usable)


def job_for(request: Request, folder: Path, questions: Questions, output: Path) -> Job:
    """The first device that can run the guest is the one whose features it sees."""
    from blockwatt.engine.linux.program import identify

    isa = identify(request.guest)
    fitting = tuple(name for name in questions.devices if isa in load_device(name).isas)
    if questions.devices and not fitting:
        raise BlockwattError(f"none of the study's devices runs {isa}")
    device = fitting[0] if fitting else request.device
    model = questions.models[0] if questions.models else request.model
    output_file = str(folder / RUN)
    request = dataclasses.replace(
        request, device=device, model=model, output=output_file, force=True
    )
    devices = [
        to_toml(choose_device(name, isa, request.settings, request.frequency_hz))
        for name in fitting or [device]
    ]
    questions = questions._replace(devices=fitting)
    # Limits are left out: a recording is kept only if it met none.
    guest = dataclasses.replace(request.guest, max_instructions=None)
    words = [*guest.argv, *guest.env.values()]
    files = sorted({file for word in words for file in _files(word, output)})
    recording = (blockwatt_version(), guest, request.naming, devices[0], files)
    measuring = (questions, devices, request.model)
    return Job(folder, os.getcwd(), request, questions, _digest(recording), _digest(measuring))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()


def _files(word: str, output: Path) -> Iterator[tuple[str, int, int]]:
    """What a word names, also within -Dname=FILE or A.jar:B.jar, with sizes and times."""
    for name in filter(os.path.exists, {word, *re.split("[=:,]", word)}):
        for path in itertools.islice(_walk(Path(name).absolute(), output), _MOST_WATCHED):
            try:
                status = path.stat()
            except OSError:
                continue
            yield str(path), status.st_size, status.st_mtime_ns


def _walk(path: Path, output: Path) -> Iterator[Path]:
    if path.is_relative_to(output) or path.parts[1:2] in (("proc",), ("sys",), ("dev",), ()):
        return
    if os.path.isfile(path):
        yield path
    for parent, folders, names in os.walk(path):
        kept = (name for name in folders if Path(parent, name) != output)
        folders[:] = sorted(name for name in kept if name[0] != "." and name[-6:] != ".study")
        yield from (Path(parent, name) for name in sorted(names) if name[0] != ".")
