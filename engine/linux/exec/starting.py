"""Sets a thread off in a loaded program: the run's first, or one that it asked for."""

import os
from collections.abc import Sequence

from blockwatt.engine.linux.abi.signals import SIG_IGN, Action, AltStack
from blockwatt.engine.linux.exec.executable import Executable, Program
from blockwatt.engine.linux.exec.loader import Loaded, load
from blockwatt.engine.linux.process import lifecycle
from blockwatt.engine.linux.process.credentials import Credentials
from blockwatt.engine.linux.process.futex import release_futexes
from blockwatt.engine.linux.process.joins import note_joins
from blockwatt.engine.linux.process.limits import first_limits
from blockwatt.engine.linux.process.settings import READ_IMPLIES_EXEC
from blockwatt.engine.linux.process.tasks import Kernel, Process, Thread
from blockwatt.engine.linux.process.timers import delete_timer
from blockwatt.engine.linux.process.turns import Scheduling


def start_first_process(
    kernel: Kernel, program: Program, loader: Executable | None, environment: Sequence[bytes]
) -> None:
    limits = first_limits(kernel)
    loaded = load(kernel, program, loader, environment, Credentials.of_host(), limits)
    pid = kernel.new_id()
    process = Process(
        kernel,
        pid,
        parent=None,
        memory=loaded.memory,
        descriptors=kernel.devices.give_streams_to(pid),
        folders=kernel.filesystem.first_folders(),
        group_id=pid,
        session_id=pid,
        limits=limits,
        started_ns=0,
    )
    scheduling = Scheduling(cpus=kernel.usable_cpus)
    thread = kernel.current = Thread(process, pid, os.path.basename(program.name), scheduling)
    _begin(thread, program, loaded)
    lifecycle.add_process(process)
    lifecycle.add_thread(thread)


def replace_program(thread: Thread, program: Program, loaded: Loaded) -> None:
    process, kernel = thread.process, thread.kernel
    note_joins(thread)
    thread.unjoined = []
    for other in [other for other in process.threads if other is not thread]:
        lifecycle.retire(other)
    release_futexes(thread)
    kernel.threads[process.pid] = kernel.threads.pop(thread.tid)
    thread.tid = process.pid
    thread.alt_stack, thread.segments = AltStack(), {}
    kernel.profiler.kernel.did("program loaded")
    lifecycle.count_release(process)
    lifecycle.release_memory(process)
    process.memory = loaded.memory
    if lifecycle.shares_descriptors(process):
        process.descriptors = process.descriptors.copy()
    process.descriptors.close_on_exec()
    process.actions = {
        n: Action(SIG_IGN) for n, a in process.actions.items() if a.handler == SIG_IGN
    }
    for key in [key for key in process.timers if isinstance(key, int)]:
        delete_timer(process, key)
    _begin(thread, program, loaded)
    ids = process.credentials = process.credentials.after_exec()
    process.settings.dumpable = int(ids.uids[0] == ids.uids[1] and ids.gids[0] == ids.gids[1])
    process.exit_signal, thread.rseq = kernel.abi.signals["SIGCHLD"], None
    if kernel.abi.word_size == 8:
        process.settings.personality &= ~READ_IMPLIES_EXEC
    process.has_executed = True
    process.changed.wake()
    perf_map = kernel.filesystem.perf_map_path(process.pid)
    kernel.profiler.program_replaced(process.command, process.memory, perf_map)
    thread.rename(os.path.basename(program.name))
    thread.tell_placement()


def _begin(thread: Thread, program: Program, loaded: Loaded) -> None:
    process, main = thread.process, program.main
    process.argv = program.argv
    process.executable, process.auxv = main.path, loaded.auxv
    thread.kernel.profiler.program_loaded(main.path, main.host_path)
    thread.abi.start(thread.kernel.machine, loaded.entry, loaded.memory.stack_start, main.flags)
