"""The numbers that the probes and Python share: why the processor stopped, and what it counts.

The build runs this file alone, and gives the probes each `IntEnum` as macros such as `WATCH_CALL`.
"""

from enum import Enum, IntEnum, auto


class Reason(IntEnum):
    """Why the processor stopped. A number and an address come with it."""

    BUDGET = 0
    #: The number is QEMU's for the exception. On x86 the address is its error code.
    EXCEPTION = 1
    #: The number is the permission that the address lacks.
    PAGE_FAULT = 2
    #: The instruction is invalid, or a mend refuses it.
    ILLEGAL = 3
    #: The block was left early for a reason of the emulator's; resuming is enough.
    RESTART = 4
    NO_MEMORY = 5
    #: x86's `syscall`, which raises no exception.
    SYSCALL = 6
    #: The address is misaligned. The number is the ISA's own, such as the permission needed.
    ALIGNMENT = 7
    #: The next block follows a call or a return that is watched.
    WATCH = 8


class Role(IntEnum):
    """What begins at a block."""

    NONE = 0
    FUNCTION = 1
    #: Known only from the tables for unwinding, which list cold parts too.
    UNNAMED_FUNCTION = 2
    #: Under HotSpot: a method that is interpreted, and one that is compiled.
    JAVA_INTERPRETED = 3
    JAVA_COMPILED = 4
    #: The interpreter goes on with a frame, after a call, an exception or deoptimisation.
    JAVA_RESUMED = 5
    #: Compiled code goes on after a call, and an exception reaches it.
    JAVA_RETURNED = 6
    JAVA_HANDLER = 7
    STUB = 8
    #: Leads to the dynamic linker's resolver.
    LAZY_STUB = 9


class Watch(IntEnum):
    """Bits of the number that comes with `Reason.WATCH`."""

    CALL = 1
    RETURN = 2
    #: A call of CPython's evaluation loop. The probes deal with it themselves.
    CPYTHON = 4
    #: A block of a cold part, which a jump reaches as if it were a call, with no frame of its own.
    PIECE = 8
    #: A function that leaves its caller's stack for good. Its costs are its own, or the caller's.
    YIELD = 0x10
    GROW = 0x20
    #: Only the first call sets anything off.
    ONCE = 0x40
    #: All of these.
    BITS = 0xFF


class Allocator(IntEnum):
    """What a function of the heap does. Goes in the bits above a `Watch`."""

    NEW = 0x100
    #: It stores the address through its pointer, and gives 0.
    NEW_INTO = 0x200
    #: The block is as long as the string in it.
    NEW_STRING = 0x300
    RESIZE = 0x400
    #: It frees the block if it fails.
    RESIZE_OR_FREE = 0x500
    #: These two resize in place. One gives the block or null, and the other the room in it.
    EXPAND = 0x600
    STRETCH = 0x700
    FREE = 0x800
    #: An arena ends with its blocks, or leaves them to another, or becomes the thread's own.
    FREE_ARENA = 0x900
    MERGE_ARENA = 0xA00
    CHOOSE_ARENA = 0xB00
    BITS = 0xF00


class Argument(IntEnum):
    """Where the three bits begin that give an allocator's argument: its place from 1, or 0."""

    POINTER = 12
    SIZE = 15
    COUNT = 18
    ARENA = 21
    #: One bit: without that argument, it takes the arena that the thread has chosen.
    CHOSEN_ARENA = 24


class Detail(IntEnum):
    """How much of the caches and predictors is simulated."""

    NONE = 0
    #: Only the sampled sets of the second level.
    SKIM = 1
    #: The same, and each core notes its blocks for a replay.
    TRACK = 2
    FULL = 3


class Rows(IntEnum):
    """The probes' tables. engine/layouts.py has the layout of each."""

    COUNTS = 0
    CONTEXT_COUNTS = 1
    CALLS = 2
    EDGES = 3
    ACCESSES = 4
    EVENTS = 5
    ALLOCATIONS = 6
    FREES = 7
    HEAP_LEVELS = 8
    LINES = 9
    EXITS = 10
    #: Sites of the heap, as data: for counting/data.py alone.
    SITES = 11
    PEAKS = 12


class Paging(IntEnum):
    """What Linux would do to a page table. These are the first numbers of the kernel's work."""

    ANONYMOUS_FAULT = 0
    FILE_FAULT = 1
    COPY_FAULT = 2
    #: It maps the page of zeroes, or lets stores reach a page that is shared no more.
    MINOR_FAULT = 3
    MAPPED = 4
    UNMAPPED = 5
    CHANGED = 6
    FORKED = 7
    #: The first store to a page of a shared file.
    DIRTY_FAULT = 8


class Trap(Enum):
    """The same for every ISA."""

    SYSCALL = auto()
    #: With the numbers and registers of another ISA: `int 0x80` in 64-bit code.
    FOREIGN_SYSCALL = auto()
    #: Nothing is wrong, and running on is enough.
    NONE = auto()
    #: The instruction was carried out for the processor, and PC is past it.
    EMULATED = auto()
    #: The thread is spinning, and asks that another run.
    YIELD = auto()
    PAGE_FAULT = auto()
    ILLEGAL = auto()
    BREAKPOINT = auto()
    #: The instruction has run, and the guest has asked to be told of each.
    STEP = auto()
    DIVIDE = auto()
    OVERFLOW = auto()
    FLOAT = auto()
    ALIGNMENT = auto()
    PROTECTION = auto()
    NO_MEMORY = auto()


C_MACROS = [
    (f"{kind.__name__.upper()}_{member.name}", str(member.value))
    for kind in (Reason, Role, Watch, Allocator, Argument, Detail, Rows, Paging)
    for member in kind
]
