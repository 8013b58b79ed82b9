"""How threads and processes begin and end."""

import signal

from blockwatt.engine import protocol
from blockwatt.engine.linux.abi.signals import SIG_IGN, SignalInfo
from blockwatt.engine.linux.process.futex import release_futexes
from blockwatt.engine.linux.process.joins import expect_join, note_joins
from blockwatt.engine.linux.process.signalling import action_of, child_info, send_signal
from blockwatt.engine.linux.process.tasks import FIRST_PID, Process, Thread
from blockwatt.engine.linux.process.timers import delete_timer
from blockwatt.engine.linux.process.tracing import let_go

_DUMPING_SIGNALS = ("QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "SEGV", "XCPU", "XFSZ", "SYS")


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
    thread.tell_placement()
    thread.kernel.cores.charge_work()
    thread.kernel.cores.stir(afresh=True)
    thread.wake()


def shares_descriptors(process: Process) -> bool:
    """Whether another process, cloned with CLONE_FILES, has the same table."""
    others = (p for p in process.kernel.processes.values() if p is not process and not p.ended)
    return any(other.descriptors is process.descriptors for other in others)


def retire(thread: Thread) -> None:
    thread.ended = True
    thread.stop_waiting()
    let_go(thread)
    thread.kernel.cores.charge_work()
    thread.process.past_usage.add(thread.used())
    if call := thread.call:
        thread.call = None
        call.coroutine.close()
    release_futexes(thread)
    thread.kernel.profiler.thread_ended(thread.tid)
    thread.context = None
    thread.process.threads.remove(thread)
    del thread.kernel.threads[thread.tid]


def count_release(process: Process) -> None:
    """The work of freeing its memory. The running thread must be its own."""
    memory, work = process.memory, process.kernel.profiler.kernel
    if memory.users == 1:
        work.did("address space freed")
        work.did("mappings freed", len(memory.regions))
        work.did("pages unmapped", memory.pages.mapped_pages())


def release_memory(process: Process) -> None:
    usage = process.past_usage
    usage.peak_pages = max(usage.peak_pages, process.memory.peak_resident_pages())
    process.memory.release()


def exit_thread(thread: Thread, code: int) -> None:
    if len(thread.process.threads) == 1:
        exit_process(thread.process, code)
    else:
        note_joins(thread)
        expect_join(thread)
        retire(thread)


def exit_process(process: Process, code: int) -> None:
    _end(process, (code & 0xFF) << 8, None)


def kill_process(process: Process, number: int, pc: int | None = None) -> None:
    kernel = process.kernel
    if process.limits["CORE"][0] and kernel.abi.signal_name(number)[3:] in _DUMPING_SIGNALS:
        kernel.journal.note("unsupported", "a guest asked for core files, and none are written")
    _end(process, number, pc)


def _end(process: Process, status: int, pc: int | None) -> None:
    kernel = process.kernel
    # Those that the end of the run ends have not asked for it.
    if kernel.current and kernel.current in process.threads:
        note_joins(kernel.current)
        count_release(process)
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
    release_memory(process)
    for tracee in list(process.tracees):
        let_go(tracee)
    if process.pid == FIRST_PID:
        kernel.killed = name is not None
        kernel.exit_status = 128 + getattr(signal, name, status) if name else status >> 8
    process.changed_by = kernel.doer()
    _orphan_children(process)
    process.changed.wake()
    _notify_parent(process, status)


def _orphan_children(process: Process) -> None:
    heir = process.parent
    while heir and not heir.is_subreaper:
        heir = heir.parent
    orphans, process.children = process.children, []
    for child in orphans:
        child.parent, child.exit_signal = heir, process.kernel.abi.signals["SIGCHLD"]
        if heir:
            heir.children.append(child)
        if child.parent_death_signal:
            send_signal(child, SignalInfo(child.parent_death_signal))
        if child.ended and child.wait_status is not None:
            _notify_parent(child, child.wait_status)


def _notify_parent(process: Process, status: int) -> None:
    parent, abi = process.parent, process.kernel.abi
    if parent is None:
        reap(process)
        return
    action = action_of(parent, abi.signals["SIGCHLD"])
    unwanted = action.handler == SIG_IGN or action.flags & abi.sa_nocldwait
    if unwanted and process.exit_signal == abi.signals["SIGCHLD"]:
        reap(process)
    if process.exit_signal:
        send_signal(parent, child_info(process, status, process.exit_signal))
    parent.changed.wake()


def reap(process: Process) -> None:
    del process.kernel.processes[process.pid]
    if parent := process.parent:
        parent.children.remove(process)
