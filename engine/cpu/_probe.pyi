"""The C probes. They hold one machine, so a process can run only one.

memory.py and machine.py pass on what an operating system needs; the rest is for counting.
"""

from collections.abc import Callable
from typing import NewType, final

Stack = NewType("Stack", object)

UNICORN_VERSION: str
PAGE_BYTES: int
WINDOW_FRAMES: int
#: Nodes of the calling-context tree.
SET_GROUPS: int
#: Ids of data: the one for the sites of the heap that have none, and the last that a site can have.
OTHER_SITES: int
LAST_SITE: int

# The processor

def mends(isa: str, /) -> tuple[str, ...]:
    """The names of the ISA's mends."""

def attach(
    library: str,
    engine: int,
    isa: str,
    frames: int,
    anonymous_limit: int,
    follows_calls: bool,
    counts_calls: bool,
    simulates: bool,
    mend_left_out: str,
    /,
) -> tuple[int, int]:
    """Gives Unicorn's ids of PC and SP. Raises `NotImplementedError` if the ISA has no whole row,
    and `RuntimeError` with the reason if the library is not as the probes expect."""

def run(budget: int, /) -> tuple[int, int, int, int]:
    """Gives the stop's `Reason`, number and address, and the instructions counted."""

def unhook() -> None:
    """For the benchmark's floor: later translations count nothing, and are never preempted."""

def executed() -> int:
    """Inside a hook: the instructions counted since `run` began."""

def latest_block() -> tuple[int, int] | None:
    """Its mode, as a namer gets it, and the PC of its last instruction."""

def place_in_latest_block(pc: int, /) -> tuple[int, int, int] | None:
    """If the block that ran last has an instruction at `pc`: the block's id, the instructions
    before that one, and QEMU's word of state for it."""

def read_register(register: int, /) -> int: ...
def write_register(register: int, value: int, /) -> bool: ...
def read_registers(registers: tuple[int, ...], /) -> tuple[int, ...]: ...
def dump_registers(registers: tuple[int, ...], width: int, /) -> bytes: ...
def load_registers(registers: tuple[int, ...], width: int, data: bytes, /) -> None: ...
def save_context() -> bytearray: ...
def restore_context(context: bytearray, /) -> None: ...

# Memory

@final
class PageTable:
    """A cache of a process's mappings. An access to a page that lacks any of `needed` raises
    `OSError` (EFAULT)."""

    def __init__(self, describe: Callable[[int], None], /) -> None:
        """`describe` is given an address whose page is unknown, and may `populate` it."""

    def activate(self) -> None:
        """The processor uses this one from now on."""

    def close(self) -> None:
        """Gives back its frames, as nothing else does. Every later access fails."""

    def copy_to(self, child: PageTable, /) -> None:
        """A private page is copied when either writes to it."""

    def populate(self, start: int, end: int, flags: int, frame: int, /) -> None:
        """Pages still unknown get consecutive frames from `frame` on, or zeroes if that is 0."""

    def protect(self, start: int, end: int, protection: int, /) -> None: ...
    def unmap(self, start: int, end: int, /) -> None: ...
    def move(self, start: int, end: int, destination: int, /) -> None: ...
    def rename_data(self, start: int, end: int, /) -> None:
        """The namer of `follow_data` is asked again about these addresses."""

    def forget_data(self, start: int, end: int, /) -> None:
        """So it is here, and the heap's blocks there are gone."""

    def resident_pages(self, start: int, end: int, /) -> int: ...
    def peak_resident_pages(self) -> int: ...
    def mapped_pages(self) -> int:
        """Those that Linux would have in its own page table."""

    def fault_in(self, start: int, end: int, needed: int, /) -> None:
        """Gives pages their frames. Raises `MemoryError` at the run's limit."""

    def accessible_length(self, address: int, size: int, needed: int, /) -> int: ...
    def read(self, address: int, size: int, needed: int, /) -> bytes: ...
    def peek(self, address: int, size: int, /) -> bytes | None:
        """Changes nothing, and so gives None if a page is unknown."""

    def forget_code(self, start: int, end: int, /) -> None: ...
    def write(self, address: int, data: bytes | bytearray | memoryview, needed: int, /) -> None:
        """Raises `MemoryError` at the run's limit."""

def flush_tlb() -> None: ...
def frames_in_use() -> int: ...
def map_window(window: int, fd: int, offset: int, writable: bool, /) -> int:
    """Maps part of a file over a window, or over a new one for 0. Gives its first frame."""

def forget_window_code(window: int, /) -> None: ...
def free_window(window: int, /) -> None: ...

# Counting

def set_namer(namer: Callable[[int, int, int, bytes], tuple[int, int, int, int]], /) -> None:
    """It is given each new translation's PC, a word for `Machine.block_mode`, its instructions and
    its code, and answers with its block id, image id, `Role` and `Watch`."""

def set_tracing(tracing: bool, /) -> None: ...
def new_stack(inherits: bool, /) -> Stack:
    """An empty call stack, or a copy of the running thread's."""

def switch_thread(tid: int, pid: int, stack: Stack, /) -> None: ...
def cut_short(part_id: int, instructions: int, /) -> None:
    """Counts a block's first part, or nothing for `NO_ID`, in place of the block that ran last."""

def end_block() -> None:
    """After a trap, and `cut_short` if that is due: simulates the accesses of what ran."""

def enter_handler(pc: int, sp: int, lowest_sp: int, highest_sp: int, /) -> None: ...
def leave_handler(pc: int, /) -> None: ...
def count_latest_call() -> None: ...
def limit_contexts(most: int, /) -> None: ...
def admit_path() -> bool:
    """Gives the running path its contexts in a full tree. If any are new, take the calls now."""

def unseen_frees() -> int:
    """The live blocks whose address was given out again."""

def place() -> tuple[int, int]:
    """The running thread's context and latest block, or `NO_ID` for either."""

def call_depth() -> tuple[int, int, int, int]:
    """Of the running stack: its frames, the entry block of the function that it is in, and its
    token. Calls deeper than the last figure, unless that is 0, go on as another stack."""

def call_result() -> int:
    """Of the C function that has just returned."""

def watch_depth(depth: int, token: int, /) -> None:
    """Stops with `Watch.RETURN` whenever the running stack has fewer frames, in any thread."""

def take_rows(table: int, /) -> bytes: ...
def contexts_from(first_id: int, /) -> tuple[bytes, int]:
    """The rows of the contexts from that one on, and how many there are in all."""

# Interpreted functions

def add_interpreted(block_id: int, /) -> None:
    """The block stands for one. Say so before it is called."""

def follow_hotspot(
    interpreter: tuple[int, int],
    registers: tuple[int, ...],
    offsets: tuple[int, ...],
    namer: Callable[[int, int], tuple[int, int]],
    /,
) -> None:
    """In the address space that runs. probe/count/jvm.h says what each is."""

def set_cpython_reader(reader: object, /) -> None:
    """It has the methods of `CPython` in counting/cpython.py."""

# The kernel's work

def set_kernel_namer(namer: Callable[[int, int], tuple[int, float, bool]], /) -> None:
    """It is given the numbers of the work that entered the kernel, or `NO_ID`, and of some work.
    It answers with a block id, a weight, and whether that is a page fault."""

def enter_kernel(work: int, /) -> None: ...
def count_kernel(work: int, times: int, /) -> None: ...
def kernel_work() -> int:
    """The weight of all that was counted, traced or not."""

def thread_kernel_work(stack: Stack, /) -> int: ...
def thread_faults(stack: Stack, /) -> int: ...
def hand_on_kernel_work(heir: Stack, /) -> None:
    """Gives it the running thread's two totals."""

# Simulation

def add_unit(
    kind: str,
    shape: tuple[int, ...],
    fed_by: tuple[int, ...],
    rungs: tuple[int, ...],
    depths: tuple[int, ...],
    /,
) -> int:
    """Simulates one more cache, predictor or other kind of probe/simulate/units.c, and gives its
    id. `fed_by` has the units whose misses reach it. With `depths` it is a stack, which takes an id
    for each; `rungs` then has the sets and ways of each in turn. Raises `ValueError` if it cannot.
    """

def unit_totals() -> bytes:
    """64-bit words: each unit's weighted events, in `SET_GROUPS` groups of sets. Those of a stack's
    unit include the larger sizes'."""

def follow_data(namer: Callable[[int], tuple[int, int, int, bool]], counts_heap: bool, /) -> None:
    """`namer` is given an address that was missed, and is in no block of the heap. It gives a range
    around it, that range's id of data, and whether an allocator may have it."""

def switch_core(number: int, /) -> None:
    """What runs next has the caches, TLBs and predictors of this guest core, below 1024."""

def set_detail(detail: int, weight: int, counts: bool, /) -> None:
    """`weight` is for the units that are sampled in time. Without `counts`, the others count
    nothing either."""

def replay_trail() -> int:
    """Brings every unit up to date, and goes on with all sets; `set_detail` must follow. Gives how
    many visits and blocks that took."""

def begin_trail(warm: bool, tracks: bool, /) -> int:
    """From now on the outer levels see only some sets. Gives how many each stands for. With
    `warm`, skimmed data is loaded into the first level too. With `tracks`, a replay also has each
    core's blocks, and `Detail.TRACK` must take the place of `Detail.SKIM`."""
