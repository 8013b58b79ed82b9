"""The published accuracy is what today's code gives on the measurements in the repository."""

import csv
import subprocess
import sys

from support import REPOSITORY, TOOLS, tool
from support.needs import routine_sources

BENCHMARK = REPOSITORY / "benchmarks/accuracy"


def cells(text):
    return [line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| ")][2:]


def published(name, page="accuracy.md"):
    text = (REPOSITORY / "docs" / page).read_text()
    return cells(text.partition(f"<!-- {name} -->")[2].partition("<!-- end -->")[0])


def test_a_sample_of_routines_and_the_energy_fit_come_out_as_published(tmp_path):
    isas = {"arm", "aarch64", "i386", "x86_64"}
    for name in ("perl", "m4", *(TOOLS[isa].gcc for isa in isas)):
        tool(name)
    routine_sources()

    command = [sys.executable, BENCHMARK, "routines", "energy", "--sample", "1", "--work", tmp_path]
    routines, energy = map(cells, subprocess.check_output(command, text=True).split("\n\n"))

    # The last column is llvm-mca's, which depends on its version.
    expected = [row[:-1] for row in published("rows", "accuracy-rows.md")]
    assert [row for row in routines if row[:-1] not in expected] == []
    assert {row[1] for row in routines} == isas
    assert energy == published("energy")


def test_single_instructions_and_a_compiled_program_come_out_as_published(tmp_path):
    for isa in ("arm", "aarch64"):
        tool(TOOLS[isa].gcc)
    command = [sys.executable, BENCHMARK, "instructions", "programs", "--sample", "1"]
    output = subprocess.check_output([*command, "--work", tmp_path], text=True)
    instructions, programs = map(cells, output.split("\n\n"))
    assert instructions == published("instructions")
    expected = published("program rows", "accuracy-programs.md")
    assert len(programs) == 2
    assert [row for row in programs if row not in expected] == []


def test_every_measurement_of_a_bundled_core_is_published():
    cores = {path.stem for path in (REPOSITORY / "costs/devices/cores").glob("*.toml")}
    with open(BENCHMARK / "measured/routines.csv", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["core"] in cores]
    assert sorted((row["core"], row["isa"], float(row["cycles"])) for row in rows) == sorted(
        (row[0], row[1], float(row[4])) for row in published("rows", "accuracy-rows.md")
    )


def test_the_readme_headlines_the_held_out_error():
    readme = " ".join((REPOSITORY / "README.md").read_text().split())
    _, count, pipeline, *_ = next(row for row in published("summary") if "Held-out" in row[0])
    assert f"{pipeline.split(',')[0]} on {count} hand-written" in readme
    error, _, count = published("programs")[0][1].split()
    assert f"median of {error.rstrip(',')} on {count.strip('()')} " in readme
    assert f"median of {published('power')[0][2]} on {published('power')[0][1]} " in readme
