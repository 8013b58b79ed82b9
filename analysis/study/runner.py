"""Runs the cells of a study that have no saved result."""

import fcntl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from blockwatt.analysis.study.job import Job, Result, job_for, outdated_result
from blockwatt.analysis.study.plan import Cell, Study
from blockwatt.analysis.study.workers import Submit, finished
from blockwatt.base.errors import BlockwattError
from blockwatt.base.files import shown
from blockwatt.engine.live.request import Request

_MARK = ".blockwatt-study"


class Progress(NamedTuple):
    total: int
    #: Those with a result, failed and saved ones included.
    done: int
    failed: int
    saved: int
    wall_seconds: float
    #: A guess, once a cell has run.
    seconds_left: float | None
    #: The cell that has just ended, if one has.
    latest: tuple[Cell, Result] | None


def run_study(
    study: Study,
    requests: Mapping[Cell, Request],
    workers: AbstractContextManager[Submit],
    on_progress: Callable[[Progress], None],
    *,
    again: bool = False,
) -> list[Result]:
    """One result for each cell."""
    results: dict[Cell, Result] = {}
    jobs: dict[Cell, Job] = {}
    for cell in study.cells:
        try:
            job = job_for(requests[cell], cell.folder, study.questions)
            left = job if again else job.resumed()
        except BlockwattError as error:
            left = Result(error=str(error))
        if isinstance(left, Job):
            jobs[cell] = left
        else:
            results[cell] = left
    saved, began = sum(not result.error for result in results.values()), time.monotonic()

    def tell(latest: tuple[Cell, Result] | None = None) -> None:
        total, failed = len(study.cells), sum(bool(result.error) for result in results.values())
        spent, waiting = time.monotonic() - began, total - len(results)
        ran = len(jobs) - waiting
        guess = spent / ran * waiting if ran else None
        on_progress(Progress(total, len(results), failed, saved, spent, guess, latest))

    tell()
    if jobs:
        with workers as submit:
            for cell, result in finished(submit, jobs, tell):
                results[cell] = result
                tell((cell, result))
    return [results[cell] for cell in study.cells]


def saved_result(study: Study, cell: Cell, request: Request) -> Result:
    """Of a cell that is not run this time."""
    with suppress(BlockwattError):
        if isinstance(left := job_for(request, cell.folder, study.questions).resumed(), Result):
            return left
    return outdated_result(cell.folder)


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """The study's folder, for this process alone."""
    foreign = folder.exists() and not (folder / _MARK).exists()
    if foreign and (not folder.is_dir() or any(folder.iterdir())):
        raise BlockwattError(f"{shown(folder)} holds something else; name another with -o")
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / _MARK, "a") as mark:
        try:
            fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BlockwattError(f"another study is at work in {shown(folder)}") from None
        except OSError:
            pass  # Some network file systems have no locks; each run file is still claimed.
        yield
