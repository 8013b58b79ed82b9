"""Counts reads, writes, syncs and strict mode's violations by the site that made them."""

from collections import Counter
from collections.abc import Callable
from typing import Literal

from blockwatt.engine import protocol
from blockwatt.engine.counting.journal import readable
from blockwatt.engine.cpu import _probe

Operation = Literal["read", "write", "sync"]
#: A calling context and a block.
Site = tuple[int, int]

#: Later targets of one site are counted together.
_MAX_TARGETS = 100
_OTHERS = "(others)"


class IoCounts:
    def __init__(self) -> None:
        #: Calls, continuations and bytes, by thread, site, operation and size class.
        self._transfers: dict[tuple[int, Site, Operation, int], list[int]] = {}
        self._first_targets: dict[Site, str] = {}
        #: Calls, by the other fields of `protocol.Violation`.
        self._violations: Counter[tuple[int, int, int, str, str, str]] = Counter()
        self._violated: dict[Site, set[str]] = {}

    def transferred(
        self, tid: int, operation: Operation, size: int, continues: bool, target: Callable[[], str]
    ) -> None:
        """At the running thread's site."""
        key = tid, _probe.place(), operation, (size and size - 1).bit_length()
        row = self._transfers.get(key)
        if row is None:
            row = self._transfers[key] = [0, 0, 0]
            self._first_targets.setdefault(key[1], readable(target()))
        row[0] += 1
        row[1] += continues
        row[2] += size

    def violated(self, tid: int, site: Site, policy: str, syscall: str, target: str) -> None:
        targets = self._violated.setdefault(site, set())
        if len(targets) < _MAX_TARGETS:
            targets.add(target)
        shown = readable(target) if target in targets else _OTHERS
        self._violations[tid, *site, policy, syscall, shown] += 1

    def take(self, window: int) -> protocol.Io | None:
        transfers = [
            protocol.Transfer(tid, *site, operation, self._first_targets[site], size_class, *row)
            for (tid, site, operation, size_class), row in self._transfers.items()
        ]
        violations = [protocol.Violation(*key, calls) for key, calls in self._violations.items()]
        self._transfers.clear()
        self._violations.clear()
        return protocol.Io(window, transfers, violations) if transfers or violations else None
