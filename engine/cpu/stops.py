"""Why the processor stopped."""

from enum import Enum, IntEnum, auto


class Reason(IntEnum):
    """As the probes report it: `StopReason` in probe/stop.h."""

    BUDGET = 0
    EXCEPTION = 1
    PAGE_FAULT = 2
    ILLEGAL = 3
    RESTART = 4
    NO_MEMORY = 5
    SYSCALL = 6
    VEX = 7


class Trap(Enum):
    """The same for every ISA."""

    SYSCALL = auto()
    #: Nothing is wrong, and running on is enough.
    NONE = auto()
    #: The instruction was carried out for the processor, and PC is past it.
    EMULATED = auto()
    #: The thread is spinning, and asks that another run.
    YIELD = auto()
    PAGE_FAULT = auto()
    ILLEGAL = auto()
    BREAKPOINT = auto()
    DIVIDE = auto()
    OVERFLOW = auto()
    FLOAT = auto()
    ALIGNMENT = auto()
    PROTECTION = auto()
    NO_MEMORY = auto()
    VEX = auto()
