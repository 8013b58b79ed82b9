from types import SimpleNamespace

import pytest

from blockwatt.analysis.run.facts import Facts
from blockwatt.analysis.run.profile import Profile
from blockwatt.analysis.run.question import Parts, Question
from blockwatt.analysis.run.selection import Selection
from blockwatt.analysis.run.snapshots import EVERYTHING
from blockwatt.analysis.source.analysis import CallAnalysis
from blockwatt.costs.devices.catalog import load_device
from blockwatt.engine.live.source import open_source


@pytest.fixture
def analyse():
    """Opens a run: its `calls`, and a scope's `graph` and `answer` to any kind of report."""
    sources = []

    def opened(path, scope=EVERYTHING, *, folders=(), device="cortex-a9", model="category"):
        sources.append(source := open_source(path))
        facts = Facts(source)
        part = Parts(source, facts)
        calls = part(CallAnalysis)
        notes = calls.add_symbols(folders) if folders else []
        at = Profile(facts, load_device(device), model), Selection(facts, scope)
        question = Question(source, *at, None, part)
        return SimpleNamespace(
            calls=calls,
            at=at,
            graph=calls.graph(*at),
            notes=notes,
            answer=lambda kind, **page: kind.answer(question._replace(**page)),
        )

    yield opened
    for source in sources:
        source.close()
