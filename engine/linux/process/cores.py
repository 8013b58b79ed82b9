"""The guests' cores: which thread each has, and which of them the one processor runs next.

Each core has a time of its own. The one that is furthest behind runs until it is a *quantum*
ahead of the next, so guests see time pass much as if all ran at once.
"""

import heapq
from collections.abc import Callable
from typing import Generic

from blockwatt.engine.linux.common.clock import STEP, Clock
from blockwatt.engine.linux.process.turns import R, RunQueue
from blockwatt.engine.options import GuestOptions
from blockwatt.engine.waits import FULL_WEIGHT

_SHORTEST_QUANTUM, _LONGEST_QUANTUM = 2_000 * STEP, 250_000 * STEP
#: A core that is ahead may hold a lock that it would not have taken yet. So a quantum is this
#: part of the time between threads' waits on futexes, which keeps its cost in step with theirs.
_QUANTA_IN_A_CALM = 8
#: A turn is this part of the thread's time so far, so that short threads overlap as well.
_TURNS_IN_A_LIFE, _FIRST_TURN = 32, 30_000 * STEP


class Core(Generic[R]):
    def __init__(self, number: int, speed: float) -> None:
        self.number = number
        #: The time of one instruction.
        self.step = round(STEP / speed)
        self.time = 0
        self.thread: R | None = None
        self.turn_end = 0
        #: Whether its turn was cut short for a thread that has woken.
        self.has_notice = False
        #: The time that it has had a thread, and the kernel's part of that.
        self.busy = self.system = 0


class Cores(Generic[R]):
    def __init__(self, options: GuestOptions, clock: Clock, kernel_work: Callable[[], int]) -> None:
        """`kernel_work` gives all that the kernel has done so far, in instructions' worth."""
        self._kernel_work, self._charged_work = kernel_work, 0
        self._clock = clock
        self.all = [Core[R](n, core.speed) for n, core in enumerate(options.cores)]
        #: The core that the processor runs, and the time at which that must stop. It is 0
        #: where not one more instruction may run.
        self.running: Core[R] | None = None
        self.until = 0
        self._slice = options.time_slice * STEP
        #: What is left at most of a turn, once a thread has woken that finds no core.
        self.longest_notice = self._slice // 8
        self._queue: RunQueue[R] = RunQueue(self._slice // 2)
        #: A heap of the other cores that have a thread, as their time and number.
        self._behind: list[tuple[int, int]] = []
        #: As sets: the cores without a thread, and those of each speed, the fastest first.
        self._idle = (1 << len(self.all)) - 1
        self._by_step = {
            step: sum(1 << core.number for core in self.all if core.step == step)
            for step in sorted({core.step for core in self.all})
        }
        self._latest = self._began = self._busy = 0
        #: All cores' busy time at the latest wait on a futex, and the mean from one to the next.
        self._calm_since = self._calm = 0
        self._parts = _QUANTA_IN_A_CALM
        self._turns = self._notices = self._quanta = 0

    @property
    def latest_time(self) -> int:
        return max(self._latest, self._clock.time)

    @property
    def busy_time(self) -> int:
        """Of all cores together."""
        return self._busy + (self._clock.time - self._began if self.running else 0)

    @property
    def has_others(self) -> bool:
        """Whether any thread but the running one could run."""
        return bool(self._behind or self._queue.entries)

    def busy_time_of(self, core: Core[R]) -> int:
        return core.busy + (self._clock.time - self._began if core is self.running else 0)

    def charge_work(self) -> None:
        """Move the clocks by the kernel's work since the last time.

        Faults add to it while a thread runs, so call this only where every recording stops.
        """
        work = self._kernel_work()
        if (core := self.running) and (thread := core.thread):
            owed, self._charged_work = thread.owed_work + work - self._charged_work, work
            if thread.wait:
                # The switch that a wait costs delays the thread's return, and not its core.
                thread.owed_work = owed
            elif owed:
                spent, thread.owed_work = owed * core.step, 0
                self._clock.time += spent
                core.system += spent
                thread.usage.system += spent

    def add(self, thread: R) -> None:
        """It has become able to run."""
        thread.ready_at = max(thread.ready_at, self._clock.time)
        if core := self._idle_core_for(thread):
            self._seat(core, thread)
            if self.running:
                self.until = min(self.until, core.time + self._quantum())
        else:
            self._queue.add(thread)
            self._give_notice(thread.scheduling.cpus)

    def reconsider(self, thread: R) -> None:
        """Its affinity has changed."""
        if self._queue.remove(thread):
            self.add(thread)
        elif self.running and self.running.thread is thread:
            self.until = 0

    def stir(self, afresh: bool = False, spun: bool = False) -> None:
        """A thread waits on a futex, or a new one begins, or one has spun."""
        # Every core that spins may do so for a quantum too long, and that is counted.
        self._parts = _QUANTA_IN_A_CALM * (len(self._behind) + 1 if spun else 1)
        busy = self.busy_time
        calm = min(busy - self._calm_since, self._parts * _LONGEST_QUANTUM)
        self._calm_since, self._calm = busy, 0 if afresh else (3 * self._calm + calm) // 4

    def begin(self) -> R | None:
        """Go to the core that is furthest behind, and give its thread. None if all are idle."""
        clock, behind = self._clock, self._behind
        while behind:
            core = self.all[heapq.heappop(behind)[1]]
            thread = core.thread
            assert thread
            self._latest = max(self._latest, clock.time)
            clock.time = self._began = core.time
            if self._is_misplaced(thread, core):
                self._vacate(core)
                self.add(thread)
                continue
            clock.step, self.running, self.until = core.step, core, core.turn_end
            if behind:
                self.until = min(self.until, behind[0][0] + self._quantum())
            return thread
        clock.time = self.latest_time
        return None

    def pause(self, yields: bool) -> bool:
        """The running thread can go on later. Gives whether that counts as a preemption.

        The end of a young thread's short turn does not, since Linux would have let it run on.
        """
        core, thread = self._end()
        if not yields and core.time < core.turn_end:
            heapq.heappush(self._behind, (core.time, core.number))
            return False
        queue = self._queue
        if not queue.entries:
            self._seat(core, thread)
            return False
        if yields:
            thread.served = max(thread.served + self._slice, queue.least_served)
        is_due = yields or core.has_notice or thread.usage.time >= thread.preempted_at + self._slice
        if self._idle_core_for(thread):
            self._vacate(core)
            self.add(thread)
        else:
            queue.add(thread)
            self._vacate(core)
        if not is_due or core.thread in (thread, None):
            return False
        thread.preempted_at = thread.usage.time
        return True

    def leave(self) -> None:
        """The running thread cannot go on."""
        self._vacate(self._end()[0])

    def _end(self) -> tuple[Core[R], R]:
        core, self.running = self.running, None
        assert core
        thread = core.thread
        assert thread
        thread.ready_at = core.time = self._clock.time
        spent = core.time - self._began
        core.busy += spent
        self._busy += spent
        # While each thread has a core of its own, niceness makes no difference.
        if self._queue.entries:
            spent = spent * FULL_WEIGHT // thread.scheduling.weight
        thread.served += spent
        return core, thread

    def _vacate(self, core: Core[R]) -> None:
        if heir := self._queue.pop(core.number):
            self._seat(core, heir)
        else:
            core.thread = None
            self._idle |= 1 << core.number

    def _seat(self, core: Core[R], thread: R) -> None:
        """Begin a turn.

        Turns differ a little in length, the same way in every run. Equal ones would stop a loop
        at the same place each time, and Go waits for a signal to find it at a safe one.
        """
        self._idle &= ~(1 << core.number)
        self._queue.began_turn(thread)
        self._turns += 1
        core.has_notice = False
        turn = min(max(thread.usage.time // _TURNS_IN_A_LIFE, _FIRST_TURN), self._slice)
        core.thread, thread.cpu, core.time = thread, core.number, max(core.time, thread.ready_at)
        core.turn_end = core.time + turn + self._turns * 157 % 256 * turn // 65536
        heapq.heappush(self._behind, (core.time, core.number))

    def _idle_core_for(self, thread: R) -> Core[R] | None:
        """One of the fastest; its former one if that is among them."""
        if free := self._idle & thread.scheduling.cpus:
            for cores in self._by_step.values():
                if best := free & cores:
                    lowest = (best & -best).bit_length() - 1
                    return self.all[thread.cpu if best >> thread.cpu & 1 else lowest]
        return None

    def _is_misplaced(self, thread: R, core: Core[R]) -> bool:
        if not thread.scheduling.cpus >> core.number & 1:
            return True
        better = self._idle_core_for(thread) if core.step > STEP else None
        return better is not None and better.step < core.step

    def _give_notice(self, cpus: int) -> None:
        """Cut short a turn on one of those cores, the running one if it can be.

        The notice varies, the same way in every run. A fixed one could stop a loop at the same
        place each time, such as one at which it holds the lock that the other thread wants.
        """
        self._notices += 1
        soon = self._clock.time + self.longest_notice * (128 + self._notices * 555 % 896) // 1024
        core = self.running
        if core and cpus >> core.number & 1:
            self.until = min(self.until, soon)
        else:
            core = self.all[(cpus & -cpus).bit_length() - 1]
        core.turn_end, core.has_notice = min(core.turn_end, soon), True

    def _quantum(self) -> int:
        """It varies as a notice does."""
        calm = max(self._calm, self._busy - self._calm_since) // self._parts
        self._quanta += 1
        longest = min(max(calm, _SHORTEST_QUANTUM), _LONGEST_QUANTUM, self._slice)
        return longest * (768 + self._quanta * 157 % 256) // 1024
