from pathlib import Path

import pytest
from support import awkward_run, build, debian_root, known_run, record
from support.runs import write_run

from blockwatt.analysis.session.viewer import Viewer
from blockwatt.cli.main import main

GUEST = Path(__file__).with_name("guests") / "work.c"


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    return awkward_run.write(tmp_path_factory.mktemp("awkward") / "odd.duckdb")


@pytest.fixture(scope="session")
def plain(tmp_path_factory):
    """Without calls, caches or spans."""
    return write_run(tmp_path_factory.mktemp("plain") / "run.duckdb", known_run.EVENTS)


@pytest.fixture(scope="session", params=["arm", "mipsel"])
def real(request, tmp_path_factory):
    """A dynamically linked program that forks, with debugging information."""
    program = build(GUEST, request.param, ("-O1", "-g"))
    path = tmp_path_factory.mktemp("real") / "work.duckdb"
    recorded = record(path, [program], sysroot=debian_root(request.param))
    assert recorded.status == 0, recorded.stderr
    return path


@pytest.fixture(scope="session")
def reported(real):
    """`report --by function` of the real run."""
    with Viewer(real) as viewer:
        return viewer.report("function")


@pytest.fixture(scope="session")
def line_of():
    """The number of the guest's line that has some text."""
    lines = GUEST.read_text().splitlines()
    return lambda text: next(n for n, line in enumerate(lines, 1) if text in line)


@pytest.fixture
def export(tmp_path, capsys):
    """Runs `blockwatt export`, and returns the file."""

    def run(path, format, *options):
        output = tmp_path / f"exported.{format}"
        words = ["export", path, "--format", format, "-o", output, "--force", *options]
        assert main(list(map(str, words))) == 0, capsys.readouterr().err
        return output

    return run
