"""A recording in a process of its own, which outlives its viewer and the terminal."""

import contextlib
import dataclasses
import json
import os
import pickle
import stat
import subprocess
import sys
import threading
from pathlib import Path

from blockwatt.base.errors import BlockwattError
from blockwatt.base.files import is_same
from blockwatt.engine.live.request import Request
from blockwatt.engine.spawn import python_command, tune_own_process


class Background:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self._process = process
        self._answer: dict[str, str] | None = None

    def wait_until_ready(self) -> Path:
        """The run's path, once it can be opened. Raises what kept the guest from starting."""
        if self._answer is None:
            assert self._process.stdout
            with self._process.stdout as answers:
                line = answers.readline()
            gone = {"error": "the recorder ended before the guest started"}
            self._answer = json.loads(line) if line else gone
            # Or it would stay a zombie for as long as its viewer is open.
            threading.Thread(target=self._process.wait, daemon=True).start()
        if "error" in self._answer:
            raise BlockwattError(self._answer["error"])
        return Path(self._answer["path"])

    def cancel(self) -> None:
        """Stop the guest, if it still runs, and wait until the run is saved."""
        self._process.terminate()
        with contextlib.suppress(BlockwattError):
            self.wait_until_ready()
        self._process.wait()


def start(request: Request) -> Background:
    """Returns at once. The guest's terminal is the console that viewers show and type to."""
    guest = dataclasses.replace(request.guest, console=True)
    return _start(dataclasses.replace(request, guest=guest), [subprocess.DEVNULL] * 3)


def detach(request: Request) -> Background:
    """As `start`, but the guest keeps those of our standard streams that outlast a login.

    A pipe would keep whoever reads it waiting, so for output only files will do.
    """
    modes = [os.fstat(number).st_mode for number in range(3)]
    streams = [
        os.dup(number)
        if stat.S_ISREG(mode) or (number == 0 and stat.S_ISFIFO(mode))
        else subprocess.DEVNULL
        for number, mode in enumerate(modes)
    ]
    # Output that has nowhere else to go.
    kept = request.guest.kept_streams | {n for n in (1, 2) if not _is_file_or_null(n)}
    guest = dataclasses.replace(request.guest, kept_streams=kept)
    try:
        return _start(dataclasses.replace(request, guest=guest), streams)
    finally:
        for descriptor in set(streams) - {subprocess.DEVNULL}:
            os.close(descriptor)


def _is_file_or_null(descriptor: int) -> bool:
    return stat.S_ISREG(os.fstat(descriptor).st_mode) or is_same(os.devnull, descriptor)


def _start(request: Request, streams: list[int]) -> Background:
    passed = request.guest.passed_fds
    process = subprocess.Popen(
        python_command("blockwatt.engine.live.background", *streams),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        pass_fds=[stream for stream in (*streams, *passed) if stream != subprocess.DEVNULL],
        start_new_session=True,
    )
    for fd in passed:
        os.close(fd)
    assert process.stdin
    with contextlib.suppress(BrokenPipeError), process.stdin as questions:
        pickle.dump(request, questions)
    return Background(process)


def main(stdin: str, stdout: str, stderr: str) -> None:
    """The recorder's process."""
    tune_own_process()
    from blockwatt.engine.live.recorder import record

    def answer(**fields: str) -> None:
        # The viewer may have gone, or have had its one answer.
        with contextlib.suppress(OSError):
            os.write(sys.stdout.fileno(), json.dumps(fields).encode() + b"\n")

    try:
        record(
            pickle.load(sys.stdin.buffer),
            stdin=int(stdin),
            stdout=int(stdout),
            stderr=int(stderr),
            on_ready=lambda path: answer(path=str(path)),
        )
    except (BlockwattError, OSError) as error:
        answer(error=str(error))
    except Exception as error:  # There is no terminal for a traceback.
        answer(error=f"the recorder failed: {error!r}")
