"""Whether the processes that outlive the first are at work, or only sleep and wake."""

from blockwatt.engine.counting.journal import readable
from blockwatt.engine.linux.process.lifecycle import kill_process
from blockwatt.engine.linux.process.tasks import Kernel, Process

#: They are judged by a stretch of this many instructions, or wakings: some 30 rounds of a shell
#: that runs `sleep`, or minutes of a JVM's housekeeping.
_STRETCH_INSTRUCTIONS, _STRETCH_WAKINGS = 8_000_000, 10_000
#: A waking this long is work. A shell's round of a few small programs is shorter.
_WORK_INSTRUCTIONS = 2_000_000
#: So is running for this part of the time. Each process is taken alone, so that the start-ups of
#: `sleep` do not add up.
_BUSY_SHARE = 0.01
#: A shorter sleep counts as this long, since a poll at any rate is no work.
_SHORTEST_SLEEP_NS = 1_000_000
_NAMED = 6


class Leftovers:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._clock = kernel.clock
        self._asleep_at = 0
        #: None until the first stretch begins.
        self._wakings: int | None = None
        self._start = self._start_ns = 0
        self._counts: dict[Process, int] = {}

    def at_work(self) -> None:
        self._wakings = None

    def _begin_stretch(self) -> None:
        self._wakings = 0
        self._start, self._start_ns = self._clock.instructions, self._clock.core_ns
        self._counts = {p: p.user_time for p in self._kernel.processes.values()}

    def only_sleep(self) -> bool:
        """Ask each time that all of them wait for a timer."""
        clock = self._clock
        awake, self._asleep_at = clock.instructions - self._asleep_at, clock.instructions
        if self._wakings is None or awake >= _WORK_INSTRUCTIONS:
            self._begin_stretch()
            return False
        self._wakings += 1
        spent = clock.instructions - self._start
        if self._wakings < _STRETCH_WAKINGS and spent < _STRETCH_INSTRUCTIONS:
            return False
        elapsed_ns = max(clock.core_ns - self._start_ns, self._wakings * _SHORTEST_SLEEP_NS)
        most = max(p.user_time - self._counts.get(p, 0) for p in self._kernel.processes.values())
        self._begin_stretch()
        return clock.in_ns(most) < _BUSY_SHARE * elapsed_ns

    def end(self) -> None:
        kernel = self._kernel
        left = [process for process in kernel.processes.values() if not process.ended]
        names = [f"process {p.pid} ({readable(p.threads[0].name)})" for p in left[:_NAMED]]
        if len(left) > len(names):
            names.append(f"and {len(left) - len(names)} more")
        kernel.journal.note(
            "abandoned",
            "the program ended and left others that only slept and woke, which were killed: "
            + ", ".join(names),
        )
        for process in left:
            kill_process(process, kernel.abi.signals["SIGKILL"])
