"""Records a guest, with the calling process as its recorder.

The order of things is for speed: the emulator starts first, and DuckDB and NumPy are loaded
while the guest already runs.
"""

import contextlib
import dataclasses
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from blockwatt.base.errors import BlockwattError
from blockwatt.costs.models.registry import DEFAULT_MODEL, check_model
from blockwatt.engine.live.destination import Destination
from blockwatt.engine.live.emulator.process import Batch, EmulatorProcess, Stream
from blockwatt.engine.live.emulator.stopping import Stopper
from blockwatt.engine.live.request import Request
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.protocol import Failed, FileUsed, Note, Started
from blockwatt.engine.store.types import Pricing, RunState, RunStatus
from blockwatt.engine.ulimits import check_room

if TYPE_CHECKING:
    from blockwatt.engine.live.fitting import Choice

_NOT_LOADED = 127


@dataclass(frozen=True)
class Outcome:
    path: Path
    state: RunState
    #: None if the run was cut short.
    exit_status: int | None
    instructions: int
    wall_seconds: float
    notes: list[Note]
    #: The signal to the recorder that stopped the guest, if one did.
    signal: int | None
    file_uses: list[FileUsed]
    #: Whether `path` is beside an older file that it was to replace.
    set_aside: bool
    #: Whether the first program never left its loader.
    is_empty: bool

    @property
    def clashes(self) -> list[str]:
        """Where the run and another file wanted one name."""
        return [note.text for note in self.notes if note.kind == "clash"]


def record(
    request: Request,
    *,
    stdin: Stream = None,
    stdout: Stream = None,
    stderr: Stream = None,
    on_ready: Callable[[Path], None] | None = None,
    on_progress: Callable[[RunStatus], None] | None = None,
    pass_signals_on: bool = True,
) -> Outcome:
    """Run the guest to its end, and save the run.

    SIGINT, SIGTERM and SIGHUP reach the guests, and end the run. Once it is saved they have their
    usual effect, such as KeyboardInterrupt, unless `pass_signals_on` is False.
    """
    if not request.guest.argv:
        raise BlockwattError("name a program to run")
    check_room()
    with contextlib.ExitStack() as cleanup:
        emulator = EmulatorProcess(stdin, stdout, stderr, request.guest.passed_fds)
        cleanup.callback(emulator.close)
        options, choice, device_toml = _resolve(request)
        stopper = Stopper(emulator)
        cleanup.callback(stopper.close)
        cleanup.enter_context(stopper.on_signals())
        destination = Destination(request, emulator.pid)
        cleanup.callback(destination.claim.release)
        if request.force:
            destination.spare(_inputs(request, [stdin, stdout, stderr]), options.argv)
        # Or the far end of a pipe would not see the guest close it.
        for fd in options.passed_fds:
            os.close(fd)
        options = dataclasses.replace(
            options,
            hidden_paths=destination.own_files(),
            diverted_paths=destination.diverted,
            symbol_folders=request.naming.symbol_folders,
        )
        emulator.begin(options)
        stopper.start()
        began = time.monotonic()

        from concurrent.futures import ThreadPoolExecutor

        from blockwatt.engine.store.write.creation import create

        started, first = _wait_for_start(emulator, stopper)
        # Only now, since an Android tree may have had its boot classes to compile.
        if request.timeout_seconds is not None:
            stopper.stop_after(request.timeout_seconds)
        with destination.creating(), ThreadPoolExecutor(1) as thread:
            path = destination.file
            creation = thread.submit(create, path, destination.claim.folder.spill)

            from blockwatt.engine.live.session import Session
            from blockwatt.engine.pricing.pricer import Pricer
            from blockwatt.engine.store.write.writer import RunWriter

            pricer = Pricer(Pricing(device_toml, request.model or DEFAULT_MODEL), started.isa)
            writer = RunWriter(path, creation.result(), options, started, pricer, request.naming)
        cleanup.callback(writer.close)
        for text in request.ignored_settings():
            writer.add(Note("settings", text))
        for note in choice.notes:
            writer.add(note)
        if on_ready:
            on_ready(destination.path)
        session = Session(emulator, stopper, writer, began)

        def report_progress(status: RunStatus) -> None:
            destination.claim.folder.publish(status)
            if on_progress and status.live:
                on_progress(status)

        session.run(first, destination.claim.listener, report_progress)
        is_empty = session.unloaded == started.program_path
        flaw = _flaw(writer.status, session.unloaded, is_empty)
        for note in destination.judge(writer.files.uses, flaw):
            writer.add(note)
        if writer.status.exit_status and writer.status.state in ("exited", "killed"):
            for note in choice.explain_failure(writer.files.uses):
                writer.add(note)
        session.save(report_progress)
        writer.close()
        path = destination.settle()
    if stopper.signal and pass_signals_on:
        signal.raise_signal(stopper.signal)
    status = writer.status
    figures = (status.state, status.exit_status, status.instructions, status.wall_seconds)
    fate = (path != destination.path, is_empty)
    return Outcome(path, *figures, writer.notes, stopper.signal, writer.files.uses, *fate)


def _inputs(request: Request, streams: Sequence[Stream]) -> Iterator[tuple[str, str | int]]:
    """What a recording is known to use before it starts."""
    from blockwatt.engine.linux.program import program_files

    yield from (("the program", path) for path in program_files(request.guest))
    if request.device:
        yield "the device file", os.path.expanduser(request.device)
    for number, name in enumerate(("input", "output", "error")):
        stream = streams[number]
        if stream != subprocess.DEVNULL:
            descriptor = stream if isinstance(stream, int | None) else stream.fileno()
            yield f"the guest's standard {name}", number if descriptor is None else descriptor
    yield from ((f"the guest's descriptor {fd}", fd) for fd in request.guest.passed_fds)


def _flaw(status: RunStatus, unloaded: str | None, is_first: bool) -> str | None:
    if status.state == "cut_short":
        return "the new run was cut short"
    # A shell or `env` passes on the status of a loader that has failed.
    if unloaded and (is_first or status.exit_status == _NOT_LOADED):
        return f"{os.path.basename(unloaded)} never left its loader"
    return None


def _resolve(request: Request) -> tuple[GuestOptions, "Choice", str]:
    """Everything that can be refused before the guest has done anything."""
    from blockwatt.costs.devices.device_file import to_toml
    from blockwatt.costs.devices.simulated import geometries
    from blockwatt.engine.live.fitting import choose
    from blockwatt.engine.live.guest_cores import on_device

    choice = choose(request)
    isa, device = choice.isa, choice.device
    options = dataclasses.replace(
        on_device(request.guest, device, isa),
        geometries=geometries(isa, device) if request.guest.cache != "off" else (),
    )
    if request.model is not None:
        check_model(request.model)
    return options, choice, to_toml(device)


def _wait_for_start(emulator: EmulatorProcess, stopper: Stopper) -> tuple[Started, Batch]:
    while emulator.connected:
        batch = emulator.receive(1)
        for first in batch.messages if batch else []:
            if isinstance(first, Failed):
                raise BlockwattError(first.message)
            if batch and isinstance(first, Started):
                return first, batch
    raise BlockwattError(f"{stopper.cause_of_death()} before the guest started")
