"""Where cells run: in processes of this machine, or of a Dask cluster's workers."""

import contextlib
import os
import pickle
import queue
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from blockwatt.analysis.study.job import Job, Result
from blockwatt.analysis.study.plan import Cell
from blockwatt.base.errors import BlockwattError
from blockwatt.engine.spawn import python_command

_CONNECT_SECONDS = 10

Submit = Callable[[Job], Future[Result]]


def run_job(job: Job, stop: threading.Event | None = None) -> Result:
    """In a process of its own, so that no crash reaches another cell."""
    command = python_command("blockwatt.analysis.study.cell")
    with (
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=out, stderr=err, cwd=job.working_folder
        ) as process,
    ):
        assert process.stdin
        pickle.dump(job, process.stdin)
        process.stdin.flush()
        while process.returncode is None and not (stop and stop.is_set()):
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
        process.stdin.close()
        status = process.wait()
        out.seek(0)
        err.seek(0)
        if status == 0:
            return Result.parse(out.read())
        how = f"was killed by signal {-status}" if status < 0 else "failed"
        said = err.read().decode(errors="replace").splitlines()[-1:]
        return Result(error=": ".join([f"its recorder {how}", *said]))


@contextlib.contextmanager
def local(jobs: int | None) -> Iterator[Submit]:
    stop = threading.Event()
    pool = ThreadPoolExecutor(jobs or len(os.sched_getaffinity(0)))
    try:
        yield lambda job: pool.submit(run_job, job, stop)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def cluster(address: str, say: Callable[[str], None]) -> Iterator[Submit]:
    """`address` is a scheduler's, or the path of its scheduler file."""
    try:
        import distributed
    except ImportError:
        raise BlockwattError("--scheduler needs Dask: pip install 'blockwatt[cluster]'") from None
    connect: Any = distributed.Client
    where = {"scheduler_file" if os.path.isfile(address) else "address": address}
    try:
        client = connect(**where, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BlockwattError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            say("the scheduler has no workers yet; the cells wait for them")
        yield lambda job: client.submit(run_job, job, pure=False)


def finished(
    submit: Submit, jobs: dict[Cell, Job], on_wait: Callable[[], None]
) -> Iterator[tuple[Cell, Result]]:
    """As each ends. `on_wait` is called every second meanwhile."""
    done: queue.SimpleQueue[Cell] = queue.SimpleQueue()
    futures = {}
    for cell, job in jobs.items():
        futures[cell] = submit(job)
        futures[cell].add_done_callback(lambda _, cell=cell: done.put(cell))  # type: ignore[misc]
    while futures:
        try:
            cell = done.get(timeout=1)
        except queue.Empty:
            on_wait()
            continue
        try:
            result = futures.pop(cell).result()
        except Exception as error:  # Whatever befalls a worker, it costs one cell.
            result = Result(error=f"its worker failed: {str(error) or type(error).__name__}")
        yield cell, result
