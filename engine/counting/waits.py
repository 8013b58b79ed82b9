"""Notes how far each thread has come, and where it had to follow another or let time pass.

A thread's progress is its *work*: its instructions, and what the kernel did for it. Only
progress is noted, never a time, so that the run can be replayed on any cores.
"""

from array import array

from blockwatt.engine import protocol
from blockwatt.engine.counting.journal import Journal
from blockwatt.engine.counting.tally import Tally
from blockwatt.engine.waits import FULL_WEIGHT, NO_LOCK, WaitKind

#: A thread, the work that it had done, and the work and idle time of the whole run until then.
Mark = tuple[int, int, int]
#: Is followed by nobody.
NO_MARK: Mark = 0, 0, 0

#: Beyond each thread's first.
_MOST_PLACEMENTS = 5_000
_MANY_PLACEMENTS = (
    f"threads changed their affinity or niceness more than {_MOST_PLACEMENTS:,} times; elapsed "
    "time leaves the later changes out"
)


class Waits:
    def __init__(self, journal: Journal, tally: Tally) -> None:
        self._journal = journal
        self._tally = tally
        #: By thread. The running one's is as of `_booked`, which is the tally's count then.
        self._work = {0: 0}
        self._booked = self._booked_instructions = 0
        self._tid = 0
        #: By thread, the work and the instructions that the recorder has not been told of.
        self._unsent: dict[int, list[int]] = {}
        self._rows = array("q")
        #: Where the running thread began to wait, if nothing has been noted there yet.
        self.opening: Mark | None = None
        #: By thread: the latest place that it has followed of each other.
        self._followed: dict[int, dict[int, int]] = {}
        self._placements: dict[int, tuple[int | None, int]] = {}
        self._changes = 0
        #: By thread: the series of its last deadline, and when that was.
        self._deadlines: dict[int, tuple[object, int]] = {}
        tally.after_counts.append(self._send)

    def switched_to(self, tid: int) -> None:
        if tid != self._tid:
            self._book()
            self._tid = tid
            self._work.setdefault(tid, 0)

    def mark(self) -> Mark:
        """Where the running thread is."""
        work = self._tally.work
        return self._tid, self._work[self._tid] + work - self._booked, work + self._tally.idle_ns

    def open(self) -> Mark:
        """Keep the running thread's place for a wait whose cause is not known yet."""
        mark = self.mark()
        # So that whoever follows this thread from here on comes after that wait too.
        self._advance(self._tid, 1, 0)
        return mark

    def follow(self, mark: Mark, kind: WaitKind, lock_id: int = NO_LOCK) -> None:
        """The running thread could not have come further before that."""
        other, work, _ = mark
        if other != self._tid:
            followed = self._followed.setdefault(self._tid, {})
            if work > followed.get(other, 0):
                followed[other] = work
                self._add(self._here(), kind, mark, 0, 0, lock_id)

    def thread_ended(self, tid: int) -> None:
        self.make_follow(tid, WaitKind.KILLED)
        self._followed.pop(tid, None)
        self._deadlines.pop(tid, None)

    def make_follow(self, tid: int, kind: WaitKind) -> None:
        """Another thread begins or ends where the running one is."""
        if tid != self._tid and self._tid:
            self._add((tid, self._work.get(tid, 0), 0), kind, self.mark(), 0, 0, NO_LOCK)
            self._advance(tid, 1, 0)

    def let_pass(self, kind: WaitKind, delay_ns: int, idle_ns: int, lock_id: int = NO_LOCK) -> None:
        """The running thread has waited for a time, for `idle_ns` of which nothing ran."""
        self._add(self._here(), kind, NO_MARK, delay_ns, idle_ns, lock_id)

    def meet_deadline(self, series: object, due_ns: int, since_ns: int, idle_ns: int) -> None:
        """The running thread has waited from `since_ns` for a moment, which may have passed.

        Those of one `series` lie as far apart on any device.
        """
        known, base_ns = self._deadlines.get(self._tid, (None, 0))
        kind, base_ns = (
            (WaitKind.PERIOD, base_ns) if known == series else (WaitKind.ALARM, since_ns)
        )
        self._deadlines[self._tid] = series, max(due_ns, base_ns)
        self.let_pass(kind, max(due_ns - base_ns, 0), idle_ns)

    def place(self, tid: int, cpus: int | None, weight: int) -> None:
        """`cpus` is the set of cores that it may run on from now; None for any."""
        before = self._placements.get(tid)
        if (cpus, weight) == (before or (None, FULL_WEIGHT)):
            return
        self._changes += before is not None
        if before and self._changes > _MOST_PLACEMENTS:
            self._journal.note("placements", _MANY_PLACEMENTS)
            return
        self._placements[tid] = cpus, weight
        self._book()
        self._journal.emit(protocol.Placement(tid, self._work.get(tid, 0), cpus, weight))

    def _add(
        self, at: Mark, kind: WaitKind, after: Mark, delay_ns: int, idle_ns: int, lock_id: int
    ) -> None:
        so_far = self._tally.work + self._tally.idle_ns
        self._rows.extend(
            (at[0], at[1], kind, after[0], after[1], delay_ns, idle_ns, lock_id, so_far, after[2])
        )

    def _here(self) -> Mark:
        mark, self.opening = self.opening, None
        return mark or self.open()

    def _advance(self, tid: int, work: int, instructions: int) -> None:
        self._work[tid] = self._work.get(tid, 0) + work
        if unsent := self._unsent.get(tid):
            unsent[0] += work
            unsent[1] += instructions
        else:
            self._unsent[tid] = [work, instructions]

    def _book(self) -> None:
        work, instructions = self._tally.work, self._tally.instructions
        if work != self._booked:
            self._advance(self._tid, work - self._booked, instructions - self._booked_instructions)
            self._booked, self._booked_instructions = work, instructions

    def _send(self, epoch: int) -> None:
        self._book()
        if self._unsent or self._rows:
            work = [(tid, both[0], both[1]) for tid, both in self._unsent.items()]
            self._journal.emit(protocol.Progress(epoch, work, self._rows.tobytes()))
            self._unsent, self._rows = {}, array("q")
