"""Functions, the flame graph and source. The figures are those that `calling_run` is made of."""

import re

import pytest
from support.cli import record
from support.compile import build
from support.tui import calling_run, scripted_run, viewing

SOURCE = """\
__attribute__((noinline)) int churn(volatile int *p) {
    for (int i = 0; i < 5000; i++)
        *p += *p * 7 / (i | 1);
    return *p;
}
int main(void) { int x = 1; return churn(&x) & 0; }
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return calling_run(tmp_path / "run.duckdb")


def flame(user):
    """For each level, the name and width of each box."""
    levels = (re.findall("▏[^▏]*", line) for line in user.lines if "▏" in line)
    return [[(box[1:].strip(), len(box)) for box in level] for level in levels]


def walked_to(user):
    return user.row("of all"), user.lines[user.lines.index(f" {user.row('of all')}") - 1].split()[1]


async def test_functions_have_their_calls_and_both_shares(run):
    async with viewing(run) as user:
        await user.press("3")
        assert re.fullmatch(r"leaf 50 .* 60.0% 60.0%", user.cursor)
        assert re.fullmatch(r"work 5 .* 30.0% 70.0%", user.row("70.0%"))
        assert "Callers of leaf" in user.text
        await user.press("s")
        assert re.fullmatch(r"main .* 10.0% 100.0%", user.cursor)
        assert "Callers of main" in user.text


async def test_enter_walks_along_calls_and_escape_retraces_them(run):
    async with viewing(run) as user:
        await user.press("3", "enter")
        assert re.fullmatch(r"work alpha 30 .* 40.0%", user.cursor)
        await user.press("enter", "k")
        assert "Callers of work" in user.text
        assert re.fullmatch(r"main alpha 5 .* 70.0%", user.cursor)
        await user.press("j")
        assert re.fullmatch(r"leaf libleaf.so 30 .* 40.0%", user.cursor)
        await user.press("escape")
        assert "Callers of leaf" in user.text
        await user.press("escape")
        assert user.cursor.startswith("leaf 50")


async def test_a_run_without_calls_says_so(tmp_path):
    async with viewing(scripted_run(tmp_path / "run.duckdb")) as user:
        await user.press("3")
        assert user.cursor.startswith("spin")
        assert "recorded without calls" in user.text


async def test_flames_are_as_wide_as_they_cost_and_are_walked_and_zoomed(run):
    async with viewing(run) as user:
        await user.open("Flame graph")
        assert [level[0][0] for level in flame(user)] == ["all", "main", "work", "leaf"]
        # 70% of 80 columns.
        assert flame(user)[2][0] == ("work", 56)
        await user.press("j", "j", "l")
        about, name = walked_to(user)
        assert (name, "20.0% of all" in about, "20 calls" in about) == ("leaf", True, True)
        await user.press("k", "j")
        assert "20.0% of all" in walked_to(user)[0]
        await user.press("h", "enter", "m", "j")
        assert [level[0][0] for level in flame(user)] == ["work", "leaf"]
        assert re.match(r"\S+ k cycles, 40.0% of all", walked_to(user)[0])
        await user.press("escape", "/", *"LEA", "enter")
        assert "2 found" in user.text
        before = walked_to(user)
        await user.press("n")
        assert walked_to(user) != before


async def test_a_function_is_followed_into_the_flame_graph_and_back(run):
    async with viewing(run) as user:
        await user.press("3", "F")
        assert "40.0% of all" in walked_to(user)[0]
        await user.press("escape")
        assert user.cursor.startswith("leaf 50")


async def test_one_image_is_viewed_alone(run):
    async with viewing(run) as user:
        await user.open("Images")
        await user.press("enter")
        assert re.search("libleaf.so .* 600 k instr", user.lines[2])
        await user.press("2")
        assert "work" not in user.text
        await user.press("escape")
        assert "work" in user.text


async def test_the_run_is_exported_in_another_tools_format(run, tmp_path):
    async with viewing(run) as user:
        await user.press("3", "e", "f", "enter", "enter")
        assert "Wrote" in user.text
    (folded,) = set(tmp_path.iterdir()) - {run}
    weights = dict(line.rsplit(" ", 1) for line in folded.read_text().splitlines())
    deep, shallow = (int(w) for stack, w in sorted(weights.items())[::-1] if stack.endswith("leaf"))
    assert deep / shallow == pytest.approx(2, rel=1e-3)


async def test_source_stands_beside_its_instructions(tmp_path):
    guest = build(SOURCE, "aarch64", ("-O1", "-g", "-static"))
    async with viewing(record(tmp_path / "run.duckdb", [guest]).path) as user:
        await user.press("3", "/", *"churn", "enter", "a")
        assert re.fullmatch(r"3 .* .J dependency \*p \+= \*p \* 7 .*", user.cursor)
        assert re.search(r">.* dependency +sdiv", user.text)
        await user.press("n")
        assert "for (int i" in user.cursor
        assert not re.search(r">.* sdiv", user.text)
        await user.press("l", "G")
        assert user.cursor.endswith("ret")
        await user.open("Lines")
        await user.press("/", *"churn", "enter")
        assert user.cursor.startswith("guest.c:3 churn")
        await user.press("j", "enter")
        assert "for (int i" in user.cursor
