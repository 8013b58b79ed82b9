"""Tells the recorder about processes, threads and their system calls."""

from dataclasses import replace

from blockwatt.engine import events
from blockwatt.engine.linux.journal import readable
from blockwatt.engine.linux.tasks import Process, Thread


def _state(process: Process) -> events.ProcessState:
    if process.stopped:
        return "stopped"
    busy = any(thread.queued or not thread.wait for thread in process.threads)
    return "running" if busy else "waiting"


def _announce(process: Process, event: events.Process) -> None:
    if event != process.announced:
        process.announced = event
        process.kernel.journal.emit(event)


def announce_process(process: Process) -> None:
    # An orphan stays listed under the process that started it.
    parent = process.announced.parent_pid if process.announced else process.parent_pid
    event = events.Process(
        process.pid, parent, process.command, _state(process), process.started_ns
    )
    _announce(process, event)


def announce_end(
    process: Process, exit_code: int | None, signal: str | None, place: events.Place | None
) -> None:
    assert process.announced
    announce_syscalls(process)
    event = replace(
        process.announced,
        state="killed" if signal else "exited",
        ended_ns=process.kernel.clock.now_ns,
        exit_code=exit_code,
        signal=signal,
        place=place,
    )
    _announce(process, event)


def announce_thread(thread: Thread) -> None:
    thread.kernel.journal.emit(events.Thread(thread.tid, thread.process.pid, readable(thread.name)))


def announce_syscalls(process: Process) -> None:
    if process.made_calls:
        process.made_calls = False
        totals = [events.SyscallTotal(process.pid, n, *row) for n, row in process.syscalls.items()]
        process.kernel.journal.emit(events.Syscalls(totals))
