"""`--span` takes the names that reports show, and shorter ones."""

import lzma
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support import TOOLS, build, record, tool
from support.alone import emulate
from support.compile import build_rust

import blockwatt
from blockwatt.engine import protocol
from blockwatt.engine.live.request import span_rule
from blockwatt.engine.symbols.wanted.naming import Fit, fit

GUESTS = Path(__file__).parent / "guests"


def cpp():
    return build(GUESTS / "names.cc", "arm", ["-O2", "-g", "-static"])


def spans(program, names, **options):
    """How many each name gives, and the notes."""
    run = emulate([program], spans=tuple(map(span_rule, names)), **options)
    assert run.status == 0, run.explain()
    counts = Counter(span.name for span in run.of(protocol.Span) if span.last_epoch is None)
    return {name: counts[name] for name in names}, run.notes


def test_every_name_in_the_report_has_a_span_for_each_call(tmp_path):
    program = build(GUESTS / "names.cc", "x86_64", ["-O2"])
    with blockwatt.open(record(tmp_path / "run.duckdb", [program], "--cache=off").path) as run:
        rows = run.report("function").rows
    others = {row["name"] for row in rows if row["image"] != str(program)}
    calls = {row["name"]: row["calls"] for row in rows if row["name"] not in others}
    # A resolver's name stands for what it chooses, and nothing calls the rest.
    calls |= {"indirect": 2, "split.cold": 1}
    calls = {name: count for name, count in calls.items() if count}
    assert {"a=b", "outlined..1", "cloned.constprop.0", "text[abi:cxx11]()"} < calls.keys()
    found, notes = spans(program, calls)
    assert found == calls
    assert not notes


SHORT = {
    "hidden": 1,
    "app::local": 1,
    "local": 1,
    # The C library has one of just that name.
    "puts": 1,
    "app::puts": 1,
    "Parser::Parser": 1,
    "app::Parser::~Parser": 1,
    "Parser::run": 3,
    "app::Parser::run()": 1,
    "app::Parser::run(int,...)": 1,
    "Parser::operator =": 1,
    "app::Parser::operator<": 1,
    "app::Parser::operator()": 1,
    "Parser::operator bool": 1,
    "operator==": 1,
    "app::scaled": 2,
    "scaled<int, 1>": 1,
    "text": 1,
    "cloned": 1,
    "split": 2,
    "_ZN3app4putsEv": 1,
}


def test_shorter_names_mean_every_function_that_they_fit():
    expected = {**SHORT, "indirect": 2}
    assert spans(cpp(), expected) == (expected, [])


def test_a_name_without_calls_has_a_note_that_says_why():
    _, notes = spans(
        cpp(), ["only_inlined", "public_but_inlined", "[kernel] write", "Other::run", "v"]
    )
    assert [note.split(",")[0] for note in notes] == [
        "no image that ran has a function called Other::run",
        "[kernel] write stands for work that is no function",
        "only_inlined ran only inlined",
        "public_but_inlined ran only inlined",
        "no image that ran has a function called v",
    ]
    assert "as into main" in notes[2]


@pytest.mark.parametrize("place", ["folder", "inside"])
def test_names_come_from_wherever_a_report_takes_them(place, tmp_path):
    objcopy = tool(TOOLS["arm"].gcc.removesuffix("gcc") + "objcopy")
    debug, stripped = tmp_path / "symbols.dbg", tmp_path / "guest"
    subprocess.run([objcopy, "--only-keep-debug", "-g", cpp(), debug], check=True)
    flags = []
    if place == "inside":
        debug.write_bytes(lzma.compress(debug.read_bytes(), preset=0))
        flags = [f"--add-section=.gnu_debugdata={debug}"]
    subprocess.run([objcopy, "-S", *flags, cpp(), stripped], check=True)
    folders = (str(tmp_path),) if place == "folder" else ()
    assert spans(stripped, SHORT, symbol_folders=folders) == (SHORT, [])


def test_rusts_names():
    program = build_rust(GUESTS / "names.rs", "-O", "-Csymbol-mangling-version=v0")
    expected = {
        "<names::S>::step": 1,
        "names::S::step": 1,
        "step": 1,
        "<names::S as core::iter::traits::iterator::Iterator>::next": 1,
        "<S as Iterator>::next": 1,
        "names::generic": 2,
        "generic<u8>": 1,
        "names::generic::<dyn core::iter::traits::iterator::Iterator<Item = u64>>": 1,
        "names::main::{closure#0}": 1,
    }
    assert spans(program, expected) == (expected, [])


@pytest.mark.parametrize(
    ("wanted", "shown", "expected"),
    [
        ("a::S::fmt", "<a::S as core::fmt::Debug>::fmt", Fit.FULL),
        ("<S as Display>::fmt", "<a::S as core::fmt::Debug>::fmt", Fit.NONE),
        ("a::V::push", "a::V<T,A>::push", Fit.FULL),
        ("a::main", "a::main::{{closure}}", Fit.NONE),
        ("main.T.Step", "main.(*T).Step", Fit.FULL),
        ("(*T).Step", "main.(*T).Step", Fit.LOOSE),
        ("http.Get", "net/http.Get", Fit.LOOSE),
        ("main.Map", "main.Map[go.shape.int]", Fit.FULL),
        ("runtime.gogo", "runtime.gogo.abi0", Fit.FULL),
        ("main.f", "main.f.func1", Fit.NONE),
        ("f", "f(int) (.isra.0)", Fit.FULL),
        ("f", "f.part.0", Fit.LOOSE),
        ("f", "f.constprop.0.cold", Fit.NONE),
        ("f.isra.0", "f.isra.1", Fit.NONE),
        ("f(char)", "f(int)", Fit.NONE),
        ("f(B const&)", "f(a::B const&)", Fit.FULL),
        ("(anonymous namespace)::f()", "f()", Fit.NONE),
        ("a::operator<", "a::operator<<(int)", Fit.NONE),
        ("operator new", "operator new[](unsigned long)", Fit.NONE),
        ("puts@plt", "puts", Fit.FULL),
    ],
)
def test_what_fits(wanted, shown, expected):
    assert fit(wanted, shown) is expected


@pytest.mark.parametrize("name", ["type..eq.main.T", "main.glob..func1", "f<(a)==(b)>(int, ...)"])
def test_a_name_with_dividing_signs_can_be_either_end_of_a_span(name):
    assert span_rule(f"n={name}..{name}")[:3] == ("n", name, name)


MEASURES = r"""
#include <string.h>
int main(void) {
    static char text[100001];
    char *volatile hidden = memset(text, 'x', 100000);
    return strlen(hidden) + strlen(hidden) + strlen(hidden) != 300000;
}
"""


def test_what_an_ifunc_chooses_in_a_stripped_library_has_its_name(tmp_path):
    program = build(MEASURES, "aarch64", ["-O2"])
    recorded = record(tmp_path / "run.duckdb", [program], "--cache=off")
    query = "FROM functions WHERE image LIKE '%/libc.so.6' ORDER BY instructions DESC LIMIT 2"
    assert [(row["name"], row["calls"]) for row in recorded.sql(query)] == [
        ("strlen", 3),
        ("memset", 1),
    ]
