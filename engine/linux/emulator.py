"""Boots the guest machine, runs a program on it to the end, and reports how it ended."""

import gc
import os
import signal
from typing import Literal

from blockwatt.base.errors import BlockwattError
from blockwatt.engine import protocol
from blockwatt.engine.commands import Link
from blockwatt.engine.counting.journal import Journal, readable
from blockwatt.engine.linux import procfs
from blockwatt.engine.linux.android import services as android
from blockwatt.engine.linux.common.errors import LimitReached
from blockwatt.engine.linux.exec.command import environment, first_program
from blockwatt.engine.linux.exec.starting import start_first_process
from blockwatt.engine.linux.outside import Outside, Stopped
from blockwatt.engine.linux.process.lifecycle import kill_process
from blockwatt.engine.linux.process.tasks import Kernel, Thread
from blockwatt.engine.linux.processor import InstructionsSpent, Processor
from blockwatt.engine.linux.profiling.io import IoObserver
from blockwatt.engine.linux.profiling.strict import LANDMARKS, StrictMode
from blockwatt.engine.linux.scheduler import Scheduler
from blockwatt.engine.options import GuestOptions

_Ending = Literal["exited", "killed", "stopped", "deadlock", "limit"]
_WAITERS_NAMED = 12


class Emulator:
    def __init__(self, options: GuestOptions, link: Link) -> None:
        program, loader, sysroot = first_program(options)
        isa, variables = program.main.isa, environment(options)
        journal = Journal()
        journal.emit(protocol.Started(isa, program.main.host_path, variables))
        landmarks = LANDMARKS if options.strict else ()
        kernel = self.kernel = Kernel(options, isa, sysroot, journal, landmarks, self._hold)
        procfs.mount(kernel)
        android.mount(kernel)
        if options.calls:
            IoObserver(kernel).observe_calls()
        if options.strict:
            StrictMode(kernel).observe_calls()
        self._outside = Outside(kernel, link)
        self._limit_status = 128 + signal.SIGKILL
        try:
            strings = [os.fsencode(f"{name}={value}") for name, value in variables.items()]
            start_first_process(kernel, program, loader, strings)
        except (MemoryError, LimitReached):
            raise BlockwattError(
                f"cannot load the program: {kernel.physical.exhausted()}"
            ) from None

    def _hold(self, host_fd: int) -> None:
        self._outside.hold(host_fd)

    def run(self) -> None:
        kernel = self.kernel
        try:
            ending = self._run_guests()
            for process in list(kernel.processes.values()):
                if not process.ended:
                    kill_process(process, kernel.abi.signals["SIGKILL"])
        finally:
            kernel.filesystem.close()
        status = self._limit_status if ending == "limit" else kernel.exit_status
        assert status is not None
        unloaded = kernel.profiler.finish()
        self._outside.send_batch("waiting", protocol.Finished(ending, status, unloaded))

    def _run_guests(self) -> _Ending:
        kernel = self.kernel
        try:
            Scheduler(kernel, Processor(kernel), self._outside).run()
        except Stopped:
            if self._outside.interrupted:
                text = "The guests were ended before they had finished handling the signal."
                kernel.journal.note("interrupted", text)
            return "stopped"
        except (LimitReached, MemoryError) as problem:
            cause = problem if isinstance(problem, LimitReached) else kernel.physical.exhausted()
            kernel.journal.note("limit", f"the run was ended: {cause}")
            if isinstance(problem, InstructionsSpent):
                self._limit_status = protocol.TIMED_OUT
            return "limit"
        if self._outside.interrupted:
            return "stopped"
        if kernel.exit_status is None:
            kernel.journal.note("deadlock", f"deadlock: {self._who_waits()}")
            return "deadlock"
        if kernel.threads:
            text = f"the program ended and left others waiting for ever: {self._who_waits()}"
            kernel.journal.note("abandoned", text)
        return "killed" if kernel.killed else "exited"

    def _who_waits(self) -> str:
        threads = list(self.kernel.threads.values())
        lines = [_describe_wait(thread) for thread in threads[:_WAITERS_NAMED]]
        if len(threads) > len(lines):
            lines.append(f"and {len(threads) - len(lines)} more")
        return "; ".join(lines)


def _describe_wait(thread: Thread) -> str:
    pid = thread.process.pid
    who = f"process {pid}" if thread.tid == pid else f"thread {thread.tid} of process {pid}"
    who += f" ({readable(thread.name)})"
    if thread.process.stopped or not thread.wait or not thread.call:
        return f"{who} is stopped"
    return f"{who} waits in {thread.call.name} for {thread.wait.what}"


def emulate(options: GuestOptions, link: Link) -> None:
    """Call once, in a process of its own."""
    # Blocks are many, live to the end and form no cycles; collecting often would only scan them.
    gc.set_threshold(50_000, 20, 100)
    Emulator(options, link).run()
