"""How threads and processes begin and end."""

import signal

from blockwatt.engine import protocol
from blockwatt.engine.linux.abi.signals import SIG_IGN, SignalInfo
from blockwatt.engine.linux.common.errors import LimitReached
from blockwatt.engine.linux.process.futex import release_futexes
from blockwatt.engine.linux.process.signalling import action_of, child_info, send_signal
from blockwatt.engine.linux.process.tasks import FIRST_PID, Kernel, Process, Thread
from blockwatt.engine.linux.process.timers import delete_timer


def check_task_limit(kernel: Kernel) -> None:
    zombies = sum(process.ended for process in kernel.processes.values())
    if len(kernel.threads) + zombies >= kernel.options.task_limit:
        raise LimitReached(
            f"the guests reached the limit of {kernel.options.task_limit} processes and threads "
            "(--task-limit)"
        )


def add_process(process: Process) -> None:
    kernel, pid = process.kernel, process.pid
    kernel.processes[pid] = process
    if process.parent:
        process.parent.children.append(process)
    event = protocol.Process(
        pid, process.parent_pid, process.command, "running", process.started_ns
    )
    kernel.profiler.process_began(event, process.memory, kernel.filesystem.perf_map_path(pid))


def add_thread(thread: Thread, on_callers_stack: bool = False) -> None:
    thread.process.threads.append(thread)
    thread.kernel.threads[thread.tid] = thread
    thread.kernel.profiler.thread_began(thread.tid, thread.process.pid, on_callers_stack)
    thread.rename(thread.name)
    thread.wake()


def shares_descriptors(process: Process) -> bool:
    """Whether another process, cloned with CLONE_FILES, has the same table."""
    others = (p for p in process.kernel.processes.values() if p is not process and not p.ended)
    return any(other.descriptors is process.descriptors for other in others)


def retire(thread: Thread) -> None:
    thread.ended = True
    thread.stop_waiting()
    if call := thread.call:
        thread.call = None
        call.coroutine.close()
    release_futexes(thread)
    thread.kernel.profiler.thread_ended(thread.tid)
    thread.context = None
    thread.process.threads.remove(thread)
    del thread.kernel.threads[thread.tid]


def exit_thread(thread: Thread, code: int) -> None:
    if len(thread.process.threads) == 1:
        exit_process(thread.process, code)
    else:
        retire(thread)


def exit_process(process: Process, code: int) -> None:
    _end(process, (code & 0xFF) << 8, None)


def kill_process(process: Process, number: int, pc: int | None = None) -> None:
    _end(process, number, pc)


def _end(process: Process, status: int, pc: int | None) -> None:
    kernel = process.kernel
    for thread in list(process.threads):
        retire(thread)
    process.ended, process.stopped, process.wait_status = True, False, status
    for key in list(process.timers):
        delete_timer(process, key)
    for action in process.on_end.values():
        action()
    name = kernel.abi.signal_name(status) if status & 0x7F else None
    exit_code = None if name else status >> 8
    kernel.profiler.process_ended(process.pid, kernel.clock.now_ns, exit_code, name, pc)
    if not shares_descriptors(process):
        process.descriptors.close_all()
    process.memory.release()
    if process.pid == FIRST_PID:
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
