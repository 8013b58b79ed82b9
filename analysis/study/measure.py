"""Works out a cell's metrics from its recording and its output."""

import hashlib
import itertools
import math
import re
from collections import deque
from collections.abc import Iterator

from blockwatt.analysis.layers.rules import COLLECTOR
from blockwatt.analysis.layers.split import Layers
from blockwatt.analysis.run.energy import elapsed
from blockwatt.analysis.run.pauses import pauses
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.spans import read_spans
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.analysis.study.job import RUN, STDERR, STDOUT, Job, Measure, Result
from blockwatt.analysis.study.metrics import METRICS
from blockwatt.base.errors import BlockwattError
from blockwatt.costs.devices.device import Device
from blockwatt.costs.devices.power import covers
from blockwatt.costs.models.registry import DEFAULT_MODEL, ignored_settings, model_named
from blockwatt.engine.live.fitting import choose, device_for

_PIECE_BYTES = 8 << 20
#: Of an answer. A digest stands for the rest.
_KEPT_MATCHES = 1000


def measure(job: Job) -> Result:
    request, questions = job.request, job.questions
    figures = {name: _figure(job, name, pattern) for name, pattern in questions.figures}
    answer = _answer(job, questions.answer) if questions.answer else []
    measures = []
    with Viewer(job.folder / RUN) as viewer:
        facts = viewer.facts
        if facts.status.exit_status not in questions.exit_statuses:
            raise BlockwattError(f"exit status {facts.status.exit_status}")
        of_recording = request.ignored_settings()
        notes = [note for note in facts.notes if note not in of_recording]
        for name in questions.devices or [request.device or choose(request).device.given_name]:
            device = device_for(request, name, facts.run.isa)
            for model in questions.models or [request.model or DEFAULT_MODEL]:
                profile, selection = viewer.priced(device=device, model=model)
                values = _values(viewer, profile, selection, request.guest.pauses) | figures
                if questions.work and values["elapsed_seconds"]:
                    values["throughput"] = figures[questions.work] / values["elapsed_seconds"]
                measures.append(Measure(device.name, model, values, device.given_name))
                priced = model_named(model).notes(device, facts.code.forms, selection.form_counts)
                notes += ignored_settings(model, request.settings)
                notes += [_cover(device), *priced, *profile.model_notes]
    if not measures[0].values["instructions"]:
        raise BlockwattError("nothing was counted, since tracing was never on")
    return Result(measures, answer, list(dict.fromkeys(notes)), recorded=True)


def _cover(device: Device) -> str:
    covered = covers(device)
    advice = "; cores_joules is the figure that every device has" * (covered != "cores")
    return f"Energy on {device.name} covers the {covered}{advice}."


def _values(
    viewer: Viewer, profile: Profile, selection: Selection, asked_for_pauses: bool
) -> dict[str, float]:
    values: dict[str, float] = vars(profile.total(selection))
    used = vars(elapsed(profile, selection, traced_only=True))
    values = values | {name: value for name, value in used.items() if name in METRICS}
    layers = viewer.part(Layers)
    if not layers.runtimes():
        return values
    collector = layers.split(profile, selection).block_costs(COLLECTOR)
    values["collector_seconds"] = collector.total().seconds
    if asked_for_pauses or viewer.facts.run.calls:
        found = pauses(read_spans(viewer.source, profile, selection), profile, selection)
        values |= {
            "collections": found.collections,
            "pauses": found.count,
            "pause_seconds": found.total_seconds,
            "longest_pause_seconds": found.max_seconds,
            "application_share": found.application_share,
        }
    return values


def _printed(job: Job, pattern: str) -> Iterator[re.Match[str]]:
    """The matches in all that the guest printed, which is read in pieces of whole lines."""
    for name in (STDERR, STDOUT):
        with open(job.folder / name, "rb") as file:
            while piece := file.read(_PIECE_BYTES) + file.readline(_PIECE_BYTES):
                yield from re.finditer(pattern, piece.decode(errors="replace"), re.MULTILINE)


def _answer(job: Job, pattern: str) -> list[str]:
    texts = (found[0] for found in _printed(job, pattern))
    answer, rest = list(itertools.islice(texts, _KEPT_MATCHES)), hashlib.sha256()
    if not answer:
        raise BlockwattError(f"the guest printed no answer like {pattern!r}")
    for text in texts:
        rest.update(ascii(text).encode())
    return answer + [rest.hexdigest()] * (len(answer) == _KEPT_MATCHES)


def _figure(job: Job, name: str, pattern: str) -> float:
    """The last one that the guest printed."""
    found = [last[1] or "" for last in deque(_printed(job, pattern), 1)]
    if not found:
        raise BlockwattError(f"the guest printed no {name}: nothing matches {pattern!r}")
    try:
        number = float(found[-1])
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise BlockwattError(f"the guest's {name}, {found[-1][:40]!r}, is not a number")
    return int(number) if number.is_integer() else number
