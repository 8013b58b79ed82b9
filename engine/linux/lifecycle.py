"""How threads and processes begin, change program and end."""

import os
import signal
from collections.abc import Sequence

from blockwatt.engine.cpu import _probe
from blockwatt.engine.events import Place
from blockwatt.engine.linux.errors import LimitReached
from blockwatt.engine.linux.futex import release_futexes
from blockwatt.engine.linux.loader import Loaded
from blockwatt.engine.linux.perf_maps import read_perf_map
from blockwatt.engine.linux.program import Program
from blockwatt.engine.linux.reports import announce_end, announce_process, announce_thread
from blockwatt.engine.linux.signals.sending import action_of, child_info, send_signal
from blockwatt.engine.linux.signals.state import SIG_IGN, Action, AltStack, SignalInfo
from blockwatt.engine.linux.tasks import Kernel, Process, Thread
from blockwatt.engine.linux.timers import delete_timer

MAX_NAME_BYTES = 15


def check_task_limit(kernel: Kernel) -> None:
    zombies = sum(process.ended for process in kernel.processes.values())
    if len(kernel.threads) + zombies >= kernel.options.task_limit:
        raise LimitReached(
            f"the guests reached the limit of {kernel.options.task_limit} processes and threads "
            "(--task-limit)"
        )


def add_process(process: Process) -> None:
    process.kernel.processes[process.pid] = process
    if process.parent:
        process.parent.children.append(process)


def add_thread(thread: Thread) -> None:
    thread.process.threads.append(thread)
    thread.kernel.threads[thread.tid] = thread
    announce_process(thread.process)
    announce_thread(thread)
    thread.wake()


def begin_program(
    thread: Thread, program: Program, environment: Sequence[bytes], loaded: Loaded
) -> None:
    """The thread must be the current one, and its process must have `loaded.memory`."""
    process = thread.process
    process.argv, process.environment = program.argv, tuple(environment)
    process.executable, process.host_executable = program.main.path, program.main.host_path
    process.auxv = loaded.auxv
    thread.name = os.path.basename(program.name)[:MAX_NAME_BYTES]
    stack = loaded.memory.stack_start
    thread.abi.start(thread.kernel.machine, loaded.entry, stack, program.main.elf.flags)


def replace_program(
    thread: Thread, program: Program, environment: Sequence[bytes], loaded: Loaded
) -> None:
    process, kernel = thread.process, thread.kernel
    for other in [other for other in process.threads if other is not thread]:
        _retire(other)
    _leave_program(thread)
    thread.stack = _probe.new_stack(False)
    kernel.threads[process.pid] = kernel.threads.pop(thread.tid)
    thread.tid = process.pid
    thread.alt_stack, thread.segments = AltStack(), {}
    read_perf_map(process)
    process.memory.release()
    process.memory = loaded.memory
    _leave_shared_descriptors(process, keep_copy=True)
    process.descriptors.close_on_exec()
    process.actions = {
        n: Action(SIG_IGN) for n, a in process.actions.items() if a.handler == SIG_IGN
    }
    for key in [key for key in process.timers if isinstance(key, int)]:
        delete_timer(process, key)
    begin_program(thread, program, environment, loaded)
    process.has_executed = True
    process.changed.wake()
    announce_process(process)
    announce_thread(thread)


def _leave_shared_descriptors(process: Process, keep_copy: bool) -> bool:
    """Gives whether another process, cloned with CLONE_FILES, has the same table."""
    others = process.kernel.processes.values()
    shared = any(
        p.descriptors is process.descriptors and not p.ended for p in others if p is not process
    )
    if shared and keep_copy:
        process.descriptors = process.descriptors.copy()
    return shared


def _leave_program(thread: Thread) -> None:
    release_futexes(thread)
    if thread.on_leave:
        thread.on_leave()


def _retire(thread: Thread) -> None:
    thread.ended = True
    thread.stop_waiting()
    if call := thread.call:
        thread.call = None
        call.coroutine.close()
    _leave_program(thread)
    thread.context = None
    thread.process.threads.remove(thread)
    del thread.kernel.threads[thread.tid]


def exit_thread(thread: Thread, code: int) -> None:
    if len(thread.process.threads) == 1:
        exit_process(thread.process, code)
    else:
        _retire(thread)


def exit_process(process: Process, code: int) -> None:
    _end(process, (code & 0xFF) << 8, None)


def kill_process(process: Process, number: int, pc: int | None = None) -> None:
    _end(process, number, None if pc is None else process.kernel.images.place(process.memory, pc))


def _end(process: Process, status: int, place: Place | None) -> None:
    kernel = process.kernel
    for thread in list(process.threads):
        _retire(thread)
    process.ended, process.stopped, process.wait_status = True, False, status
    for key in list(process.timers):
        delete_timer(process, key)
    for action in process.on_end.values():
        action()
    read_perf_map(process)
    if not _leave_shared_descriptors(process, keep_copy=False):
        process.descriptors.close_all()
    process.memory.release()
    name = kernel.abi.signal_name(status) if status & 0x7F else None
    announce_end(process, None if name else status >> 8, name, place)
    if process.pid == kernel.first_pid:
        kernel.killed = name is not None
        kernel.exit_status = 128 + getattr(signal, name, status) if name else status >> 8
    _orphan_children(process)
    process.changed.wake()
    _notify_parent(process, status)


def _orphan_children(process: Process) -> None:
    for child in list(process.children):
        if child.ended:
            reap(child)
        child.parent = None
        if child.parent_death_signal:
            send_signal(child, SignalInfo(child.parent_death_signal))
    process.children.clear()


def _notify_parent(process: Process, status: int) -> None:
    parent, abi = process.parent, process.kernel.abi
    if parent is None:
        reap(process)
        return
    action = action_of(parent, abi.signals["SIGCHLD"])
    if action.handler == SIG_IGN or action.flags & abi.sa_nocldwait:
        reap(process)
    if process.exit_signal:
        send_signal(parent, child_info(process, status, process.exit_signal))
    parent.changed.wake()


def reap(process: Process) -> None:
    del process.kernel.processes[process.pid]
    if parent := process.parent:
        parent.children.remove(process)
        parent.child_instructions += process.instructions + process.child_instructions
