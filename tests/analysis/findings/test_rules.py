"""Each rule on its sample, with the fault and with it fixed, on every ISA."""

import pytest
from support import ISAS, REPOSITORY, build, record

import blockwatt
from blockwatt.analysis.compare.comparison import Side, compare
from blockwatt.analysis.findings.rules import RULES
from blockwatt.analysis.run.snapshots import Scope
from blockwatt.analysis.session.viewer import Viewer

SAMPLES = REPOSITORY / "sample_runs/findings"
#: The function that has each fault.
FAULTY = {
    "hot-allocation": "allocate_each",
    "large-allocation": "table_each",
    "polymorphic-call": "visit_mixed",
    "tiny-function": "get_weight",
    "slow-float": "smooth_real",
    "hot-division": "wrap_by_remainder",
    "start-up": "fill_table",
    "cache-misses": "sum_by_columns",
    "mispredicted-branch": "filter_by_branch",
    "library-call": "rotate_measuring",
    "small-io": "write_each",
    "leak": "serve_and_forget",
}
#: Doubles are slow on no other bundled core of these, and MIPS has no bundled one at all.
SLOW_CORES = {
    "arm": {"device": "cortex-a8"},
    "mipsel": {"settings": {"timings.float multiply.interval": 16}},
}
WAYS = [(rule, fixed) for rule in FAULTY for fixed in (False, True)]


@pytest.fixture(scope="module", params=ISAS)
def samples(request, tmp_path_factory):
    """One run of all the samples, each a process: its ISA, the run, PIDs and outputs by way."""
    isa, folder = request.param, tmp_path_factory.mktemp("samples")
    programs = {
        rule: build(SAMPLES / f"{rule}.c", isa, ["-O2", "-g", "-static"]) for rule in FAULTY
    }
    launcher = build(REPOSITORY / "tests/analysis/findings/guests/each.c", isa)
    words = [word for rule, fixed in WAYS for word in (programs[rule], "fixed" if fixed else "")]
    made = record(folder / "run.duckdb", [launcher, *words], "--heap", "--cache", "exact")
    assert made.status == 0, made.stderr
    with blockwatt.open(made.path) as run:
        pids = [row["pid"] for row in run.sql("FROM processes ORDER BY pid")][1:]
        outputs = dict(zip(WAYS, made.stdout.split(), strict=True))
        yield isa, run, dict(zip(WAYS, pids, strict=True)), outputs


def test_every_rule_has_a_sample():
    assert set(RULES) == {*FAULTY, "lock-contention"} == {path.stem for path in SAMPLES.glob("*.c")}


@pytest.mark.parametrize("rule", FAULTY)
def test_a_rule_names_the_fault_and_is_silent_once_it_is_fixed(samples, rule):
    isa, run, pids, outputs = samples
    pricing = SLOW_CORES.get(isa, {}) if rule == "slow-float" else {}
    before, after = (run.findings(pid=pids[rule, fixed], **pricing) for fixed in (False, True))
    found = [row for row in before.rows if row["rule"] == rule]

    assert outputs[rule, False] == outputs[rule, True]
    assert [row["function"] for row in found] == [FAULTY[rule]]
    assert [row for row in after.rows if row["rule"] == rule] == []
    source = SAMPLES / f"{rule}.c"
    marked = [n for n, text in enumerate(source.read_text().splitlines(), 1) if "/* fault" in text]
    assert found[0]["file"].endswith(("sample.h", source.name))
    assert found[0]["line"] in marked or rule == "start-up"
    assert 0 < found[0]["share"] <= 1


@pytest.mark.parametrize("rule", sorted(FAULTY.keys() - {"leak"}))
def test_compare_shows_the_saving(samples, rule):
    _, run, pids, _ = samples
    with Viewer(run.path) as viewer:
        sides = [Side(viewer, Scope(pid=pids[rule, fixed])) for fixed in (False, True)]
        total = compare(sides, metric="cycles").total
    assert total.ratio("cycles") < 0.9


def test_a_contended_lock_is_named_where_it_is_taken(tmp_path):
    source = SAMPLES / "lock-contention.c"
    program, found, seconds = build(source, "aarch64", ["-O2", "-g", "-static"]), [], []
    for words in ([], ["fixed"]):
        made = record(tmp_path / f"{len(words)}.duckdb", [program, *words], "--cpus", "4")
        with blockwatt.open(made.path) as run:
            found.append([row for row in run.findings().rows if row["rule"] == "lock-contention"])
            seconds.append(run.report().totals["elapsed_seconds"])
    (row,), after = found
    assert (row["function"], after) == ("add_each", [])
    assert "/* fault */" in source.read_text().splitlines()[row["line"] - 1]
    assert "total_lock" in row["evidence"]
    # What is at stake is the four threads' time, and at least what the fix saves.
    assert 0.8 * (seconds[0] - seconds[1]) < row["seconds"] / 4 < seconds[0]


def test_targets_have_exact_counts(samples):
    _, run, pids, _ = samples
    state, kinds = 1, []
    for _ in range(4000):
        state = (state * 1664525 + 1013904223) % 2**32
        kinds.append(("square", "triangle", "disc", "strip")[state >> 30])

    rows = run.report("indirect", pid=pids["polymorphic-call", False]).rows
    ours = [row for row in rows if row["function"] == "visit_mixed" and row["name"] in kinds]

    assert {row["name"]: row["calls"] for row in ours} == {k: 40 * kinds.count(k) for k in kinds}
    assert {(row["shape"], row["targets"], row["site_calls"]) for row in ours} == {
        ("many", 4, 160_000)
    }
    fixed = run.report("indirect", pid=pids["polymorphic-call", True]).rows
    assert not [row for row in fixed if row["name"] in kinds]
