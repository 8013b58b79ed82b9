"""What a process has set with `prctl` and `personality`, and what it has used."""

from dataclasses import dataclass

STICKY_TIMEOUTS, READ_IMPLIES_EXEC, UNAME26 = 0x4000000, 0x400000, 0x20000
PER_MASK, PER_LINUX32 = 0xFF, 8


@dataclass
class Settings:
    """A child gets a copy."""

    personality: int = 0
    #: Whether others of its user may trace it.
    dumpable: int = 1
    #: Holds in any case, since no program is run with its owner's rights.
    no_new_privileges: int = 0
    #: Likewise, since there are none.
    no_huge_pages: int = 0
    #: Changes nothing either, since the limit on memory ends all processes alike.
    oom_adjustment: int = 0


@dataclass
class Usage:
    """What `getrusage` gives. Times are in the unit of `Clock.time`."""

    #: Turns that ended in a wait, and those that another thread took over from.
    waits: int = 0
    preemptions: int = 0
    peak_pages: int = 0
    faults: int = 0
    user: int = 0
    system: int = 0

    @property
    def time(self) -> int:
        return self.user + self.system

    def add(self, other: "Usage") -> None:
        self.waits += other.waits
        self.preemptions += other.preemptions
        self.faults += other.faults
        self.user += other.user
        self.system += other.system
        self.peak_pages = max(self.peak_pages, other.peak_pages)
