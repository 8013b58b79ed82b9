"""Works out a cell's metrics from its recording and its output."""

import math
import re

from blockwatt.analysis import tasks
from blockwatt.analysis.layers.rules import COLLECTOR
from blockwatt.analysis.layers.split import Layers
from blockwatt.analysis.pauses.summary import pauses, traced_seconds
from blockwatt.analysis.profile import Profile
from blockwatt.analysis.selection import Selection
from blockwatt.analysis.spans import read_spans
from blockwatt.analysis.study.job import RUN, STDERR, STDOUT, Job, Measure, Result
from blockwatt.analysis.viewer import Viewer
from blockwatt.costs.catalog import choose_device
from blockwatt.costs.pricing import DEFAULT_MODEL, pricing_notes
from blockwatt.errors import BlockwattError

#: Of the end of each stream.
_SEARCHED_BYTES = 8 << 20


def measure(job: Job) -> Result:
    request, questions = job.request, job.questions
    output = _output(job) if questions.figures or questions.answer else ""
    figures = {name: _figure(name, pattern, output) for name, pattern in questions.figures}
    answer = [found[0] for found in re.finditer(questions.answer or "(?!)", output, re.MULTILINE)]
    if questions.answer and not answer:
        raise BlockwattError(f"the guest printed no answer like {questions.answer!r}")
    measures = []
    with Viewer(job.folder / RUN) as viewer:
        facts = viewer.facts
        if facts.status.exit_status not in questions.exit_statuses:
            raise BlockwattError(f"exit status {facts.status.exit_status}")
        notes = list(facts.notes)
        for name in questions.devices or [request.device]:
            device = choose_device(name, facts.run.isa, request.settings, request.frequency_hz)
            for model in questions.models or [request.model or DEFAULT_MODEL]:
                profile, selection = viewer.priced(device=device, model=model)
                values = _values(viewer, profile, selection, request.guest.pauses) | figures
                if questions.work and values["elapsed_seconds"]:
                    values["throughput"] = figures[questions.work] / values["elapsed_seconds"]
                measures.append(Measure(device.name, model, values))
                priced = pricing_notes(device, model, facts.code.forms, selection.form_counts)
                notes += [note.text for note in (*priced, *profile.prices.run.notes)]
    if not measures[0].values["instructions"]:
        raise BlockwattError("nothing was counted, since tracing was never on")
    return Result(measures, answer, list(dict.fromkeys(notes)), recorded=True)


def _values(
    viewer: Viewer, profile: Profile, selection: Selection, asked_for_pauses: bool
) -> dict[str, float]:
    values: dict[str, float] = vars(tasks.totals(profile, selection))
    values = values | {"elapsed_seconds": traced_seconds(profile, selection)}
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


def _output(job: Job) -> str:
    def tail(name: str) -> str:
        with open(job.folder / name, "rb") as file:
            file.seek(max(0, file.seek(0, 2) - _SEARCHED_BYTES))
            return file.read().decode(errors="replace")

    return f"{tail(STDERR)}\n{tail(STDOUT)}"


def _figure(name: str, pattern: str, output: str) -> float:
    """The last one that the guest printed."""
    found = re.findall(pattern, output, re.MULTILINE)
    if not found:
        raise BlockwattError(f"the guest printed no {name}: nothing matches {pattern!r}")
    try:
        number = float(found[-1])
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise BlockwattError(f"the guest's {name}, {found[-1][:40]!r}, is not a number")
    return int(number) if number.is_integer() else number
