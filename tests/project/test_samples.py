"""The demo guest, and the run of it that is shipped."""

import hashlib
import re

import pytest
from support import Recorded, oracle, qemu, record

from blockwatt.sample_runs import DEMO, DEMO_RUN

WORKERS = ["fft", "rsa", "serialize", "sor", "sort"]
#: The same for every guest, on any machine.
GUEST_PATH = b"/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@pytest.fixture
def shipped():
    return Recorded(DEMO_RUN, 0, b"", b"")


def test_the_demo_prints_what_it_prints_under_qemu(tmp_path):
    expected = [qemu("arm", [DEMO, worker, 1]).stdout.splitlines() for worker in WORKERS]

    run = record(tmp_path / "run.duckdb", [DEMO, 1])

    assert run.status == 0, run.stderr
    _, *lines, last = run.stdout.splitlines()
    assert sorted(lines) == sorted(line for lines in expected for line in lines)
    assert last == b"demo: 5 of 5 workers got every result right"


@pytest.mark.parametrize("arguments", [["0"], ["many"], ["fft", "1", "2"], ["4294967297"]])
def test_the_demo_refuses_a_wrong_size(arguments):
    result = qemu("arm", [DEMO, *arguments])
    assert (result.returncode, result.stdout, result.stderr[:6]) == (2, b"", b"usage:")


def test_the_shipped_run_holds_each_workers_instructions(shipped):
    rows = {row["command"]: row for row in shipped.report("process")["rows"]}
    assert len(rows) == 1 + len(WORKERS)
    for worker in WORKERS:
        # A worker of the run also went through fork and exec.
        alone = oracle("arm", [DEMO, worker, 3]).instructions
        assert rows[f"{worker} 3"]["instructions"] == pytest.approx(alone, abs=500)
        assert rows[f"{worker} 3"]["joules"] > 0


def test_the_shipped_run_is_of_the_shipped_demo(shipped):
    digest = hashlib.sha256(DEMO.read_bytes()).hexdigest()
    assert shipped.sql("SELECT program_sha256 FROM run") == [{"program_sha256": digest}]


@pytest.mark.parametrize("path", [DEMO, DEMO_RUN], ids=lambda path: path.name)
def test_samples_name_no_folder_of_the_machine_that_made_them(path):
    content = path.read_bytes().replace(GUEST_PATH, b"")
    assert re.findall(rb"/(?:home|root|tmp|usr|work)/[\w/.-]+", content) == []
