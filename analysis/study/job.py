"""One cell's work, as it is sent to a worker, and what is kept of it for the next time."""

import dataclasses
import hashlib
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from blockwatt.analysis.study.inputs import inputs_are_unchanged
from blockwatt.analysis.study.plan import Questions
from blockwatt.base.errors import BlockwattError
from blockwatt.base.files import write_bytes
from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.device_file import to_toml
from blockwatt.engine.live.request import Request
from blockwatt.engine.store.schema import FORMAT_VERSION
from blockwatt.engine.store.version import blockwatt_version

RUN, STDOUT, STDERR, _SAVED = "run.duckdb", "stdout.txt", "stderr.txt", "cell.json"
_OUTDATED = "its result is out of date, or it has none; leave out --only to record it"


class Measure(NamedTuple):
    device: str
    model: str
    #: By metric; those that do not apply are left out.
    values: dict[str, float]
    #: The device's name, with no sign of edits. Older results lack it, and are measured again.
    given_device: str = ""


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
        saved = _saved(self.folder)
        if saved is None:
            return self
        recording, measuring, result = saved
        same = recording == self.recording_key and result.recorded
        if not (same and inputs_are_unchanged(self.folder)):
            return self
        if measuring == self.measuring_key and not result.error:
            return result
        # A run that could not be measured may be damaged, unless it is the questions that changed.
        usable = measuring != self.measuring_key and (self.folder / RUN).is_file()
        return dataclasses.replace(self, record=not usable)


def _saved(folder: Path) -> tuple[str, str, Result] | None:
    try:
        keys, fields = json.loads((folder / _SAVED).read_bytes())
        recording, measuring = keys.split()
        return recording, measuring, Result.parse(json.dumps(fields))
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return None


def outdated_result(folder: Path) -> Result:
    """Whatever figures the cell has from before, marked as not to be trusted."""
    saved = _saved(folder)
    return Result(saved[2].measures if saved else [], error=_OUTDATED)


def job_for(request: Request, folder: Path, questions: Questions) -> Job:
    """The first device that can run the guest is the one whose features it sees."""
    from blockwatt.engine.linux.program import identify, program_files
    from blockwatt.engine.live.fitting import choose, device_for

    isa = identify(request.guest)
    fitting = tuple(name for name in questions.devices if isa in load_device(name).isas)
    if questions.devices and not fitting:
        raise BlockwattError(f"none of the study's devices runs {isa}")
    device = fitting[0] if fitting else request.device
    model = questions.models[0] if questions.models else request.model
    output_file = str(folder / RUN)
    guest = dataclasses.replace(request.guest, watch_paths=True)
    request = dataclasses.replace(
        request, guest=guest, device=device, model=model, output=output_file, force=True
    )
    others = (device_for(request, name, isa) for name in fitting)
    devices = list(map(to_toml, others if fitting else [choose(request).device]))
    questions = questions._replace(devices=fitting)
    # Limits are left out: a recording is kept only if it met none.
    options = vars(dataclasses.replace(guest, max_instructions=None)).values()
    ordered = [sorted(value) if isinstance(value, frozenset) else value for value in options]
    where = (os.getcwd(), guest.sysroot and os.path.realpath(guest.sysroot), program_files(guest))
    recording = (blockwatt_version(), FORMAT_VERSION, ordered, request.naming, devices[0], where)
    measuring = (questions, devices, request.model, Measure._fields)
    return Job(folder, os.getcwd(), request, questions, _digest(recording), _digest(measuring))


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
