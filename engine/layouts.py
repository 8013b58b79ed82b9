"""NumPy layouts of the rows that the messages of `protocol.py` carry as bytes."""

from blockwatt.base.events import CACHE_DETAILS


def _row(ids: str, counts: str = "", kind: str = "<u8") -> list[tuple[str, str]]:
    return [(name, "<u4") for name in ids.split()] + [(name, kind) for name in counts.split()]


COUNT_ROW = _row("tid block_id", "count")
EXIT_ROW = [*_row("tid block_id"), ("distance", "<i4"), ("count", "<u8")]
CONTEXT_ROW = _row("context_id parent_context_id entry_block_id")
CONTEXT_COUNT_ROW = _row("tid context_id block_id", "count")
CALL_ROW = _row("tid caller_context_id call_block_id callee_block_id callee_context_id", "count")
LINE_ROW = _row("tid block_id line", "instructions")
EDGE_ROW = _row("from_block_id to_block_id", "count")
ACCESS_ROW = _row("tid block_id", "reads writes")
#: As the table `events`.
EVENT_ROW = [
    *_row("tid block_id", "unit_id line", "<u2"),
    *_row("data_id", " ".join(("count", *CACHE_DETAILS))),
]
COVERAGE_ROW = _row("epoch tid", "instructions warmed sampled weighed")
#: A site is the allocating thread, the allocator's own context and the block that called it.
#: Class n has the sizes above 2^(n-1) up to 2^n bytes, or lifetimes below 2^n instructions.
ALLOCATION_ROW = _row("tid context_id call_block_id size_class", "count bytes largest_bytes")
FREE_ROW = _row("tid context_id call_block_id lifetime_class", "count bytes")
PEAK_ROW = _row("heap_id tid context_id call_block_id", "count bytes", "<i8")
HEAP_LEVEL_ROW = _row("pid", "live_bytes peak_bytes")
#: As the table `waits`. The last two order the wait, and the place that it follows, in the
#: recording: they are the work and idle time of the whole run until then.
WAIT_ROW = _row(
    "", "tid work kind after_tid after_work delay_ns idle_ns lock_id so_far after_so_far", "<i8"
)
