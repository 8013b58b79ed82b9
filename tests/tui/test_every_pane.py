"""What holds for each pane in the registry, whichever are added to it."""

import pytest
from support.runs import write_run
from support.tui import calling_run, opening, viewing

from blockwatt.analysis.reports.report import kind_of
from blockwatt.analysis.table.model import COUNT, Field
from blockwatt.engine import protocol as ev
from blockwatt.tui.shell import registry
from blockwatt.tui.widgets.looks import Looks

HOSTILE = "[bold]x[/]\x1b]0;t\x07表"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return calling_run(tmp_path_factory.mktemp("every") / "run.duckdb", model="pipeline")


async def each_pane(user):
    for entry in registry.in_order():
        yield entry
        await user.press("tab")
    for name, keys in (("Source", "2a"), ("Help", "?")):
        await user.press(*keys)
        yield registry.entry(name)


@pytest.mark.parametrize("size", [(80, 24), (250, 70)])
async def test_each_is_whole(run, size):
    async with viewing(run, size) as user:
        screens = set()
        async for entry in each_pane(user):
            assert "Loading" not in user.text, entry
            assert user.lines[1].endswith("9 Notes")
            assert user.lines[-1].endswith("q quit")
            assert "? help" in user.text
            if len(registry.in_tab(entry.tab)) > 1:
                assert entry.name in user.row("Tab ")
            screens.add(repr(user.app.screen._compositor.render_strips()))
        assert len(screens) == len(registry.in_order()) + 2


async def test_each_keeps_names_as_text_in_ascii_and_without_colour(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    run = calling_run(tmp_path / "run.duckdb", names=[f"{n}{HOSTILE}" for n in "abc"])
    async with viewing(run, (140, 32), looks=Looks(ascii=True)) as user:
        named = []
        async for entry in each_pane(user):
            assert all(line.isascii() and line.isprintable() for line in user.lines), entry
            assert user.colours <= {None}, entry
            named += [entry.name] * (r"c[bold]x[/]\x1b]0;t\x07??" in user.text)
        assert {"Blocks", "Functions", "Flame graph", "Critical path", "Source"} <= set(named)


async def test_each_survives_its_keys_on_an_empty_run_and_a_tiny_screen(tmp_path):
    events = [*opening(), ev.Counts(0, None, 5000, 0, b"")]
    async with viewing(write_run(tmp_path / "run.duckdb", events), (12, 4)) as user:
        for entry in registry.in_order():
            await user.open(entry.name)
            await user.press(*"jGsSmnFy", "escape", "enter", "escape", "a", "escape", "escape")
        await user.pilot.resize_terminal(80, 24)
        await user.press("1")
        assert user.row("alpha -x") == "2 alpha -x exited 0 0 0 s 0 J 0.0%"


@pytest.mark.parametrize(
    ("pane", "kinds"),
    [
        ("Processes", "process"),
        ("Blocks", "block"),
        ("Functions", "function"),
        ("Lines", "line"),
        ("Images", "image"),
        ("Layers", "layer"),
        ("Breakdown", "part"),
        ("Frequency", "frequency"),
        ("Categories", "category instruction"),
    ],
)
async def test_a_new_field_of_a_report_shows_in_its_pane(run, pane, kinds, monkeypatch):
    for by in kinds.split():
        kind, field = kind_of(by), Field(f"new_{by}", COUNT, of=lambda _: 4242)
        monkeypatch.setitem(vars(kind), "fields", (*kind.fields, field))
    async with viewing(run, (120, 40)) as user:
        await user.open(pane)
        assert all(f"New {by}" in user.text for by in kinds.split())
        assert "4242" in user.text
