"""Whole studies of small guests."""

import csv
import json
import os
import signal
import subprocess
import sys
import time

import pytest
from support import BLOCKWATT, blockwatt, build, oracle

GUEST = r"""
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    int steps = atoi(argv[1]) * atoi(argv[2]);
    if (steps == 0) { fputs("cannot do nothing\n", stderr); return 3; }
    for (volatile int i = 0; i != steps; i += steps > 0);
    printf("made %s\n", argv[1]);
}
"""
STUDY = """
command = "./guest {n} {effort}"
options = "--no-calls --cache off"
devices = ["cortex-a9", "cortex-a8", "atom-bonnell"]
models = "flat"
metrics = ["instructions", "seconds", "throughput"]
work = "made"
answer = 'made.*'
figures.made = 'made (\\d+)'
parameters.n = [100_000]

[variants]
lean.effort = 1
"=heavy|*".effort = 3
broken.effort = 0
"""


def prepare(folder, text=STUDY):
    (folder / "guest").write_bytes(build(GUEST, "arm").read_bytes())
    (folder / "guest").chmod(0o755)
    (folder / "s.toml").write_text(text)
    return folder


def study(folder, *flags):
    result = blockwatt("study", "s.toml", *flags, cwd=folder)
    return result.returncode, result.stdout.decode(), result.stderr.decode()


def recorded(folder):
    """When each cell's guest ran."""
    return {p.parent.name: p.stat().st_mtime_ns for p in folder.glob("s.study/cells/*/stdout.txt")}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = prepare(tmp_path_factory.mktemp("study"))
    return folder, study(folder)


def test_one_failed_cell_is_reported_and_the_rest_have_their_figures(done):
    folder, (status, _, err) = done
    assert status == 1
    assert "n=100000, broken failed: exit status 3: cannot do nothing" in err
    assert [f"{n}/3 n=100000" in err for n in (1, 2, 3)] == [True] * 3
    rows = list(csv.DictReader((folder / "s.study/results.csv").open()))
    assert [(row["variant"], row["device"]) for row in rows] == [
        *((v, d) for v in ("lean", "'=heavy|*") for d in ("cortex-a9", "cortex-a8")),
        ("broken", ""),
    ]
    lean, heavy = (oracle("arm", [folder / "guest", 100_000, e]).instructions for e in (1, 3))
    assert int(rows[2]["instructions"]) - int(rows[0]["instructions"]) == heavy - lean
    assert float(rows[2]["seconds_ratio"]) == pytest.approx(heavy / lean, rel=0.01)
    a8_seconds = int(rows[1]["instructions"]) * 3.36 / 0.6e9
    assert float(rows[1]["throughput"]) == pytest.approx(100_000 / a8_seconds)


def test_the_terminal_and_markdown_have_ratios_and_bars(done):
    folder, (_, out, _) = done
    lines = out.splitlines()
    assert lines[3].split() == [
        "lean",
        "=heavy|*",
        "broken",
        *["=heavy|*", "/", "lean", "broken", "/", "lean"],
    ]
    ratio = float(lines[4].split()[-2])
    assert lines[7].count("▒") / lines[6].count("█") == pytest.approx(ratio, rel=0.05)
    assert 2.8 < ratio < 3
    assert "2.58" in out
    markdown = (folder / "s.study/results.md").read_text()
    assert r"| =heavy\|\* / lean |" in markdown
    assert f" {ratio:.2f} |" in markdown
    assert "- n=100000, broken failed" in markdown


def test_a_second_run_records_only_what_failed_and_new_prices_record_nothing(done):
    folder, (_, out, _) = done
    before = recorded(folder)
    _, again, err = study(folder)
    assert again == out
    assert "2 of 3 cells are saved from before" in err
    changed = [name for name, when in recorded(folder).items() if when != before[name]]
    assert [name.partition("_")[0] for name in changed] == ["n-100000-broken"]

    before = recorded(folder)
    (folder / "s.toml").write_text(STUDY.replace("a8", "a7"))
    status, out, _ = study(folder, "--only", "variant=lean", "--format", "json")
    assert status == 0
    assert [row["device"] for row in json.loads(out)["rows"]] == ["cortex-a9", "cortex-a7"]
    assert recorded(folder) == before

    os.utime(folder / "guest")
    study(folder, "--only", "variant=lean")
    assert recorded(folder) != before


def test_variants_that_disagree_are_reported(tmp_path):
    text = 'command = "./guest {variant} 1"\nvariants = [5, 6]\nanswer = "made.*"\n'
    status, _, err = study(prepare(tmp_path, text + 'options = "--cache off"'))
    assert status == 1
    assert "5 printed 'made 5', but 6 printed 'made 6'" in err


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    status, _, err = study(prepare(tmp_path), "-o", ".")
    assert (status, "holds something else" in err) == (2, True)
    assert sorted(os.listdir(tmp_path)) == ["guest", "s.toml"]


def until(reached):
    end = time.monotonic() + 120
    while not reached():
        assert time.monotonic() < end
        time.sleep(0.1)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_study_that_is_stopped_ends_its_cells_and_keeps_those_that_were_done(tmp_path, how):
    # The second never ends.
    text = 'command = "./guest {variant} 1"\nvariants = [5, -1]\noptions = "--cache off"'
    prepare(tmp_path, text)
    command = [*BLOCKWATT, "study", "s.toml", "-j", "1", "-q"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        try:
            until(lambda: len(list(tmp_path.glob("s.study/cells/*/run.duckdb"))) == 2)
            assert "another study is at work" in study(tmp_path)[2]
        finally:
            process.send_signal(how)
    until(lambda: not list(tmp_path.glob("s.study/cells/*/*.live")))
    assert len(list(tmp_path.glob("s.study/cells/*/cell.json"))) == 1
    status, _, err = study(tmp_path, "--only", "variant=5")
    assert (status, "1 of 1 cells are saved" in err) == (0, True)


def test_dask_workers_give_the_same_results(done, tmp_path):
    distributed = pytest.importorskip("distributed")
    prepare(tmp_path)
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", local_directory=tmp_path
    ) as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--host=127.0.0.1", "--nthreads=1", "--no-dashboard"]
        command += ["--dashboard-address=127.0.0.1:0", f"--local-directory={tmp_path}"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            until(lambda: len(cluster.scheduler.workers) == 2)
            status, out, err = study(tmp_path, "--scheduler", address)
            ran = cluster.scheduler.task_prefixes["run_job"].state_counts["memory"]
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert (status, ran) == (1, 3), err
    assert out == done[1][1]
