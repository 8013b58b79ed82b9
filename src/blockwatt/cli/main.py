"""The `blockwatt` command.

A verb is the module of its name in this package, imported only when it is used. It has

    def add_arguments(parser: argparse.ArgumentParser) -> None
    def run(args: argparse.Namespace) -> int    # the exit status

and imports what is slow inside `run`, so that `--help` and mistakes are answered at once.
"""

import argparse
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from blockwatt.base.errors import BlockwattError
from blockwatt.cli.messages import say
from blockwatt.engine.live import suspension

VERBS = {
    "run": "run a program under the live profiler",
    "record": "run a program with no TUI, and save the run",
    "open": "view a saved run, or attach to a live one",
    "ctl": "switch tracing, or pause, resume or stop a live run",
    "ps": "list your live runs on this host",
    "report": "print a run's cycles and energy",
    "compare": "set two runs, or one run on several devices, side by side",
    "export": "write a run in the format of another tool",
    "findings": "say what to fix in a run, and what is at stake",
    "study": "run a matrix of programs, variants and devices",
    "power": "estimate a whole phone's energy from its power profile",
    "sql": "query a saved or live run",
    "devices": "list the devices that price a run",
    "calibrate": "fit energy figures to your own meter readings",
    "sysroot": "unpack Debian packages for a guest",
}

_DEMO_FLAGS = ("--ascii", "--light")
_WITH_TUI = ("demo", "run", "open")
_FAILURE = 2
#: As for `env` and `timeout`: `record` leaves the lower statuses to its guest.
RECORD_FAILURE = 125


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BlockwattError(f"{message} (see `{self.prog} --help`)")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    _prepare_streams()
    try:
        status = _dispatch(words)
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (BlockwattError, OSError) as error:
        say(_describe(error))
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        return RECORD_FAILURE if words[:1] == ["record"] else _FAILURE
    return status


def _dispatch(words: list[str]) -> int:
    if not words or words[0] in _DEMO_FLAGS:
        words = ["demo", *words]
    elif words[0] not in VERBS:
        return _without_verb(words)
    verb = words[0]
    # Under the TUI a line on standard error would spoil the screen.
    suspension.say_why = None if verb in _WITH_TUI else say
    module = importlib.import_module(f"blockwatt.cli.{verb}")
    # No abbreviations: a script that used one would break on the next new flag.
    parser = _Parser(prog=f"blockwatt {verb}", description=VERBS.get(verb), allow_abbrev=False)
    module.add_arguments(parser)
    status: int = module.run(parser.parse_args(words[1:]))
    return status


def _without_verb(words: list[str]) -> int:
    if words[0] == "help" and words[1:2] and words[1] in VERBS:
        return _dispatch([words[1], "--help"])
    if words[0] in ("-h", "--help", "help"):
        print(_usage())
    elif words[0] in ("-V", "--version"):
        from blockwatt.engine.store.version import blockwatt_version

        print(f"blockwatt {blockwatt_version()}")
    elif words[0] == "--completion":
        from blockwatt.cli.completion import script

        print(script(" ".join(words[1:]), VERBS))
    elif words[0] == "--header":
        print((Path(__file__).parents[1] / "include/blockwatt.h").read_text(), end="")
    else:
        raise BlockwattError(f"no verb {words[0]!r}: {_suggestion(words[0])}")
    return 0


def _suggestion(word: str) -> str:
    import difflib

    if os.path.isfile(word):
        usage = "open RUN" if word.endswith(".duckdb") else "run -- PROGRAM"
        return f"for a file, use `blockwatt {usage}`"
    close = difflib.get_close_matches(word, VERBS, n=1)
    return f"did you mean {close[0]!r}?" if close else f"use one of {', '.join(VERBS)}"


def _usage() -> str:
    verbs = "\n".join(f"  {verb:<10}{summary}" for verb, summary in VERBS.items())
    return (
        "usage: blockwatt [--version] [--header] [--completion SHELL] [VERB ...]\n\n"
        "Block counts, cycles and energy of unmodified Linux programs.\n"
        "With no verb, starts a live demo.\n\n"
        f"verbs:\n{verbs}\n\n"
        "`blockwatt --completion bash` prints a script that completes these words.\n"
        "`blockwatt --header` prints a C header with which a guest marks regions.\n"
        "`blockwatt VERB --help` lists a verb's options."
    )


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def _prepare_streams() -> None:
    # A closed standard stream would otherwise lend its number to the first file opened.
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, "w" if number else "r"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _discard_output() -> None:
    """Keep Python from failing once more, aloud, when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
