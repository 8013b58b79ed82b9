"""The numbers that the probes and Python share: why the processor stopped, and what it counts."""

from enum import Enum, IntEnum, auto


class Reason(IntEnum):
    """As the probes report it: `StopReason` in probe/unicorn/stop.h."""

    BUDGET = 0
    EXCEPTION = 1
    PAGE_FAULT = 2
    ILLEGAL = 3
    RESTART = 4
    NO_MEMORY = 5
    SYSCALL = 6
    VEX = 7
    WATCH = 8


class Watch(IntEnum):
    """Bits of the number that comes with `Reason.WATCH`."""

    CALL = 1
    RETURN = 2


class Allocator(IntEnum):
    """How a function of the heap takes its arguments. Goes in the bits above a `Watch`."""

    MALLOC = 0x10
    CALLOC = 0x20
    REALLOC = 0x30
    REALLOCARRAY = 0x40
    MEMALIGN = 0x50
    POSIX_MEMALIGN = 0x60
    FREE = 0x70


class Detail(IntEnum):
    """How much of the caches and predictors is simulated."""

    NONE = 0
    #: Only the sampled sets of the second level.
    SKIM = 1
    FULL = 2


class Rows(IntEnum):
    """The probes' tables. events.py has the layout of each."""

    COUNTS = 0
    CONTEXT_COUNTS = 1
    CALLS = 2
    EDGES = 3
    ACCESSES = 4
    EVENTS = 5
    ALLOCATIONS = 6
    FREES = 7
    HEAP_LEVELS = 8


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
