"""The built-in spans of Dalvik and ART, in a guest that only borrows their names."""

from pathlib import Path

import pytest
from support import build, record

import blockwatt

GUEST = Path(__file__).with_name("guests") / "runtimes.cc"


def spans(tmp_path, *flags):
    path = tmp_path / "run.duckdb"
    assert record(path, [build(GUEST, "arm")], "--cache", "off", *flags).status == 0
    with blockwatt.open(path) as run:
        report = run.report("span", model="flat")
    return {row["name"]: row for row in report.rows}


@pytest.mark.parametrize("flags", [[], ["--no-calls", "--pauses"]])
def test_pauses_and_collections_are_marked(tmp_path, flags):
    found = spans(tmp_path, *flags)
    assert (found["pause"]["count"], found["collection"]["count"]) == (3 * 2 + 2, 3 + 2)
    # Of 200,000 turns of the guest's loop.
    assert found["pause"]["time_share"] == pytest.approx(100_000 / 200_000, abs=0.01)
    assert found["collection"]["time_share"] == pytest.approx(130_000 / 200_000, abs=0.01)


def test_a_span_of_the_user_replaces_the_built_in_one_of_its_name(tmp_path):
    found = spans(tmp_path, "--span", "pause=art::ThreadList::SuspendAllDaemonThreads")
    assert (found["pause"]["count"], found["collection"]["count"]) == (1, 5)
