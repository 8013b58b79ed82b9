"""Each pane on a scripted run, whose figures are worked out by hand from the Cortex-A9's file:
integer 0.75 cycles at 1.272 W, multiply 3 at 1.056 W, conditional branch 1.55 at 1.123 W."""

import csv

import pytest
from support.runs import count_rows, write_run
from support.tui import opening, process, scripted_run, viewing

from blockwatt.engine import protocol as ev

HOSTILE = "[bold]x[/]\x1b]0;t\x07=1"
SPELLED = r"[bold]x[/]\x1b]0;t\x07=1"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return scripted_run(tmp_path / "run.duckdb")


async def test_first_pane_has_each_process_the_plot_and_the_costliest_block(run):
    async with viewing(run) as user:
        assert "exited 0  cortex-a9 1 GHz" in user.lines[0]
        # 10^6 x (0.75 + 0.75 + 1.55) cycles; 1.5 ms x 1.272 W + 1.55 ms x 1.123 W.
        assert user.row("alpha -x") == "2 alpha -x exited 3.00 M 3.05 M 3.05 ms 3.65 mJ 75.6%"
        assert user.row("3 beta").startswith("3 beta exit 7 601 k 1.06 M")
        assert user.row("spin+0x4").endswith("75.6%")
        assert "█░" in user.text
        # A column at the gap's edge is partly untraced, but too little to be hatched.
        assert user.row("tracing off") == "░ tracing off ■ 2 alpha ■ 3 beta ■ untraced"


async def test_enter_shows_the_threads_of_a_process_and_narrows_the_other_panes(run):
    async with viewing(run) as user:
        await user.press("j", "enter")
        assert user.row("beta-helper").startswith("4 beta-helper 150 k")
        await user.press("2")
        assert "square" in user.text
        assert "spin" not in user.text
        await user.press("escape")
        assert "spin" in user.text


async def test_brackets_step_through_the_processes_and_back_to_all(run):
    async with viewing(run) as user:
        seen = []
        for key in "]]][":
            await user.press(key)
            seen.append(user.lines[2].split()[:3])
        assert seen == [
            ["PID", "2", "alpha"],
            ["PID", "3", "beta"],
            ["7.50", "mJ", "cores"],
            ["PID", "3", "beta"],
        ]


async def test_one_traced_window_can_be_viewed_alone(run):
    async with viewing(run) as user:
        await user.press("w", "2")
        assert "window 2" in user.lines[2]
        assert "601 k instr" in user.lines[2]
        assert "░" not in user.text
        await user.press("]", "2")
        assert "Nothing was traced in this part of the run" in user.text


async def test_a_block_shows_its_cost_and_then_its_instructions(run):
    async with viewing(run) as user:
        await user.press("2", "j")
        assert user.cursor == "3 1 0x2000 square 5.3 5.86 nJ 200 k 1.06 M 1.17 mJ"
        await user.press("enter")
        assert user.row("muls") == "0x2002 muls r0, r1, r0 multiply issue 3 3.17 nJ 634 µJ"
        await user.press("escape")
        assert "square" in user.cursor


async def test_blocks_sort_and_filter(run):
    async with viewing(run) as user:
        await user.press("2", "s", "s", "s")
        assert "▼Cyc/run" in user.text
        assert "square" in user.lines[5]
        await user.press("/", *"odd", "enter")
        assert "odd" in user.cursor
        assert "square" not in user.text
        await user.press("/", *"qqq", "enter")
        assert 'Nothing matches "qqq"' in user.text
        await user.press("escape")
        assert "spin" in user.text


async def test_backing_out_of_a_filter_restores_the_rows(run):
    async with viewing(run) as user:
        await user.press("7", "/", *"wrx", "backspace")
        assert "beta" not in user.text
        assert user.row("write") == "2 alpha write - - 4.50 kB 0 J 0.0% 12"
        await user.press("escape")
        assert user.row("beta") == "3 beta read 2 123 B - 0 J 0.0% 30"


async def test_the_cursor_reaches_blocks_beyond_the_first_batch(tmp_path):
    blocks = [ev.Block(n, 0, 4 * n, 4 * n, "a32", 1, b"\1\0\x80\xe2", 0) for n in range(3, 450)]
    counts = ev.Counts(0, 1, 10**6, 0, count_rows(*((2, n, 1000 - n) for n in range(3, 450))))
    run = write_run(tmp_path / "run.duckdb", [*opening(), ev.Blocks(blocks), counts])
    async with viewing(run) as user:
        await user.press("2", "G")
        assert user.cursor.startswith("2 449 0x704")


async def test_small_screens_show_the_plots_in_turn_and_large_ones_together(run):
    titles = ["─ Power", "─ Cycles and energy per", "─ Costliest blocks", "─ Instruction mix"]
    async with viewing(run) as user:
        await user.press("4")
        for title in titles:
            assert [shown for shown in titles if shown in user.text] == [title]
            await user.press("right")
        await user.press("v", "g", "p", "enter")
        await user.pilot.resize_terminal(200, 50)
        await user.settle()
        assert all(title in user.text for title in titles)
        await user.press("z")
        assert [shown for shown in titles if shown in user.text] == titles[:1]


async def test_an_untraced_run_says_why_it_is_empty(tmp_path):
    events = [*opening(), ev.Counts(0, None, 5000, 0, b""), ev.Status("running", False, 5000, 0)]
    async with viewing(write_run(tmp_path / "run.duckdb", events)) as user:
        assert "tracing off" in user.lines[0]
        for pane in "1245":
            await user.press(pane)
            assert "Nothing was counted: tracing was off" in user.text


async def test_a_crash_is_named_in_every_pane_and_notes_are_listed(tmp_path):
    crash = process(3, "beta", state="killed", signal="SIGSEGV", place=ev.Place(0x2002, 0, 0x2002))
    run = scripted_run(tmp_path / "run.duckdb", crash, ev.Note("syscall", "kexec is unsupported"))
    async with viewing(run) as user:
        for pane in "123456789":
            await user.press(pane)
            assert user.lines[3] == " PID 3 (beta) crashed: SIGSEGV at 0x2002 in square+0x2"
        assert "kexec is unsupported" in user.text


async def test_text_from_the_guest_stays_text(tmp_path):
    output = ev.Output(1, b"\x1b[2J\x1b[31m[red]a\x1b[0m\x00\xff\n10%\r99%\n")
    run = scripted_run(
        tmp_path / "run.duckdb", process(2, HOSTILE.replace("/", "")), output, names=[HOSTILE]
    )
    async with viewing(run, (200, 50)) as user:
        screens = {}
        for pane in "123456789":
            await user.press(pane)
            screens[pane] = user.text
            assert all(line.isprintable() for line in user.lines)
    assert SPELLED.replace("/", "") in screens["1"]
    assert SPELLED in screens["2"]
    assert " [red]a\\x00\\xff\n 99%\n" in screens["8"]


async def test_output_follows_its_end_and_scrolls_to_its_start(tmp_path):
    lines = b"".join(b"line %d\n" % number for number in range(500))
    async with viewing(scripted_run(tmp_path / "run.duckdb", ev.Output(1, lines))) as user:
        await user.press("8")
        assert "line 499" in user.text
        await user.press("g")
        assert user.lines[4] == " line 0"


async def test_a_number_steps_through_its_tab_and_returns_to_the_last_pane(run):
    async with viewing(run) as user:
        await user.press("3", "3")
        assert "─ Flame graph" in user.text
        await user.press("1", "3")
        assert "─ Flame graph" in user.text
        await user.press("?", "escape", "shift+tab", "shift+tab")
        assert "─ Blocks" in user.text


async def test_tab_completes_the_name_of_a_file(run, tmp_path):
    for name in ("folder/a[1].toml", "folder/a[2].toml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    async with viewing(run) as user:
        await user.press("5", "o", "d", "f", "tab", "tab")
        assert user.lines[-2].strip() == "folder/a["
        assert "a[1].toml  a[2].toml" in user.lines[-3]
        await user.press("2", "tab")
        assert user.lines[-2].strip() == "folder/a[2].toml"


async def test_columns_that_do_not_fit_are_scrolled_to_and_never_cut(run):
    figures = ", ".join(f"{n} * 1111111111111::BIGINT as c{n}" for n in range(1, 8))
    async with viewing(run) as user:
        await user.press(":", *f"select {figures}", "enter")
        assert user.cursor.endswith(" 5555555555555")
        await user.press(*"lllll")
        assert user.cursor.startswith("3333333333333 ")
        assert user.cursor.endswith(" 7777777777777")


async def test_sql_shows_rows_and_keeps_a_wrong_query_for_mending(run):
    async with viewing(run) as user:
        await user.press(":")
        await user.answer("select sum(pid) * 100 as n from processe")
        assert "processe does not exist" in user.text
        await user.answer("s")
        assert user.cursor == "500"


async def test_sql_columns_may_have_any_name(run):
    async with viewing(run) as user:
        await user.press(":")
        await user.answer(f"select 'x' as pid, 2 as share, 3 as {'long' * 30}")
        assert user.cursor == "x 2 3"
        assert user.row("pid share").startswith("pid share long")


async def test_an_endless_query_can_be_cancelled(run):
    async with viewing(run) as user:
        await user.press(":", *"select sum(hash(range)) from range(1000000000000000)")
        await user.pilot.press("enter")
        await user.sees("Esc cancel the query")
        await user.press("escape")
        assert "The query was cancelled" in user.text


async def test_copy_takes_the_exact_figures(run):
    async with viewing(run) as user:
        await user.press("7", "y")
        assert user.app.clipboard == "3\tbeta\tread\t2\t123\t0\t0.0\t0.0\t0.0\t0.0\t30"


async def test_export_asks_before_it_replaces_a_file(run, tmp_path):
    target = tmp_path / "run-blocks.csv"
    target.write_text("mine")
    async with viewing(run) as user:
        await user.press("2", "/", *"spin", "enter", "e", "enter", "enter")
        assert "run-blocks.csv exists" in user.text
        await user.press("enter")
        assert target.read_text() == "mine"
        await user.press("enter", "y")
    (row,) = csv.DictReader(target.read_text().splitlines())
    assert (row["name"], row["count"]) == ("spin+0x4", "1000000")
    assert float(row["cycles"]) == pytest.approx(3.05e6)


async def test_quitting_a_saved_run_asks_nothing(run):
    async with viewing(run) as user:
        await user.press("t")
        assert "The run has ended" in user.text
        await user.press("ctrl+c")
        await user.until(lambda: not user.app.is_running)
        assert user.app.return_code == 0
