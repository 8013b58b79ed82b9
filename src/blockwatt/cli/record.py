"""`blockwatt record`: run a guest with no TUI, as if it ran by itself."""

import argparse
import contextlib
import shlex
import signal
import sys
from typing import TYPE_CHECKING

from blockwatt.cli import progress
from blockwatt.cli.arguments import Flags
from blockwatt.cli.main import RECORD_FAILURE
from blockwatt.cli.messages import say
from blockwatt.cli.recording import add_recording_arguments, request_from
from blockwatt.engine.live.request import Request
from blockwatt.engine.spawn import inherited_fds, tune_own_process

if TYPE_CHECKING:
    from blockwatt.engine.live.recorder import Outcome

_SHOWN_NOTES = 8
#: Kinds of note that explain how a run ended. They are never the ones left out.
_ENDINGS = ("clash", "kept", "cut_short", "deadlock", "limit", "interrupted", "crash", "device")
#: Those that not even --quiet leaves out.
_LOUD = ("clash", "kept", "cut_short")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording_arguments(parser)
    flags = Flags(parser)
    flags.switch("-q --quiet", "print no progress, notes or summary")
    flags.switch("--detach", "go on in the background once the guest has started")


def run(args: argparse.Namespace) -> int:
    from blockwatt.engine.live.recorder import record

    args.passed_fds = inherited_fds()
    request = request_from(args)
    if args.detach:
        return _detach(request, args.quiet)
    # A lost connection does not end a run: it can be attached to, and stopped, from the next one.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    # Only now, or --inherit-env would pass our own settings on.
    tune_own_process()
    line = progress.ProgressLine() if progress.is_wanted() and not args.quiet else None
    with line.shown() if line else contextlib.nullcontext():
        outcome = record(request, on_progress=line.show if line else None, pass_signals_on=False)
    if any(note.kind == "strict" for note in outcome.notes) and not args.quiet:
        from blockwatt.cli.violations import print_violations

        print_violations(outcome.path)
    _print_notes(outcome, args.quiet)
    if outcome.set_aside and not outcome.clashes:
        if outcome.is_empty:
            outcome.path.unlink()
        else:
            say(f"the new run is in {outcome.path}")
    elif not args.quiet and (args.output is None or outcome.signal or sys.stderr.isatty()):
        say(
            f"{'stopped after' if outcome.state in ('stopped', 'limit') else 'ran'} "
            f"{outcome.instructions:,} instructions in {outcome.wall_seconds:.1f} s; "
            f"see them with: blockwatt open {shlex.quote(str(outcome.path))}"
        )
    if outcome.exit_status is None or outcome.clashes:
        return RECORD_FAILURE
    # After a status of 0, a script would take the older run for the new one.
    if outcome.set_aside and not outcome.exit_status:
        return RECORD_FAILURE
    return 128 + outcome.signal if outcome.signal else outcome.exit_status


def _detach(request: Request, quiet: bool) -> int:
    from blockwatt.engine.live import background

    recording = background.detach(request)
    try:
        path = shlex.quote(str(recording.wait_until_ready()))
    except KeyboardInterrupt:
        recording.cancel()
        raise
    if not quiet:
        for note in request.ignored_settings():
            say(note)
        say(f"recording in the background; watch it with: blockwatt open {path}")
    return 0


def _print_notes(outcome: "Outcome", quiet: bool) -> None:
    # The user has had the whole output, however much of it the run keeps.
    notes = [note for note in outcome.notes if note.kind != "output"]
    if quiet:
        notes = [note for note in notes if note.kind in _LOUD]
    rank = {kind: index for index, kind in enumerate(_ENDINGS)}
    notes.sort(key=lambda note: rank.get(note.kind, len(rank)))
    for note in notes[:_SHOWN_NOTES]:
        say(note.text)
    if len(notes) > _SHOWN_NOTES:
        path = shlex.quote(str(outcome.path))
        say(f"and {len(notes) - _SHOWN_NOTES} more notes: blockwatt sql {path} 'FROM notes'")
