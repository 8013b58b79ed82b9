"""Makes the screenshots: records the demo, drives the TUI through it, and draws the screen.

python screenshots/make.py [FOLDER]
"""

import asyncio
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from html import escape
from pathlib import Path

import resvg_py
from rich.cells import cell_len
from rich.color import blend_rgb
from rich.color_triplet import ColorTriplet
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from textual.pilot import Pilot

import blockwatt
from blockwatt.analysis.run.snapshots import Status
from blockwatt.analysis.session.session import Session
from blockwatt.engine.live.background import start
from blockwatt.engine.live.request import Request
from blockwatt.engine.options import GuestOptions
from blockwatt.sample_runs import DEMO
from blockwatt.tui.shell.app import BlockwattApp

CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, MARGIN = 9, 18, 15, 10
NORMAL = ["1d2026", "e5686f", "8cc573", "e5c06b", "5fa4ef", "c282dd", "52bcc8", "b4bac4"]
BRIGHT = ["606876", "ff9095", "b6e89e", "ffe09b", "94c6ff", "e2b0f5", "92e2ea", "ffffff"]
#: A made-up phone, and what it did.
PROFILE = """<device name="Android">
  <item name="screen.on">70</item> <item name="screen.full">260</item>
  <item name="wifi.on">3</item> <item name="wifi.active">110</item>
  <array name="cpu.speeds"><value>600000</value><value>1000000</value></array>
  <array name="cpu.active"><value>140</value><value>290</value></array>
  <item name="battery.capacity">2100</item>
</device>"""
ACTIVITY = """test,component,start_s,end_s,frequency_mhz,utilization,state
browse,display,0,30,,40,
browse,cpu,0,8,1000,85,
browse,cpu,8,30,600,20,
browse,wifi,1,6,,100,active
video,display,0,40,,80,
video,cpu,0,40,600,45,
video,wifi,0,10,,100,active
video,wifi,20,30,,100,active
"""


def rgb(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour)
    return red, green, blue


THEME = TerminalTheme(rgb("16181d"), rgb("d5d9e0"), [*map(rgb, NORMAL)], [*map(rgb, BRIGHT)])


def colours(style: Style) -> tuple[ColorTriplet, ColorTriplet]:
    ink = style.color.get_truecolor(THEME) if style.color else THEME.foreground_color
    paper = style.bgcolor.get_truecolor(THEME, False) if style.bgcolor else THEME.background_color
    if style.dim:
        ink = blend_rgb(ink, paper, 0.55)
    return (paper, ink) if style.reverse else (ink, paper)


def rectangle(x: float, y: float, width: float, height: float, colour: ColorTriplet) -> str:
    return f'<rect x="{x}" y="{y}" width="{width}" height="{height}" fill="{colour.hex}"/>'


def cell(char: str, style: Style, x: int, y: int) -> Iterator[str]:
    """Blocks are drawn to fill their cell, as terminals do; a font's own leave seams."""
    ink, paper = colours(style)
    if paper != THEME.background_color:
        yield rectangle(x, y, CELL_WIDTH, CELL_HEIGHT, paper)
    if eighths := "▁▂▃▄▅▆▇█".find(char) + 1:
        height = CELL_HEIGHT * eighths / 8
        yield rectangle(x, y + CELL_HEIGHT - height, CELL_WIDTH, height, ink)
    elif eighths := "▏▎▍▌▋▊▉".find(char) + 1:
        yield rectangle(x, y, CELL_WIDTH * eighths / 8, CELL_HEIGHT, ink)
    elif char != " ":
        weight = "bold" if style.bold else "normal"
        yield (
            f'<text x="{x}" y="{y + FONT_SIZE - 1}" fill="{ink.hex}" font-weight="{weight}">'
            f"{escape(char)}</text>"
        )
    if style.underline:
        yield rectangle(x, y + CELL_HEIGHT - 2, CELL_WIDTH, 1, ink)


def png(app: BlockwattApp) -> bytes:
    width = app.size.width * CELL_WIDTH + 2 * MARGIN
    height = app.size.height * CELL_HEIGHT + 2 * MARGIN
    shapes = [rectangle(0, 0, width, height, THEME.background_color)]
    for row, strip in enumerate(app.screen._compositor.render_strips()):
        x = MARGIN
        for segment in strip:
            for char in segment.text:
                shapes += cell(char, segment.style or Style(), x, MARGIN + row * CELL_HEIGHT)
                x += cell_len(char) * CELL_WIDTH
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'font-family="DejaVu Sans Mono" font-size="{FONT_SIZE}" shape-rendering="crispEdges">'
        f"{''.join(shapes)}</svg>"
    )
    return bytes(resvg_py.svg_to_bytes(svg_string=svg))


class Camera:
    def __init__(self, app: BlockwattApp, pilot: Pilot[None], folder: Path) -> None:
        self.app, self.pilot, self.folder = app, pilot, folder

    async def until(self, reached: Callable[[Status], bool]) -> None:
        while not (self.app.overview and reached(self.app.overview.status)):
            if self.app.overview and not self.app.overview.status.live:
                raise SystemExit("the demo ended before every picture was taken")
            await self.pilot.pause(0.05)

    async def shoot(self, name: str, size: tuple[int, int], *keys: str) -> None:
        await self.pilot.resize_terminal(*size)
        await self.press(*keys)
        (self.folder / f"{name}.png").write_bytes(png(self.app))

    async def press(self, *keys: str) -> None:
        await self.pilot.press(*keys)
        for _ in range(2):
            await self.pilot.pause(0.3)
            while not self.app.settled:
                await self.pilot.pause(0.05)


async def tour(camera: Camera) -> None:
    small, medium, large = (80, 24), (120, 34), (160, 44)
    await camera.until(lambda status: status.instructions > 4e9)
    await camera.pilot.press("t")
    await camera.until(lambda status: not status.tracing and status.instructions > 5.2e9)
    await camera.shoot("tracing-off", small)
    await camera.pilot.press("t")
    await camera.until(lambda status: status.instructions > 10e9)
    await camera.shoot("processes", medium)
    await camera.shoot("plots", large, "4")
    await camera.shoot("breakdown", (100, 24), *"llll")
    await camera.shoot("frequency", medium, "l")
    await camera.shoot("blocks", (130, 40), "2", "j")
    await camera.shoot("disassembly", small, "enter")
    await camera.shoot("bounds", (100, 30), "escape", "B")
    await camera.shoot("functions", medium, "escape", "3")
    await camera.shoot("source", (150, 34), "a")
    await camera.shoot("flame", (120, 24), "escape", "F")
    await camera.shoot("categories", medium, "5", "enter", "x", "x")
    await camera.shoot("findings", (110, 22), "9", "9")
    Path("phone.xml").write_text(PROFILE)
    Path("log.csv").write_text(ACTIVITY)
    await camera.press("4", "l", "o", *"phone.xml", "enter")
    await camera.press("a", *"log.csv", "enter")
    await camera.shoot("battery", (120, 28), "j")


async def heap(folder: Path) -> None:
    """The demo allocates nothing, so this is a sample that does."""
    subprocess.run(["cc", "-O2", DEMO.parents[1] / "findings/leak.c", "-o", "leak"], check=True)
    with blockwatt.record(["./leak"], heap=True, stdout=subprocess.DEVNULL) as run:
        app = BlockwattApp(lambda: Session(str(run.path)))
    async with app.run_test() as pilot:
        camera = Camera(app, pilot, folder)
        await camera.press("7")
        await camera.shoot("heap", (110, 28), "l", "l")
    # A thread that is still inside DuckDB when Python ends aborts the process.
    app.feed.join()


async def board(folder: Path) -> None:
    """The demo has one thread to a process, so this is a guest with several."""
    source = Path(__file__).parents[1] / "tests/engine/pricing/guests/parallel.c"
    subprocess.run(["aarch64-linux-gnu-gcc", "-O2", "-static", source, "-o", "work"], check=True)
    with blockwatt.record(["./work", "6", "half", "chain", "barrier"], device="rk3588") as run:
        app = BlockwattApp(lambda: Session(str(run.path)))
    async with app.run_test() as pilot:
        camera = Camera(app, pilot, folder)
        await camera.press("7")
        await camera.shoot("cores", (120, 28), *"llll")
        await camera.shoot("devices", (120, 34), "6", "n", *"120ms", "enter")
    app.feed.join()


async def main(folder: Path) -> None:
    # A relative name, so that no picture shows a path of this machine.
    Path("demo").symlink_to(DEMO)
    run = str(start(Request(GuestOptions(argv=("./demo",)))).wait_until_ready())

    def connect() -> Session:
        session = Session(run)
        session.calls.add_symbols([DEMO.parent])
        return session

    app = BlockwattApp(connect)
    try:
        async with app.run_test() as pilot:
            await tour(Camera(app, pilot, folder))
    finally:
        session = Session(run)
        if session.overview().status.live:
            session.control("stop")
        while session.overview().status.live:
            await asyncio.sleep(0.05)
            session.refresh()
        session.close()


if __name__ == "__main__":
    destination = Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parent).resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        asyncio.run(main(destination))
        asyncio.run(heap(destination))
        asyncio.run(board(destination))
