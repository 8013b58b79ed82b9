"""Java's methods under this machine's HotSpot, beside its own perf map and the program's source."""

import re
import shlex
from pathlib import Path

import pytest
from support import build_java, record, tool

import blockwatt

SOURCE = Path(__file__).with_name("Planted.java")
HOT, INTERPRETED = "int Planted.hot(int)", "int Planted.neverCompiled(int)"
#: They make the run short, and say what is compiled and inlined. None is needed for names.
FLAGS = """-XX:+UseSerialGC -Xmx16m -XX:-UsePerfData -XX:-UseContainerSupport -Xbatch
    -XX:Tier3InvocationThreshold=100 -XX:Tier4InvocationThreshold=1000
    -XX:Tier4MinInvocationThreshold=600 -XX:Tier4CompileThreshold=1500
    -XX:CompileCommand=quiet -XX:CompileCommand=compileonly,Planted*::*
    -XX:CompileCommand=dontinline,Planted*::* -XX:CompileCommand=inline,Planted::inlined
    -XX:CompileCommand=exclude,Planted::neverCompiled"""
OWN_MAP = "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    classes = str(build_java(SOURCE))
    argv = [tool("java"), *f"{FLAGS} {OWN_MAP}".split(), "-cp", classes, "Planted", classes]
    script = f"{shlex.join(argv)} & wait $! && cat /tmp/perf-$!.map"
    options = ["--cache=off", "--span", "Planted.hot", "--span", "int Planted.afterNull()"]
    made = record(tmp_path_factory.mktemp("java") / "run.duckdb", ["sh", "-c", script], *options)
    assert made.status == 0, made.stderr
    return made


@pytest.fixture(scope="module")
def run(made):
    with blockwatt.open(made.path) as opened:
        yield opened


def test_hot_methods_come_first_whether_compiled_or_interpreted(run):
    rows = run.report("function", top=0).rows
    assert [(row["name"], row["calls"]) for row in rows[:2]] == [(HOT, 10), (INTERPRETED, 10)]
    assert not {"<[anon]>", "Interpreter"} & {row["name"] for row in rows[:200]}


def test_compiled_code_has_the_names_and_starts_of_the_vms_own_map(made, run):
    listed = re.findall(r"(?m)^0x(\w+) 0x(\w+) (.+\))$", made.stdout.decode())
    blocks = run.sql("SELECT pc, symbol, symbol_offset FROM blocks WHERE image = '[anon]'")
    latest = {block["pc"] - (block["symbol_offset"] or 0): block["symbol"] for block in blocks}
    theirs = {int(start, 16): name for start, _, name in listed if "Planted." in name}
    ran = theirs.keys() & latest.keys()
    assert len(ran) > 15
    assert {start: latest[start] for start in ran} == {start: theirs[start] for start in ran}
    assert all(block["symbol"] for block in blocks)


def test_calls_are_exact_across_tiers_stubs_exceptions_and_deoptimisation(run):
    def short(name):
        return name.partition("(")[0].rpartition(" ")[2].removeprefix("Planted").lstrip(".$")

    rows = run.report("call", top=0).rows
    ours = (row for row in rows if re.search(r" Planted|Runtime.maxMemory", row["name"]))
    found = {
        (short(row["caller"]), short(row["name"])): row["calls"]
        for row in ours
        if "Planted" in row["caller"] and "<" not in row["name"]
    }
    # C2 inlines it, until the surprise.
    assert 0 < found.pop(("speculate", "inlined")) < 2900
    assert found == {
        **{("main", name): 3000 for name in ("measure", "attempt", "speculate", "lengthOf")},
        ("main", "java.lang.Runtime.maxMemory"): 3000,
        **{("measure", f"{shape}.area"): 1000 for shape in ("Square", "Disc", "Strip")},
        ("attempt", "pass"): 3000,
        ("pass", "fail"): 3000,
        ("attempt", "recover"): 750,
        ("inlined", "surprise"): 1,
        ("speculate", "afterwards"): 3000,
        ("lengthOf", "afterNull"): 3,
        ("main", "fibonacci"): 1,
        ("fibonacci", "fibonacci"): 2 * 1597 - 2,
        ("main", "hot"): 10,
        ("main", "neverCompiled"): 10,
        ("main", "Host.visit"): 4,
        **{("Host.visit", f"Guest{n}.run"): 300 + n for n in range(1, 5)},
    }


def test_a_virtual_call_has_the_methods_as_its_targets(run):
    rows = run.report("indirect", top=0).rows
    rows = [row for row in rows if row["function"] == "int Planted.measure(Planted$Shape)"]
    assert {row["name"] for row in rows} == {
        f"int Planted${shape}.area()" for shape in ("Square", "Disc", "Strip")
    }
    # The interpreter makes the first hundred or so.
    assert 2700 < sum(row["calls"] for row in rows) < 2900


def test_spans_take_methods(run):
    spans = {row["name"]: row for row in run.report("span").rows}
    assert spans["Planted.hot"]["count"] == 10
    assert spans["int Planted.afterNull()"]["count"] == 3
    hot = run.report("function", top=1).rows[0]
    assert spans["Planted.hot"]["instructions"] == hot["inclusive_instructions"]


def test_a_method_is_at_the_first_line_of_its_body(run):
    lines = SOURCE.read_text().splitlines()
    row = run.report("line", top=1).rows[0]
    first = lines.index("    static int hot(int rounds) {") + 2
    assert (row["function"], row["file"], row["line"]) == (HOT, "Planted.java", first)
