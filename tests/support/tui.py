"""Drives the TUI as a user does, and a small scripted run to drive it on."""

import asyncio
import re
import time
from contextlib import asynccontextmanager

from textual import events

from blockwatt.analysis.session.session import Session
from blockwatt.costs.devices.catalog import load_device
from blockwatt.costs.devices.geometry import distinct_units
from blockwatt.engine import protocol as ev
from blockwatt.tui.shell import registry
from blockwatt.tui.shell.app import BlockwattApp
from support.runs import calls, contexts, count_rows, simulated, write_run

PATIENCE_S = 60


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def lines(self):
        return [strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def cursor(self):
        """The highlighted row, which lies below the header."""
        screen, menu = self.app.screen, self.app._menu
        strips = menu._strips if menu.choices else screen._compositor.render_strips()[3:]
        rows = (
            "".join(part.text for part in strip if part.style and part.style.reverse)
            for strip in strips
            if not strip.text.startswith(" Tab ")
        )
        return " ".join(max(rows, key=len).split())

    @property
    def colours(self):
        """Of all text and backgrounds: numbers, and None for the terminal's default."""
        styles = (
            part.style for strip in self.app.screen._compositor.render_strips() for part in strip
        )
        inks = (ink for style in styles if style for ink in (style.color, style.bgcolor) if ink)
        return {
            None if ink.is_default else ink.name if ink.number is None else ink.number
            for ink in inks
        }

    def row(self, text):
        """The first line that contains `text`, with single spaces."""
        lines = [" ".join(line.split()) for line in self.lines]
        found = [line for line in lines if text in line]
        assert found, f"no {text!r} in\n{self.text}"
        return found[0]

    async def press(self, *keys):
        """All at once, as keys arrive over a slow link; returns when they have been acted on."""
        for key in keys:
            character = " " if key == "space" else key if len(key) == 1 else None
            self.app.post_message(events.Key("space" if key == " " else key, character))
        await self.settle()

    async def open(self, pane):
        """By its name, from the list of panes."""
        names = [entry.name for entry in registry.in_order()]
        await self.press("v", "g", *"j" * names.index(pane), "enter")

    async def answer(self, text):
        await self.press(*text, "enter")

    async def settle(self):
        seen = None
        while self.app.is_running and (seen != self.text or not self.app.settled):
            seen = self.text
            await self.until(lambda: self.app.settled or not self.app.is_running)
            if self.app.is_running:
                await self.pilot.pause(0)
                seen = None if self.app.screen._layout_required else seen

    async def until(self, reached):
        deadline = time.monotonic() + PATIENCE_S
        while not reached():
            assert time.monotonic() < deadline, f"never came about:\n{self.text}"
            await asyncio.sleep(0.005)

    async def sees(self, pattern):
        await self.until(lambda: re.search(pattern, self.text))


class _Watched(BlockwattApp):
    """The app turns its own faults into messages, which a test must not let pass."""

    faults = ()

    def complain(self, error):
        if "internal error" in str(error):
            self.faults += (error,)
        super().complain(error)


@asynccontextmanager
async def viewing(run, size=(80, 24), *, faulty=False, **options):
    """`run` is a run's path, or a function that gives a session."""
    app = _Watched(run if callable(run) else lambda: Session(str(run)), **options)
    async with app.run_test(size=size) as pilot:
        user = User(app, pilot)
        await user.settle()
        yield user
    app.feed.wait(PATIENCE_S)
    assert bool(app.faults) == faulty, app.faults


_ADD_SUBS_BNE = bytes.fromhex("010080e2 011051e2 fcffff1a")
_THUMB_ADDS_MULS_BNE = bytes.fromhex("0130 4843 fcd1")
_UNDECODABLE = bytes.fromhex("ffffffff")


def process(pid, *argv, **ending):
    return ev.Process(pid, 1, argv, ending.pop("state", "exited"), 0, **ending)


def opening(names=("spin", "square", "odd")):
    """Two processes and three blocks: ARM, Thumb, and one that has no category."""
    return [
        ev.Image(0, "jit", None),
        ev.JitSymbols(0, [(0x1000 * n, 0x100, name) for n, name in enumerate(names, 1)]),
        ev.Blocks(
            [
                ev.Block(0, 0, 0x1004, 0x1004, "a32", 3, _ADD_SUBS_BNE, 0),
                ev.Block(1, 0, 0x2000, 0x2000, "thumb", 3, _THUMB_ADDS_MULS_BNE, 0),
                ev.Block(2, 0, 0x3000, 0x3000, "a32", 1, _UNDECODABLE, 0),
            ]
        ),
        process(2, "/bin/alpha", "-x", exit_code=0),
        process(3, "/bin/beta", exit_code=7),
        ev.Thread(2, 2, "alpha"),
        ev.Thread(3, 3, "beta"),
        ev.Thread(4, 3, "beta-helper"),
    ]


def scripted_run(path, *extra, names=("spin", "square", "odd")):
    """Window 1 has 3 M instructions of alpha, and window 2 has 601 k of beta; a gap parts them."""
    return write_run(
        path,
        [
            *opening(names),
            ev.Counts(0, 1, 3_000_000, 0, count_rows((2, 0, 1_000_000))),
            ev.Counts(1, None, 2_000_000, 0, b""),
            ev.Counts(2, 2, 601_000, 0, count_rows((3, 1, 150_000), (4, 1, 50_000), (3, 2, 1000))),
            ev.Syscalls(
                [
                    ev.SyscallTotal(2, "write", 12, 0, 0, 4500),
                    ev.SyscallTotal(3, "read", 30, 2, 123, 0),
                ]
            ),
            *extra,
            ev.Status("running", True, 5_601_000, 5_601_000),
        ],
        model="category",
    )


def calling_run(path, *, leaf=(200, 400), names=("main", "work", "leaf"), model="category"):
    """In thousands of one and the same instruction: main runs 100 and work 300, and leaf runs
    `leaf`: when main calls it, and when work does.

    Leaf is in a library, and misses L1D 750 ± 15 times.
    """
    shapes = ev.Units(distinct_units([load_device("cortex-a9").geometry]))
    executed = [(0, 0, 100), (1, 1, 300), (2, 2, leaf[0]), (3, 2, leaf[1])]
    counts = [(2, context, block, 1000 * count) for context, block, count in executed]
    totals = [(2, 0, 100_000), (2, 1, 300_000), (2, 2, 1000 * sum(leaf))]
    places = [(n, n // 2, 0x1000 * (n + 1)) for n in range(3)]
    add = _ADD_SUBS_BNE[:4]
    events = [
        ev.Image(0, "/bin/alpha", None),
        ev.Image(1, "/lib/libleaf.so", None),
        ev.JitSymbols(0, [(0x1000, 0x100, names[0]), (0x2000, 0x100, names[1])]),
        ev.JitSymbols(1, [(0x3000, 0x100, names[2])]),
        shapes,
        ev.Blocks([ev.Block(n, image, pc, pc, "a32", 1, add, 0) for n, image, pc in places]),
        process(2, "/bin/alpha", exit_code=0),
        ev.Thread(2, 2, "alpha"),
        ev.Counts(0, 1, sum(count for *_, count in totals), 0, count_rows(*totals)),
        contexts((0, None, 0), (1, 0, 1), (2, 0, 2), (3, 1, 2)),
        calls(counts=counts, calls=[(2, 0, 0, 1, 1, 5), (2, 0, 0, 2, 2, 20), (2, 1, 1, 2, 3, 30)]),
        simulated(
            shapes,
            accesses=[(2, 2, 9000, 0)],
            events=[
                (2, 1, 0, 11, 0, 0, 0),
                (2, 2, 1, 750, 50, 0, 0),
                (2, 2, 2, 90, 0, 0, 0),
                (2, 0, 3, 33, 0, 0, 0),
            ],
            error=15,
        ),
    ]
    return write_run(path, events, model=model)
