"""The public API, on a guest that really runs."""

import subprocess
import sys
import tomllib

import pytest
from support import REPOSITORY
from support.compile import build

import blockwatt

GUEST = r"""
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    volatile double sum = 0;
    for (int i = 1; i < 20000; i++) sum += 1.0 / i;
    printf("%s %s %c\n", argv[1], getenv("WHO"), getchar());
    return 3;
}
"""


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("api")
    (folder / "in").write_text("!")
    with (folder / "in").open() as stdin, (folder / "out").open("w") as stdout:
        command = [build(GUEST, "arm"), "hello"]
        options = {"env": {"WHO": "you"}, "stdin": stdin, "stdout": stdout}
        run = blockwatt.record(command, folder / "run.duckdb", device="cortex-a8", **options)
    with run:
        yield run


def test_record_runs_the_guest_and_opens_its_run(recorded):
    assert recorded.path.with_name("out").read_text() == "hello you !\n"
    assert (recorded.exit_status, recorded.live, recorded.isa) == (3, False, "arm")
    assert recorded.command[1:] == ("hello",)
    assert recorded.report().totals["device"] == "cortex-a8"
    assert recorded.report("function", top=1).rows[0]["name"] == "main"


def test_the_flat_model_gives_the_published_ratios_of_a8_to_a9(recorded):
    a8, a9 = (recorded.report(device=f"cortex-{c}", model="flat").totals for c in ("a8", "a9"))
    assert round(a8["seconds"] / a9["seconds"], 2) == 2.58
    assert round(a8["joules"] / a9["joules"], 2) == 1.88


def test_a_real_run_agrees_with_its_sql_views(recorded):
    totals = recorded.report().totals
    (viewed,) = recorded.sql(f"SELECT {', '.join(totals)} FROM run")
    assert viewed == pytest.approx(totals)


def test_record_keeps_an_existing_run(recorded):
    before = recorded.path.read_bytes()
    with pytest.raises(blockwatt.BlockwattError, match="exists"):
        blockwatt.record(recorded.command, recorded.path)
    assert recorded.path.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"command": "./program argument"}, "list of words"),
        ({"command": []}, "list of words"),
        ({"command": ["x"], "cpus": 0}, "cpus"),
        ({"command": ["x"], "clock_rate": 0}, "clock_rate"),
        ({"command": ["x"], "sysroot": "/no/such/folder"}, "no folder"),
        ({"command": ["x"], "stdout": subprocess.PIPE}, "give a file"),
    ],
)
def test_record_refuses_what_it_cannot_run(arguments, message):
    with pytest.raises(blockwatt.BlockwattError, match=message):
        blockwatt.record(**arguments)


def test_a_file_that_is_no_run_is_refused():
    with pytest.raises(blockwatt.BlockwattError, match="not a Blockwatt run"):
        blockwatt.open(__file__)


def test_a_closed_run_says_so(original_run):
    with blockwatt.open(original_run) as run:
        assert run.sql("SELECT tid FROM threads") == [{"tid": 10}, {"tid": 20}, {"tid": 21}]
    assert run.exit_status == 0
    with pytest.raises(blockwatt.BlockwattError, match="closed"):
        run.report()


def test_the_version_is_the_projects():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    assert blockwatt.__version__ == project["version"]


def test_importing_the_package_loads_nothing_else():
    code = "import sys; old = set(sys.modules); import blockwatt; print(*{*sys.modules} - old)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert sorted(loaded) == ["blockwatt", "blockwatt.base", "blockwatt.base.errors"]
