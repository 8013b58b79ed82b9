"""`blockwatt study`: a matrix of recordings, and the ratios between them."""

import argparse
import dataclasses
import os
import shlex
import shutil
import signal
import sys
from typing import TYPE_CHECKING, NoReturn

from blockwatt.analysis.table import csv_text
from blockwatt.base import units
from blockwatt.base.errors import BlockwattError
from blockwatt.base.files import shown, write_bytes
from blockwatt.base.quantities import COUNT
from blockwatt.base.text import printable
from blockwatt.cli import progress
from blockwatt.cli.arguments import Flags, checked, pair
from blockwatt.cli.messages import say
from blockwatt.cli.printer import add_format_argument, print_notes, print_table, screen_width
from blockwatt.cli.recording import add_recording_arguments, request_from
from blockwatt.engine.live.request import Request
from blockwatt.engine.spawn import tune_own_process

if TYPE_CHECKING:
    from blockwatt.analysis.study.plan import Cell, Study
    from blockwatt.analysis.study.ratios import Outcome
    from blockwatt.analysis.study.runner import Progress

_SOME_FAILED = 1
_BAR = 20
_JOBS = checked(COUNT.within(1, 4096, "4").read_int)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE.toml [OPTIONS]"
    flags = Flags(parser)
    flags.value("file", "FILE.toml", "the study; a bare name may be one of the samples")
    flags.value("-o --output", "DIR", "for runs and results (default: FILE.study)")
    flags.repeated("--var", "NAME=VALUE", "give a variable or a parameter this value", _pair)
    text = "keep the cells with this workload=, variant= or value of a parameter"
    flags.repeated("--only", "NAME=VALUE", text, _pair)
    flags.switch("--quick", "apply the file's [quick] table")
    flags.switch("--again", "record every cell anew, saved or not")
    flags.switch("--list", "print each cell's command, and run nothing")
    where = parser.add_mutually_exclusive_group().add_argument
    where("-j", "--jobs", type=_JOBS, metavar="N", help="cells at once (default: all cores)")
    where("--scheduler", metavar="ADDRESS", help="send the cells to this Dask scheduler")
    add_format_argument(flags, ("table", "markdown", "json", "csv"))
    flags.switch("-q --quiet", "print no progress")


def run(args: argparse.Namespace) -> int:
    environment = dict(os.environ)
    tune_own_process()
    from blockwatt.analysis.study import workers
    from blockwatt.analysis.study.file import read_study
    from blockwatt.analysis.study.ratios import Outcome
    from blockwatt.analysis.study.runner import claimed, run_study, saved_result

    path = _located(args.file)
    study = read_study(path, args.output, quick=args.quick, given=args.var, only=args.only)
    requests = _requests(study, path, environment)
    if args.list:
        for cell in study.cells:
            words = ["blockwatt", "record", *cell.options, "--", *cell.command]
            print(f"# {printable(cell.place.label)}", printable(shlex.join(words)), sep="\n")
        return 0
    pool = workers.cluster(args.scheduler, say) if args.scheduler else workers.local(args.jobs)
    line = _ProgressLine(args.quiet)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with claimed(study.folder):
        try:
            results = run_study(study, requests, pool, line.show, again=args.again)
        except KeyboardInterrupt:
            line.clear()
            say("stopped; the same command goes on with the cells that are left")
            raise
        line.clear()
        fresh = dict(zip(study.cells, results, strict=True))
        kept = [fresh.get(cell) or saved_result(study, cell, requests[cell]) for cell in requests]
        _save(Outcome(dataclasses.replace(study, cells=study.reported), kept))
    outcome = Outcome(study, results)
    _print(outcome, args.format)
    if not args.quiet:
        folder = shown(os.path.relpath(study.folder) if args.output is None else args.output)
        say(f"results.md, results.csv and each cell's run are in {folder}")
    return _SOME_FAILED if outcome.problems() else 0


def _located(typed: str) -> str:
    from blockwatt.sample_runs import STUDIES

    if os.path.lexists(typed) and not os.path.isdir(typed):
        return typed
    samples = {name: str(p) for p in STUDIES.glob("*.toml") for name in (p.name, p.stem)}
    if typed not in samples and not {"/", "."} & set(typed):
        names = ", ".join(sorted(name for name in samples if "." not in name))
        raise BlockwattError(f"there is no study file {shown(typed)}; the samples are {names}")
    return samples.get(typed, typed)


class _Options(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BlockwattError(message)


def _requests(study: "Study", path: str, environment: dict[str, str]) -> dict["Cell", Request]:
    """Every cell's options are checked before any runs."""
    parser = _Options(add_help=False, allow_abbrev=False)
    add_recording_arguments(parser)
    requests = {}
    for cell in study.reported:
        try:
            args = parser.parse_args(cell.options)
            if args.command:
                raise BlockwattError(f"{args.command[0]!r} is no option of `blockwatt record`")
            if args.output is not None:
                raise BlockwattError("the study names each run's file, so leave out -o")
            for one, several in (("device", "devices"), ("model", "models")):
                if getattr(args, one) and getattr(study.questions, several):
                    raise BlockwattError(f"the study lists its {several}, so leave out --{one}")
            args.command = ["--", *cell.command]
            requests[cell] = request_from(args, environment)
        except BlockwattError as error:
            raise BlockwattError(f"{shown(path)}: options of {cell.place.label}: {error}") from None
    return requests


class _ProgressLine:
    """A line for each cell that ends, and on a terminal one more that is kept up to date."""

    def __init__(self, quiet: bool) -> None:
        self._quiet = quiet
        self._live = progress.is_wanted() and not quiet
        self._begun = False

    def show(self, now: "Progress") -> None:
        if self._quiet:
            return
        self.clear()
        if not self._begun and now.saved:
            say(f"{now.saved} of {now.total} cells are saved from before")
        self._begun = True
        if now.latest:
            cell, result = now.latest
            how = f" failed: {result.error}" if result.error else ""
            say(f"{now.done}/{now.total} {cell.place.label}{how}")
        if self._live:
            parts = [f"[{'#' * (_BAR * now.done // now.total):.<{_BAR}}] {now.done}/{now.total}"]
            parts += [f"{now.failed} failed"] if now.failed else []
            parts.append(units.clock(now.wall_seconds))
            parts += [f"about {units.clock(now.seconds_left)} left"] if now.seconds_left else []
            self._write(", ".join(parts)[: shutil.get_terminal_size().columns - 1])

    def clear(self) -> None:
        if self._live:
            self._write("\r\x1b[K")

    def _write(self, text: str) -> None:
        try:
            print(text, end="", file=sys.stderr, flush=True)
        except OSError:
            self._live = False


def _save(outcome: "Outcome") -> None:
    from blockwatt.analysis.study.text import page

    records = "".join(csv_text.render(outcome.records()))
    for name, text in (("results.csv", records), ("results.md", page(outcome))):
        write_bytes(outcome.study.folder / name, text.encode(errors="backslashreplace"))


def _print(outcome: "Outcome", format: str) -> None:
    from blockwatt.analysis.study import text

    if format == "markdown":
        print(text.page(outcome), end="")
        return
    if format != "table":
        print_table(format, outcome.records())
        return
    plain = not (sys.stdout.encoding or "").lower().startswith("utf")
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and progress.is_wanted()
    print(printable(outcome.study.title))
    for grid in outcome.grids():
        lines = ["", printable(grid.title), *text.folded(grid.table(), screen_width())]
        if grid.plotted:
            lines += ["", *text.bars(grid, screen_width(), plain=plain, colour=colour)]
        shown_lines = "\n".join(lines)
        print(shown_lines.replace("µ", "u") if plain else shown_lines, flush=True)
    if notes := outcome.notes():
        print_notes(notes)
    for failure in outcome.problems():
        say(failure)


def _pair(text: str) -> tuple[str, str]:
    name, value = pair(text)
    return name.strip(), os.path.expanduser(value)
