"""Misses by data and by instruction, of a guest that reads a known number of cold lines of each."""

import gzip
from collections import Counter
from functools import partial
from pathlib import Path

import pytest
from pytest import approx
from support import build, record
from support.compile import cached, run_tool
from support.isas import ISAS
from support.needs import tool
from support.tui import viewing

import blockwatt
from blockwatt.base.events import MISS_EVENTS

GUEST = Path(__file__).with_name("guests") / "owners.c"
LIBRARY = "static char in_shared[64 * 105]; char *in_library(void) { return in_shared; }"
#: By line, the comment that ends it.
COMMENTS = {
    number: text.rpartition("/* ")[2].removesuffix(" */")
    for number, text in enumerate(GUEST.read_text().splitlines(), 1)
}
#: Under any other rule, lines would outlast `empty_cache`.
LRU = "--set=l1d.replacement=lru"


def strip(whole, output):
    run_tool([tool("x86_64-linux-gnu-strip"), whole, "-o", output])


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    runs = {}

    def run_of(isa):
        if isa not in runs:
            flags, options = ("-O1", "-g", "-static"), [LRU]
            if isa == "x86_64":
                whole = build(LIBRARY, isa, ("-O1", "-shared", "-fPIC"), name="shared.c")
                library = cached("shared", [str(whole)], partial(strip, whole))
                options += ["-L", whole.parent]
                flags = "-O1", "-g", "-Wl,--no-as-needed", str(library)
            options += ["--heap"] * (isa == "i386")
            path = tmp_path_factory.mktemp("data") / "run.duckdb"
            done = record(path, [build(GUEST, isa, flags)], *options)
            assert done.status == 0, done.stderr
            runs[isa] = blockwatt.open(path)
        return runs[isa]

    yield run_of
    for run in runs.values():
        run.close()


def missed_at(run, comment, **options):
    """By kind, and by name or the comment on the heap's site."""
    found = Counter()
    for row in run.report("data-line", top=0, **options).rows:
        if COMMENTS.get(row["line"]) == comment and row["file"].endswith(GUEST.name):
            found[row["kind"], COMMENTS.get(row["site_line"], row["name"])] += row["l1d_misses"]
    return +found


@pytest.mark.parametrize("isa", ISAS)
def test_each_miss_belongs_to_what_lay_at_its_address_then(recorded, isa):
    run = recorded(isa)
    parent, thread, _, child = (row["tid"] for row in run.sql("FROM threads ORDER BY tid"))
    (program,) = run.sql("SELECT argv[1] AS path FROM run")
    assert missed_at(run, "scan", pid=parent) == {
        ("global", "table"): 101,
        ("global", "hidden"): 102,
        ("thread-local", "own"): 2 * 103,
        ("stack", f"stack of thread {thread}"): 104,
        **({("global", "in_shared"): 105} if isa == "x86_64" else {}),
        ("stack", f"stack of thread {parent}"): 106 + 5,
        ("heap", "early"): 107,
        ("heap", "late"): 108,
        ("heap", "wrapped"): 109,
        ("heap", "wrapped too"): 9,
        ("heap", "grown"): 110,
        ("file", program["path"]): 111,
        ("anonymous", "[anon]"): 112,
        ("global", "pool"): 113,
    }
    assert missed_at(run, "scan", pid=child) == {
        ("heap", "late"): 13,
        ("stack", f"stack of thread {child}"): 14,
        ("thread-local", "own"): 15,
        ("heap", "in child"): 16,
    }


@pytest.mark.parametrize("isa", ISAS)
def test_each_miss_belongs_to_the_instruction_that_made_it(recorded, isa):
    run = recorded(isa)
    arrays = {"plain": "second", "several": "first", "store": "copy", "last": "third"}
    for comment, array in (arrays | {"before the fault": "before_fault"}).items():
        found = missed_at(run, comment)
        assert found.pop(("global", array)) == 50, comment
        # What is left is the address of the array.
        assert found.keys() <= {("global", "[.text]"), ("global", "[.got]")}
    assert not missed_at(run, "the fault")
    if isa == "arm":
        assert missed_at(run, "skipped")["global", "table"] == 20


@pytest.mark.parametrize(
    ("by", "options"),
    [
        ("data", {}),
        ("data", {"device": "rk3588"}),
        ("data", {"settings": {"l2.size": "208K", "l2.ways": 13}}),
        ("data", {"only_image": "owners"}),
        ("data-line", {"pid": 103}),
    ],
)
def test_rows_add_up_to_the_misses_and_their_cost(recorded, by, options):
    run = recorded("aarch64")
    report = run.report(by, top=0, **options)
    for event in MISS_EVENTS:
        assert sum(row[event.name] or 0 for row in report.rows) == (report.totals[event.name] or 0)
    (part,) = (row for row in run.report("part", **options).rows if row["name"] == "misses")
    for name in ("cycles", "joules"):
        assert sum(row[name] for row in report.rows) == approx(part[name], rel=1e-6)
        assert report.totals[f"miss_{name}"] == approx(part[name], rel=1e-6)


def test_the_view_has_the_reports_figures(recorded):
    run = recorded("x86_64")
    sums = "sum(l1d_misses) AS l1d_misses, sum(l2_misses) AS l2_misses, sum(cycles) AS cycles"
    view = run.sql(f"SELECT kind, {sums} FROM data GROUP BY ALL")
    rows = run.report("data", top=0).rows
    assert {row["kind"] for row in view} == {row["kind"] for row in rows}
    for own in view:
        for name in ("l1d_misses", "l2_misses", "cycles"):
            assert own[name] == approx(sum(r[name] for r in rows if r["kind"] == own["kind"]))
    (shared,) = run.sql("FROM data WHERE name = 'in_shared' AND l1d_misses > 100")
    assert (Path(shared["image"]).name, shared["size_bytes"]) == ("shared", 64 * 105)


def test_a_finding_names_the_data_that_most_misses_are_in(recorded):
    limits = {"cache-misses.waiting": "1%", "cache-misses.cycles": 1, "cache-misses.share": "0.1%"}
    rows = recorded("aarch64").findings(thresholds=limits).rows
    said = {row["function"]: row["evidence"] for row in rows if row["rule"] == "cache-misses"}
    assert said["empty_cache"].endswith("most in other")
    assert "most in" not in said["scan"]


def test_a_model_without_misses_ranks_by_their_number(recorded):
    report = recorded("aarch64").report("data", model="category")
    first = report.rows[0]
    assert (first["name"], first["function"], first["cycles"]) == ("other", "empty_cache", 0)
    assert "does not price misses" in report.notes[0]


def test_sampled_misses_find_their_load_and_a_late_site_among_many(tmp_path):
    guest = build(GUEST.with_name("sites.c"), "aarch64", ("-O1", "-g", "-static"))
    done = record(tmp_path / "run.duckdb", [guest], "--trace-from=begin")
    with blockwatt.open(done.path) as run:
        report, sites = run.report("data-line"), run.report("data").rows
    assert report.totals["l2_misses_error"]
    text = guest.with_name("sites.c").read_text().splitlines()
    rows = [row for row in report.rows if row["function"] == "look_up"]
    found = {text[row["site_line"] - 1][-9:]: row for row in rows if row["site_line"]}
    assert found.keys() == {"/* old */", "/* new */"}
    for name, row in found.items():
        assert text[row["line"] - 1].endswith(name)
        # Each of 1,500,000 loads is at a random place in 32 MiB, and an L2 holds little of it.
        assert [row["l1d_misses"], row["l2_misses"]] == approx([1_500_000] * 2, rel=0.1)
    assert 200 < sum(row["kind"] == "heap" for row in sites) < 400
    assert "[other sites]" in {row["name"] for row in sites}


async def test_the_pane_leads_from_a_function_to_its_data_and_on_to_the_source(recorded):
    (scanning,) = (number for number, comment in COMMENTS.items() if comment == "scan")
    async with viewing(recorded("aarch64").path) as user:
        await user.open("Data")
        assert "other" in user.cursor
        assert "owners.c:" in user.row("empty_cache")
        await user.open("Functions")
        await user.press(*"/scan", "enter", "M")
        assert "of scan" in user.text
        assert "other" not in user.text
        await user.press(*"/heap", "enter")
        assert user.row(f"owners.c:{scanning} scan")
        await user.press("enter")
        assert "alloc(" in user.cursor


def test_an_older_run_says_that_it_does_not_know(tmp_path):
    packed = Path(__file__).parents[2] / "formats/4/run.duckdb.gz"
    (tmp_path / "run.duckdb").write_bytes(gzip.decompress(packed.read_bytes()))
    with blockwatt.open(tmp_path / "run.duckdb") as run:
        report = run.report("data")
        assert (report.rows, run.sql("FROM data")) == ([], [])
    assert "too old" in report.notes[0]
