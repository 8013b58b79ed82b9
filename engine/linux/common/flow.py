"""Orders the threads that pass things through a queue, whether or not any of them had to wait."""

from collections import deque

from blockwatt.engine.counting.waits import Mark, Waits
from blockwatt.engine.waits import WaitKind

_PUTS_KEPT, _ENDS_KEPT = 65_536, 64


class Flow:
    """Who takes follows those who put it there, and who puts follows those who made the room.

    On another board either might have been the first to come.
    """

    def __init__(self, waits: Waits, kind: WaitKind) -> None:
        self._waits, self._kind = waits, kind
        self._put = self._taken = 0
        self._is_bounded = False
        #: By whom, with the total that each brought it to.
        self._puts: deque[tuple[int, Mark]] = deque(maxlen=_PUTS_KEPT)
        self._takes: deque[tuple[int, Mark]] = deque(maxlen=_PUTS_KEPT)
        self._ends: deque[Mark] = deque(maxlen=_ENDS_KEPT)

    @property
    def held(self) -> int:
        return self._put - self._taken

    def need_room(self, amount: int, capacity: int) -> None:
        """Before each `put`, where a full queue makes a thread wait."""
        self._is_bounded = True
        if self._put + amount > capacity:
            self._follow(self._takes, self._put + amount - capacity)

    def put(self, amount: int) -> None:
        self._put += amount
        self._puts.append((self._put, self._waits.mark()))

    def take(self, amount: int) -> None:
        if amount := min(amount, self.held):
            self._taken += amount
            self._follow(self._puts, self._taken)
            if self._is_bounded:
                self._takes.append((self._taken, self._waits.mark()))

    def end(self) -> None:
        """The running thread will put no more."""
        self._ends.append(self._waits.mark())

    def meet_end(self) -> None:
        for mark in reversed(self._ends):
            self._waits.follow(mark, self._kind)

    def _follow(self, marks: deque[tuple[int, Mark]], total: int) -> None:
        """All that went to make that total; of a thread's that come together, only the last."""
        while marks:
            reached, mark = marks[0]
            if reached <= total:
                marks.popleft()
            if reached >= total or not marks or marks[0][1][0] != mark[0]:
                self._waits.follow(mark, self._kind)
            if reached >= total:
                break
