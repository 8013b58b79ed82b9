"""The process that records and measures one cell. Its job comes on standard input."""

import contextlib
import os
import pickle
import re
import signal
import sys
import threading
from typing import TYPE_CHECKING

from blockwatt.base.errors import BlockwattError
from blockwatt.engine.spawn import tune_own_process

if TYPE_CHECKING:
    from blockwatt.analysis.study.job import Job, Result

_TAIL_BYTES = 1 << 16
#: Blank lines, the indented ones of a stack trace, and Android's log short of a fatal error.
_NO_CAUSE = re.compile(r"$|\s|[VDIWE]/[^(]*\( *\d+\): ")


def main() -> None:
    tune_own_process()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    job: Job = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_study, daemon=True).start()
    print(_work(job).text())


def _end_with_study() -> None:
    """Standard input closes when the study stops, however it does."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _work(job: "Job") -> "Result":
    from blockwatt.analysis.study.job import Result

    recorded = not job.record
    try:
        if job.record:
            job.folder.mkdir(parents=True, exist_ok=True)
            job.forget()
            _record(job)
            recorded = True
        from blockwatt.analysis.study.measure import measure

        result = measure(job)
    except (BlockwattError, OSError) as error:
        result = Result(error=str(error), recorded=recorded)
    if recorded:
        job.save(result)
    return result


def _record(job: "Job") -> None:
    from blockwatt.analysis.study.inputs import save_inputs
    from blockwatt.analysis.study.job import RUN, STDERR, STDOUT
    from blockwatt.engine.live.marker import live_run_with
    from blockwatt.engine.live.recorder import record

    if live_run_with(job.folder / RUN):
        raise BlockwattError("it is still being recorded, for an earlier start of the study")
    # Tries that were cut short, or that did not start.
    for leftover in job.folder.glob(f"{RUN}.{'new' if (job.folder / RUN).exists() else ''}*"):
        leftover.unlink()
    with (
        open(os.devnull, "rb") as stdin,
        open(job.folder / STDOUT, "wb", opener=_private) as stdout,
        open(job.folder / STDERR, "wb", opener=_private) as stderr,
    ):
        outcome = record(job.request, stdin=stdin, stdout=stdout, stderr=stderr)
    save_inputs(job.folder, outcome.file_uses)
    if outcome.clashes:
        raise BlockwattError(outcome.clashes[0])
    if outcome.state != "exited":
        reasons = [note.text for note in outcome.notes[-1:]]
        raise BlockwattError(": ".join([f"the run ended as {outcome.state!r}", *reasons]))
    if outcome.exit_status not in job.questions.exit_statuses or outcome.set_aside:
        with open(job.folder / STDERR, "rb") as stderr:
            stderr.seek(max(0, os.fstat(stderr.fileno()).st_size - _TAIL_BYTES))
            lines = stderr.read().decode(errors="replace").splitlines()
        said = [line[:200] for line in lines if not _NO_CAUSE.match(line)][-1:]
        said = said or [note.text for note in outcome.notes if note.kind == "crash"][-1:]
        raise BlockwattError(": ".join([f"exit status {outcome.exit_status}", *said]))


def _private(path: str, flags: int) -> int:
    descriptor = os.open(path, flags, 0o600)
    with contextlib.suppress(OSError):
        os.fchmod(descriptor, 0o600)
    return descriptor
