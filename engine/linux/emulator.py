"""Boots the guest machine, runs a program on it to the end, and reports how it ended."""

import gc
import os
import signal
from typing import Literal

from blockwatt.base.errors import BlockwattError
from blockwatt.engine import events
from blockwatt.engine.cpu.isas import machine_for
from blockwatt.engine.cpu.memory import PAGE_SIZE
from blockwatt.engine.linux import procfs
from blockwatt.engine.linux.abi import abi_for
from blockwatt.engine.linux.android import services as android
from blockwatt.engine.linux.clock import Clock
from blockwatt.engine.linux.errors import LimitReached
from blockwatt.engine.linux.files.filesystem import FileSystem
from blockwatt.engine.linux.images import Images
from blockwatt.engine.linux.journal import Journal, readable
from blockwatt.engine.linux.lifecycle import add_process, add_thread, begin_program, kill_process
from blockwatt.engine.linux.loader import load
from blockwatt.engine.linux.memory.physical import PhysicalMemory
from blockwatt.engine.linux.outside import Outside, Stopped
from blockwatt.engine.linux.profiling.io import IoTally
from blockwatt.engine.linux.profiling.strict import LANDMARKS, StrictMode
from blockwatt.engine.linux.profiling.triggers import triggers
from blockwatt.engine.linux.profiling.watches import Watches
from blockwatt.engine.linux.program import Executable, Program, environment, first_program
from blockwatt.engine.linux.randomness import Randomness
from blockwatt.engine.linux.scheduler import InstructionsSpent, Scheduler
from blockwatt.engine.linux.tasks import RLIM_INFINITY, Credentials, Kernel, Process, Thread
from blockwatt.engine.options import GuestOptions

_Ending = Literal["exited", "killed", "stopped", "deadlock", "limit"]
_WAITERS_NAMED = 12


class Emulator:
    def __init__(self, options: GuestOptions, link: events.Link) -> None:
        program, loader, sysroot = first_program(options)
        isa = program.main.elf.isa
        abi, clock, journal = abi_for(isa), Clock(options.clock_rate), Journal()
        physical = PhysicalMemory(abi.word_size, options.memory_limit_bytes)
        machine = machine_for(isa)(
            options,
            physical.arena_bytes // PAGE_SIZE,
            physical.limit_bytes // PAGE_SIZE,
            clock.after_ns,
        )
        chance = Randomness(options, journal)
        files = FileSystem(options, isa, clock, journal, chance, sysroot, self._hold)
        watched = triggers(options)
        if options.strict:
            watched = dict.fromkeys(LANDMARKS, 0) | (watched or {})
        images = Images(machine, journal, watched)
        self.kernel = Kernel(options, abi, machine, physical, clock, journal, images, chance, files)
        procfs.mount(self.kernel)
        android.mount(self.kernel)
        variables = environment(options)
        journal.emit(events.Started(isa, program.main.host_path, variables))
        self._tally = IoTally(self.kernel)
        if options.strict:
            StrictMode(self.kernel, self._tally).observe_calls()
        self._watches = Watches(self.kernel, self._tally)
        self._outside = Outside(self.kernel, self._tally, link)
        self._limit_status = 128 + signal.SIGKILL
        try:
            self._start(program, loader, [os.fsencode(f"{k}={v}") for k, v in variables.items()])
        except (MemoryError, LimitReached):
            raise BlockwattError(f"cannot load the program: {physical.exhausted()}") from None

    def _hold(self, host_fd: int, wanted: int) -> None:
        self._outside.hold(host_fd, wanted)

    def _start(self, program: Program, loader: Executable | None, variables: list[bytes]) -> None:
        kernel = self.kernel
        limits = dict.fromkeys(kernel.abi.limits, (RLIM_INFINITY, RLIM_INFINITY)) | {
            "STACK": (8 << 20, RLIM_INFINITY),
            "CORE": (0, RLIM_INFINITY),
            "NOFILE": (1024, 4096),
            "NPROC": (kernel.options.task_limit,) * 2,
            "SIGPENDING": (4096, 4096),
        }
        loaded = load(kernel, program, loader, variables, Credentials(), limits["STACK"][0])
        pid, files = kernel.new_id(), kernel.filesystem
        process = Process(
            kernel,
            pid,
            parent=None,
            memory=loaded.memory,
            descriptors=files.first_descriptors(),
            folders=files.first_folders(),
            group_id=pid,
            session_id=pid,
            limits=limits,
            started_ns=0,
        )
        files.give_terminal_to(pid)
        thread = kernel.current = Thread(process, pid, b"")
        begin_program(thread, program, variables, loaded)
        add_process(process)
        add_thread(thread)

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
        self._watches.finish()
        unloaded = kernel.images.unloaded_program()
        self._outside.send_batch("waiting", events.Finished(ending, status, unloaded))

    def _run_guests(self) -> _Ending:
        kernel = self.kernel
        try:
            Scheduler(kernel, self._tally, self._watches, self._outside).run()
        except Stopped:
            return "stopped"
        except (LimitReached, MemoryError) as problem:
            cause = problem if isinstance(problem, LimitReached) else kernel.physical.exhausted()
            kernel.journal.note("limit", f"the run was ended: {cause}")
            if isinstance(problem, InstructionsSpent):
                self._limit_status = events.TIMED_OUT
            return "limit"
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


def emulate(options: GuestOptions, link: events.Link) -> None:
    """Call once, in a process of its own."""
    # Blocks are many, live to the end and form no cycles; collecting often would only scan them.
    gc.set_threshold(50_000, 20, 100)
    Emulator(options, link).run()
