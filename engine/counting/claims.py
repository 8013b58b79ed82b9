"""What a sampled run simulates in full: the start of the run, and of each window, span and thread.

Each of those has a *claim* on its first instructions. A purse pays for them, which bounds the cost.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field

#: The instructions of a claim.
START = 10_000_000
#: Full simulation goes on this long after a claim, to spare a replay if another follows.
_LINGER = 100_000
#: Replaying a visit or a block takes about as long as simulating so many instructions.
_REPLAY_COST = 8
#: No claim takes more than one part in so many of its purse, so that long ones leave room.
_MOST_OF_PURSE = 16


@dataclass
class _Claim:
    #: Since the latest of its holders came.
    ran: int = 0
    holders: set[Hashable] = field(default_factory=set)


@dataclass
class _Purse:
    """Holds instructions: a gift, and one more for each `income` that the run executes."""

    gift: int
    income: int
    spent: int = 0
    #: By thread. None stands for all.
    claims: dict[int | None, _Claim] = field(default_factory=dict)

    def balance(self, instructions: int) -> int:
        return self.gift + instructions // self.income - self.spent


class Claims:
    def __init__(self) -> None:
        #: For the windows and spans that the user asked for, and for all else.
        self._asked, self._unasked = _Purse(4 * 10**9, 10), _Purse(80_000_000, 100)
        self._instructions = 0
        #: The claims of what runs now, and the purse that pays for them and the lingering.
        self._active: list[_Claim] = []
        self._payer: _Purse | None = None
        self._lingering = self._owed = 0
        #: How many claims that were asked for have run out before their holders ended.
        self.outgrown = 0

    def claim(self, holder: Hashable, tid: int | None, asked: bool) -> bool:
        """On what that thread runs, or on all. False if there is nothing to pay with."""
        purse = self._asked if asked else self._unasked
        if purse.balance(self._instructions) < _LINGER * _MOST_OF_PURSE:
            return False
        claim = purse.claims.setdefault(tid, _Claim())
        claim.ran = 0
        claim.holders.add(holder)
        return True

    def release(self, holder: Hashable, tid: int | None) -> None:
        for purse in (self._asked, self._unasked):
            if claim := purse.claims.get(tid):
                claim.holders.discard(holder)
                if not claim.holders:
                    del purse.claims[tid]

    def due(self, tid: int, tracing: bool) -> int:
        """For how many instructions from now on this thread is to be simulated in full."""
        self._active, most = [], 0
        for purse in (self._unasked, self._asked) if tracing else ():
            for owner in purse.claims.keys() & (None, tid):
                claim = purse.claims[owner]
                left = min(START, purse.balance(self._instructions) // _MOST_OF_PURSE) - claim.ran
                if left > 0:
                    self._active.append(claim)
                    self._payer, most = purse, max(most, left, _LINGER)
                else:
                    del purse.claims[owner]
                    self.outgrown += purse is self._asked
        if self._instructions < START:
            self._payer = None
            return START - self._instructions
        if self._payer and not most and self._lingering <= 0:
            self._unasked.spent += self._owed
            self._payer, self._owed = None, 0
        return most or max(self._lingering, 0)

    def ran(self, instructions: int) -> None:
        """Since `due` was last asked."""
        self._instructions += instructions
        self._lingering -= instructions
        for claim in self._active:
            claim.ran += instructions
        if self._payer:
            self._payer.spent += instructions
            if self._active:
                self._lingering = _LINGER

    def replayed(self, entries: int) -> None:
        """For the claims that are `due`. It is paid for afterwards, lest it leave them nothing.

        For those that were asked for it is free: it takes less than simulating all would have.
        """
        if self._payer is self._unasked:
            self._owed += entries * _REPLAY_COST
