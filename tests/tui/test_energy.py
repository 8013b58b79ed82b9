"""Elapsed energy in the bar and the power plot."""

from support import known_run
from support.runs import write_run
from support.tui import viewing


async def test_idle_energy_is_in_the_bar_and_under_the_plot(tmp_path):
    waited = known_run.counts(0, 1, 2 * 10**9, [(10, 0, 1000)])
    events = [*known_run.CAST, known_run.blocks(*known_run.BLOCKS), waited]
    async with viewing(write_run(tmp_path / "run.duckdb", events), (100, 30)) as user:
        # Two seconds at cortex-a9's 60 mW.
        assert user.lines[2].startswith(" 120 mJ cores · 2.00 s")
        await user.press("4")
        await user.until(lambda: "■ idle" in user.text)
        assert "█" * 80 in user.row("52.5 mW")
        assert "█" not in user.row("70.0 mW")
