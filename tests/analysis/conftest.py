import shutil

import pytest
from support import known_run
from support.runs import write_run

from blockwatt.analysis.session.session import Session


@pytest.fixture(scope="session")
def original_run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("known") / "run.duckdb", known_run.EVENTS)


@pytest.fixture
def run_path(original_run, tmp_path):
    """The known run, alone in a folder."""
    return shutil.copy(original_run, tmp_path / "run.duckdb")


@pytest.fixture
def session(run_path):
    with Session(run_path) as opened:
        yield opened


@pytest.fixture
def live(tmp_path):
    with known_run.SteppedRun(tmp_path / "live.duckdb") as run:
        yield run


@pytest.fixture
def a9():
    return known_run.figures("cortex-a9")
