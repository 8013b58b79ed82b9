"""The state of the guest machine: the kernel, its processes and their threads."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Coroutine, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from blockwatt.base.isas import Isa
from blockwatt.engine.counting.journal import Journal, readable
from blockwatt.engine.counting.profiler import Profiler
from blockwatt.engine.counting.waits import NO_MARK, Mark
from blockwatt.engine.cpu.isas import machine_for
from blockwatt.engine.cpu.machine import Context
from blockwatt.engine.cpu.memory import PAGE_SIZE
from blockwatt.engine.linux.abi import abi_for
from blockwatt.engine.linux.abi.signals import Action, AltStack, Pending, SignalInfo
from blockwatt.engine.linux.common.clock import Clock, Timer
from blockwatt.engine.linux.common.errors import Interrupted
from blockwatt.engine.linux.common.randomness import Randomness
from blockwatt.engine.linux.common.waiting import FutexWaiter, OutsideQueue, Wait, Waited, WaitQueue
from blockwatt.engine.linux.devfs.entries import Devices
from blockwatt.engine.linux.devfs.streams import Hold
from blockwatt.engine.linux.files.android_tree import find_tree
from blockwatt.engine.linux.files.descriptors import Descriptors
from blockwatt.engine.linux.files.file import Medium
from blockwatt.engine.linux.files.filesystem import FileSystem, Folders
from blockwatt.engine.linux.memory.physical import PhysicalMemory
from blockwatt.engine.linux.memory.space import Memory
from blockwatt.engine.linux.process.cores import Cores
from blockwatt.engine.linux.process.credentials import Credentials
from blockwatt.engine.linux.process.ipc_objects import Ipc
from blockwatt.engine.linux.process.settings import Settings, Usage
from blockwatt.engine.linux.process.turns import Runner, Scheduling
from blockwatt.engine.linux.sockets.network import Network
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.waits import NO_LOCK, WaitKind

T = TypeVar("T")

#: The parent of the first process, and of orphans. It is no guest.
INIT_PID = 1
FIRST_PID = 100
RLIM_INFINITY = 2**64 - 1
HOST_NAME, KERNEL_RELEASE = "blockwatt", "6.1.0"
MAX_NAME_BYTES = 15
_HOST_RETRY_NS = 10**7


class Kernel:
    def __init__(
        self,
        options: GuestOptions,
        isa: Isa,
        sysroot: str | None,
        journal: Journal,
        landmarks: Collection[str],
        hold: Hold,
    ) -> None:
        self.options = options
        self.journal = journal
        self.abi = abi_for(isa)
        self.clock = Clock(options.clock_rate)
        self.physical = PhysicalMemory(self.abi.word_size, options.memory_limit_bytes)
        frames = self.physical.arena_bytes // PAGE_SIZE, self.physical.limit_bytes // PAGE_SIZE
        self.machine = machine_for(isa)(options, *frames, self.clock.after_ns)
        self.profiler = Profiler(options, self.machine, journal, landmarks)
        self.randomness = Randomness(options, journal, find_tree(options.sysroot) is not None)
        self.filesystem = FileSystem(options, self.clock, self.profiler.waits, journal, sysroot)
        self.devices = Devices(options, self.filesystem, journal, self.randomness, hold)
        self.network = Network(journal)
        #: By PID, until reaped.
        self.processes: dict[int, Process] = {}
        #: By thread id, while alive.
        self.threads: dict[int, Thread] = {}
        self.usable_cpus = options.usable_cpus
        self.cores: Cores[Thread] = Cores(options, self.clock, self.profiler.kernel_work)
        #: The thread whose registers are in the processor.
        self.current: Thread | None = None
        #: Whether what happens now comes from outside the run.
        self.serving_outside = False
        self.futexes: dict[object, list[FutexWaiter]] = {}
        self.ipc = Ipc()
        self.next_id = FIRST_PID
        #: The first process's, as a shell would give it.
        self.exit_status: int | None = None
        self.killed = False
        #: By a system call's name: given its arguments before it is made. It may end the process.
        self.on_call: dict[str, Callable[[Thread, list[int]], None]] = {}

    def new_id(self) -> int:
        self.next_id += 1
        return self.next_id - 1

    def doer(self) -> Mark:
        """Where the thread is whose doing it is what happens now, if it is a thread's."""
        return NO_MARK if self.serving_outside or self.clock.firing else self.profiler.waits.mark()


@dataclass(eq=False)
class IntervalTimer:
    """Raises a signal when its clock reaches `due_ns`, and then every `interval_ns`."""

    expire: Callable[[], None]
    #: Whose CPU time it follows, if not the wall clock.
    cpu_of: Thread | Process | None = None
    clock_id: int = 1
    user_only: bool = False
    due_ns: int | None = None
    interval_ns: int = 0
    overruns: int = 0
    series: object = None
    timer: Timer | None = None


@dataclass(eq=False)
class Process:
    kernel: Kernel
    pid: int
    parent: Process | None
    memory: Memory
    descriptors: Descriptors
    folders: Folders
    group_id: int
    session_id: int
    #: By name, such as "NOFILE": (soft, hard).
    limits: dict[str, tuple[int, int]]
    started_ns: int
    credentials: Credentials = field(default_factory=Credentials.of_host)
    argv: tuple[bytes, ...] = ()
    auxv: bytes = b""
    #: The program's path as the guest sees it.
    executable: str = ""
    threads: list[Thread] = field(default_factory=list)
    children: list[Process] = field(default_factory=list)
    actions: dict[int, Action] = field(default_factory=dict)
    pending: Pending = field(default_factory=Pending)
    #: Woken when a signal is sent to the process or one of its threads.
    signalled: WaitQueue = field(default_factory=WaitQueue)
    #: Woken when a child changes state, and when this process ends or calls `execve`.
    changed: WaitQueue = field(default_factory=WaitQueue)
    timers: dict[int | str, IntervalTimer] = field(default_factory=dict)
    #: Called when it ends.
    on_end: dict[object, Callable[[], None]] = field(default_factory=dict)
    exit_signal: int = 0
    parent_death_signal: int = 0
    settings: Settings = field(default_factory=Settings)
    #: Whether orphans among its descendants become its children.
    is_subreaper: bool = False
    #: Of its threads that have ended and its former programs; and of the children it has reaped.
    past_usage: Usage = field(default_factory=Usage)
    child_usage: Usage = field(default_factory=Usage)
    #: The threads that it holds with `ptrace`, and whether `wait4` has told it that they stopped.
    tracees: dict[Thread, bool] = field(default_factory=dict)
    stopped: bool = False
    ended: bool = False
    has_executed: bool = False
    #: A change of state, as `wait4` encodes it, that the parent has not collected.
    wait_status: int | None = None
    #: Who brought that change about, and who last sent it each signal.
    changed_by: Mark = NO_MARK
    senders: dict[int, Mark] = field(default_factory=dict)

    @property
    def parent_pid(self) -> int:
        return self.parent.pid if self.parent else INIT_PID

    @property
    def all_pending(self) -> list[Pending]:
        return [self.pending, *(thread.pending for thread in self.threads)]

    @property
    def usage(self) -> Usage:
        total = Usage(peak_pages=0 if self.ended else self.memory.peak_resident_pages())
        for part in (self.past_usage, *(thread.used() for thread in self.threads)):
            total.add(part)
        return total

    @property
    def cpu_time(self) -> int:
        return self.past_usage.time + sum(thread.usage.time for thread in self.threads)

    @property
    def user_time(self) -> int:
        return self.past_usage.user + sum(thread.usage.user for thread in self.threads)

    @property
    def command(self) -> tuple[str, ...]:
        return tuple(readable(word) for word in self.argv)


class SequenceArea(NamedTuple):
    """What a thread has registered with `rseq`."""

    address: int
    signature: int


class Thread(Runner):
    def __init__(self, process: Process, tid: int, name: bytes, scheduling: Scheduling) -> None:
        super().__init__(scheduling)
        self.process = process
        self.kernel = process.kernel
        self.abi = process.kernel.abi
        self.tid = tid
        self.name = name
        self.context: Context | None = None
        #: Run once with the result of the system call that it is in.
        self.on_result: Callable[[int], None] | None = None
        #: The system call that it is in.
        self.call: PendingCall | None = None
        self.waited: Waited | None = None
        #: The lock that it waits on, and the futexes that it has waited on lately.
        self.lock_id = NO_LOCK
        self.futex_keys: deque[object] = deque(maxlen=4)
        #: The thread that made it. And of those that it made and that have ended: where their
        #: ids were, and their ends.
        self.creator_tid = 0
        self.unjoined: list[tuple[int, Mark]] = []
        self.wait_timer: Timer | None = None
        #: Until it reads the clock again, the moments that it sleeps until are of one series.
        self.clock_readings = 0
        #: It does not run while it has one.
        self.tracer: Process | None = None
        self.ended = False
        self.blocked = 0
        #: The mask to go back to after a call such as `ppoll` that set one for its duration.
        self.saved_blocked: int | None = None
        self.pending = Pending()
        #: Raised by its last instruction, and taken before any other signal.
        self.fault: SignalInfo | None = None
        self.alt_stack = AltStack()
        self.clear_tid_address = 0
        self.robust_list = 0
        self.rseq: SequenceArea | None = None
        #: The core that is named there.
        self.published_cpu = -1
        #: i386's thread-local segment descriptors, by their index.
        self.segments: dict[int, bytes] = {}
        #: Moved by the current system call, which adds to these for the run's totals.
        self.bytes_read = 0
        self.bytes_written = 0
        self.network_bytes = 0
        #: Of the file that they went to or came from.
        self.medium: Medium = "memory"

    @property
    def memory(self) -> Memory:
        return self.process.memory

    @property
    def cpu_time(self) -> int:
        return self.usage.time

    def charge(self, instructions: int) -> None:
        """They move its core's clock, and its own CPU time."""
        clock = self.kernel.clock
        clock.instructions += instructions
        clock.time += (spent := instructions * clock.step)
        self.usage.user += spent

    def spend(self, time: int) -> None:
        """On polling that is not emulated."""
        self.kernel.clock.time += time
        self.usage.user += time

    def used(self) -> Usage:
        """`usage`, with the faults that the profiler has counted."""
        return replace(self.usage, faults=self.kernel.profiler.kernel.faults_of(self.tid))

    def reschedule(self, scheduling: Scheduling) -> None:
        before, self.scheduling = self.scheduling, scheduling
        if scheduling.cpus != before.cpus:
            self.kernel.cores.reconsider(self)
        self.tell_placement()

    def tell_placement(self) -> None:
        cpus = self.scheduling.cpus
        any_core = cpus == self.kernel.usable_cpus
        self.kernel.profiler.waits.place(
            self.tid, None if any_core else cpus, self.scheduling.weight
        )

    def rename(self, name: bytes) -> None:
        self.name = name[:MAX_NAME_BYTES]
        self.kernel.profiler.thread_named(self.tid, self.process.pid, self.name)

    def has_signal(self) -> bool:
        return bool((self.pending.bits | self.process.pending.bits) & ~self.blocked)

    def restore_mask(self) -> None:
        if self.saved_blocked is not None:
            self.blocked, self.saved_blocked = self.saved_blocked, None

    def end_turn(self) -> None:
        """Let others go first."""
        self.yields = True
        self.kernel.cores.until = 0

    def wake(self) -> None:
        if not self.queued and not self.ended and not self.process.stopped:
            self.queued = True
            if self.wait:
                self._note_cause(self.wait)
            cores = self.kernel.cores
            if not cores.running or cores.running.thread is not self:
                cores.add(self)

    def _note_cause(self, wait: Wait) -> None:
        kernel, clock, waited = self.kernel, self.kernel.clock, self.waited
        assert waited
        waited.deadline = clock.firing.deadline if clock.firing else None
        if kernel.serving_outside:
            waited.end_by_time(WaitKind.OUTSIDE, clock.core_ns, clock.idle_ns)
        elif clock.firing:
            is_due = self.wait_timer and not self.wait_timer.action
            kind = WaitKind.TIMEOUT if is_due and wait.queues else WaitKind.SLEEP
            # A core that was ahead may come to a timer late.
            now_ns = min(clock.core_ns, wait.deadline_ns or clock.core_ns)
            waited.end_by_time(kind, now_ns, clock.idle_ns)
        elif kernel.cores.running:
            kernel.profiler.kernel.woke()
            kernel.cores.charge_work()
            waited.cause = kernel.profiler.waits.mark()

    async def wait_for(
        self,
        attempt: Callable[[], T | None],
        queues: Sequence[WaitQueue],
        what: str,
        *,
        deadline_ns: int | None = None,
        restart: bool = True,
    ) -> T | None:
        """Repeat `attempt` until it gives something but None. Gives None at the deadline.

        A signal raises `Interrupted`. If the thread is killed, the coroutine is closed.
        """
        while (result := attempt()) is None:
            if deadline_ns is not None and self.kernel.clock.now_ns >= deadline_ns:
                return None
            if self.has_signal():
                raise Interrupted(restart)
            await Wait(what, queues, deadline_ns)
        return result

    async def wait_for_host(self, what: str) -> None:
        """Until the next try at something for which the host has no event."""
        deadline_ns = self.kernel.clock.now_ns + _HOST_RETRY_NS
        await self.wait_for(lambda: None, [OutsideQueue()], what, deadline_ns=deadline_ns)

    def start_waiting(self, wait: Wait) -> None:
        self.kernel.cores.charge_work()
        self.wait = wait
        clock, opening = self.kernel.clock, self.kernel.profiler.waits.open()
        if self.waited:
            self.waited.opening = opening
        else:
            self.waited = Waited(clock.now_ns, clock.idle_ns, opening)
        for queue in wait.queues:
            queue.listeners[self.wake] = None
        if wait.deadline_ns is not None:
            self.wait_timer = self.kernel.clock.call_at(wait.deadline_ns, self.wake)

    def stop_waiting(self) -> None:
        if self.wait:
            for queue in self.wait.queues:
                queue.listeners.pop(self.wake, None)
            if self.wait_timer:
                self.wait_timer.cancel()
            self.wait = self.wait_timer = None


@dataclass
class PendingCall:
    name: str
    coroutine: Coroutine[Wait, None, int | None]
    #: The call as `--strace` prints it.
    text: str
