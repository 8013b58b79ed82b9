"""Run by the Python that the wheel is installed in: is it whole, and does it record a run?"""

import json
import subprocess
import sys
from pathlib import Path

import blockwatt
from blockwatt.sample_runs import DEMO, DEMO_RUN


def output_of(*arguments):
    command = [Path(sys.executable).with_name("blockwatt"), *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


installed = Path(blockwatt.__file__).parent
assert installed.is_relative_to(sys.prefix), installed

source = Path(sys.argv[1], "src/blockwatt")
for folder in [source, *(path for path in source.iterdir() if path.is_symlink())]:
    for path in folder.rglob("*"):
        if path.is_file() and path.suffix != ".pyc" and not path.name.startswith("."):
            assert (installed / path.relative_to(source)).exists(), f"the wheel lacks {path}"

assert "5 of 5 workers" in output_of("record", "-o", "new.duckdb", "--", DEMO, "1")
for run in ("new.duckdb", DEMO_RUN):
    report = json.loads(output_of("report", run, "--by", "process", "--format", "json"))
    assert len(report["rows"]) == 6 and report["totals"]["joules"] > 0, report
print("The installed wheel records and reports.")
