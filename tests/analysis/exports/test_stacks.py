"""pprof, folded stacks, speedscope and Graphviz."""

import json
import re
from collections import Counter

import jsonschema
import pytest
from pytest import approx
from support import awkward_run as run
from support.consumers import graphviz, pprof, pprof_top, speedscope_schema

from blockwatt.analysis.reports.lines import LINES
from blockwatt.analysis.session.viewer import Viewer
from blockwatt.base.text import printable

SAMPLES = {"instructions": ("instructions", 1), "cycles": ("cycles", 1), "time": ("seconds", 1e9)}
SAMPLES["energy"] = ("joules", 1e12)

#: The awkward run's stacks, by block.
STACKS = [
    ("main",),
    ("main", "walk"),
    ("main", "init@plt"),
    ("main", "init in libz.so.1"),
    ("init in odd",),
    ("init in odd", "<libz.so.1>"),
    *(("main", name) for name in run.AWKWARD),
]
INSTRUCTIONS = dict(zip(STACKS, run.INSTRUCTIONS, strict=True))


@pytest.mark.parametrize("sample", SAMPLES)
def test_pprof_matches_the_report(export, real, reported, sample):
    metric, scale = SAMPLES[sample]
    rows = pprof_top(export(real, "pprof"), sample)
    assert sum(flat for flat, _ in rows.values()) == approx(reported.totals[metric] * scale, abs=1)
    for row in reported.rows:
        if row["name"] in ("main", "fib", "scatter", "rand"):
            flat, cumulative = rows[row["name"]]
            assert flat == approx(row[metric] * scale, abs=1)
            assert cumulative == approx(row[f"inclusive_{metric}"] * scale, rel=1e-3, abs=2)


def test_pprof_has_lines(export, real, line_of):
    rows = pprof_top(export(real, "pprof"), "instructions", "-lines")
    with Viewer(real) as viewer:
        lines = viewer.answer(LINES).rows
    ours = {f"scatter {row.file}:{row.line}": row for row in lines if row.function == "scatter"}
    assert {name.rpartition("/")[2] for name in ours} > {"mix.h:3", f"work.c:{line_of('>> 16')}"}
    for name, row in ours.items():
        assert rows[name][0] == row.cost.instructions


def test_a_run_without_calls_has_stacks_of_one_frame(export, plain):
    rows = pprof_top(export(plain, "pprof"), "instructions")
    wanted = {"inner": 12900, "outer": 8577, "<libbare.so>": 200}
    assert rows == {name: (count, count) for name, count in wanted.items()}
    stacks = read_folded(export(plain, "folded", "--metric", "instructions"))
    assert stacks == {(name,): count for name, count in wanted.items()}


def test_pprof_keeps_every_name(export, awkward):
    path = export(awkward, "pprof", "--metric", "joules")
    flat = {name: flat for name, (flat, _) in pprof_top(path, "instructions").items()}
    assert flat == {printable(stack[-1]): count for stack, count in INSTRUCTIONS.items()}
    heading = pprof(path, "-top")
    assert "Type: energy" in heading
    assert "cortex-a9 at 1 GHz, flat model" in heading
    assert "\x1b" not in heading


def read_folded(path):
    """As flamegraph.pl does, which takes a second number at the end for a second weight."""
    stacks = {}
    for line in path.read_bytes().decode().splitlines():
        stack, weight = re.fullmatch(r"(.*)\s+(\d+)", line).groups()
        assert line.isprintable()
        assert not re.search(r"^#|\s[\d.]+$", stack)
        frames = tuple(stack.split(";"))
        assert frames not in stacks
        stacks[frames] = int(weight)
    return stacks


def test_folded_stacks_keep_every_name(export, awkward):
    def unescaped(frame):
        return re.sub(r"\\x(3b|2[03])", lambda found: chr(int(found[1], 16)), frame)

    stacks = read_folded(export(awkward, "folded", "--metric", "instructions"))
    assert {tuple(map(unescaped, stack)): n for stack, n in stacks.items()} == {
        tuple(map(printable, stack)): n for stack, n in INSTRUCTIONS.items()
    }


def test_folded_stacks_match_the_report(export, real, reported):
    stacks = read_folded(export(real, "folded"))
    assert sum(stacks.values()) == approx(reported.totals["cycles"], abs=1)
    assert {stack[-2] for stack in stacks if stack[-1] in ("scatter", "fib")} == {"main"}


def test_pruned_stacks_lose_no_cost(export, awkward):
    options = ("--metric", "instructions", "--top")
    others = sum(INSTRUCTIONS.values()) - INSTRUCTIONS["main",]
    second = INSTRUCTIONS["init in odd",] + INSTRUCTIONS["init in odd", "<libz.so.1>"]
    assert read_folded(export(awkward, "folded", *options, 1)) == {
        ("main",): INSTRUCTIONS["main",],
        ("main", "[more]"): others - second,
        ("[more]",): second,
    }
    stacks = read_speedscope(export(awkward, "speedscope", *options, 4))["instructions"]
    kept = {stack: INSTRUCTIONS[stack] for stack in (*STACKS[:2], *STACKS[4:6])}
    assert stacks == kept | {("main", "[more]"): sum(INSTRUCTIONS.values()) - sum(kept.values())}


def read_speedscope(path):
    """Each profile's weights by stack."""
    document = json.loads(path.read_bytes())
    jsonschema.validate(document, speedscope_schema())
    names = [frame["name"] for frame in document["shared"]["frames"]]
    profiles = {}
    for profile in document["profiles"]:
        assert profile["endValue"] - profile["startValue"] == sum(profile["weights"])
        stacks = (tuple(names[frame] for frame in sample) for sample in profile["samples"])
        profiles[profile["name"].split()[0]] = dict(zip(stacks, profile["weights"], strict=True))
    return profiles


def test_speedscope_is_valid_and_keeps_every_name(export, awkward):
    profiles = read_speedscope(export(awkward, "speedscope"))
    for name, (metric, scale) in SAMPLES.items():
        wanted = {stack: n * run.EACH[metric] * scale for stack, n in INSTRUCTIONS.items()}
        assert profiles[name] == approx(wanted, abs=1)


def test_speedscope_matches_the_report(export, real, reported):
    profiles = read_speedscope(export(real, "speedscope"))
    for name, (metric, scale) in SAMPLES.items():
        assert sum(profiles[name].values()) == approx(reported.totals[metric] * scale, abs=1)


def test_the_schema_refuses_a_wrong_file(export, awkward):
    document = json.loads(export(awkward, "speedscope").read_bytes())
    document["profiles"][0]["unit"] = "joules"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, speedscope_schema())


def test_graphviz_draws_every_name_as_it_is(export, awkward):
    graph = graphviz(export(awkward, "dot", "--metric", "instructions").read_text())
    nodes = graph["objects"]
    assert Counter((node["lines"][0], int(node["self"])) for node in nodes) == Counter(
        (printable(name or "<libz.so.1>"), size * count) for _, name, size, count in run.BLOCKS
    )
    assert printable(run.ARGV[2]) in graph["lines"][0]
    names = [node["lines"][0] for node in nodes]
    calls = {(names[e["tail"]], names[e["head"]]): int(e["calls"]) for e in graph["edges"]}
    assert [calls["main", "walk"], calls["walk", "walk"], calls["main", "init"]] == [20, 480, 4]


def test_a_pruned_graph_still_adds_up(export, real, reported):
    nodes = graphviz(export(real, "dot", "--top", 8).read_text())["objects"]
    assert len(nodes) == 9
    assert sum(float(node["self"]) for node in nodes) == approx(reported.totals["cycles"])
    assert next(node for node in nodes if node["lines"][0] == "scatter")["calls"] == "6"
