from pathlib import Path

import pytest
from support import REPOSITORY, build, record

import blockwatt


@pytest.fixture(scope="package")
def recorder(tmp_path_factory):
    """Records guest.c with these options."""
    flags = "-O1", "-g", "-w", "-static", f"-I{REPOSITORY}/src/blockwatt/include"
    program = build(Path(__file__).with_name("guest.c"), "aarch64", flags)

    def make(*options):
        folder = tmp_path_factory.mktemp("kernel")
        recorded = record(folder / "run.duckdb", [program, "scratch"], *options, cwd=folder)
        assert recorded.status == 0, recorded.stderr
        return recorded

    return make


@pytest.fixture(scope="package")
def recorded(recorder):
    return recorder()


@pytest.fixture(scope="package")
def run(recorded):
    with blockwatt.open(recorded.path) as opened:
        yield opened
