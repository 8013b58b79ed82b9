"""Reports by process, thread, block, category, instruction, window and system call."""

from blockwatt.analysis.reports import blocks, mix
from blockwatt.analysis.reports.syscalls import read_syscalls
from blockwatt.analysis.run import tasks, timeline
from blockwatt.analysis.run.profile import FREE
from blockwatt.analysis.run.question import Answer, Entry, Kind, Question, costliest

COSTS = "share joules seconds cycles instructions"
MISSES = "l1d_misses? mispredictions? l2_misses? l1i_misses?"
_CATEGORY_FIELDS = "name cycles_each power_w cycles_typed power_typed penalty_cycles penalty_joules"


def _processes(q: Question) -> Answer:
    return costliest(
        Entry(
            (p.name, p.pid, p.parent_pid, p.command, p.state, p.exit_code, p.signal),
            p.cost,
            p.misses,
        )
        for p in tasks.processes(q.profile, q.selection)
        if q.selection.scope.pid in (None, p.pid)
    )


def _threads(q: Question) -> Answer:
    threads = tasks.threads(q.profile, q.selection)
    return costliest(Entry((t.name, t.pid, t.tid), t.cost, t.misses) for t in threads)


def _blocks(q: Question) -> Answer:
    top = blocks.top_blocks(q.profile, q.selection, order="joules", limit=q.limit)
    entries = [
        Entry((b.name, b.pid, b.block_id, b.pc, b.image, b.mode, b.count), b.cost, b.misses)
        for b in top.rows
    ]
    return Answer(entries, top.matched)


def _categories(q: Question) -> Answer:
    found = mix.categories(q.profile, q.selection)
    every = [c for c in (*found.rows, found.undefined) if c.cost.instructions]
    answer = costliest(
        Entry(tuple(getattr(c, field) for field in _CATEGORY_FIELDS.split()), c.cost)
        for c in (*every, *found.penalties)
    )
    return answer._replace(notes=apportioned_to_instructions(q))


def _instructions(q: Question) -> Answer:
    forms = mix.forms(q.profile, q.selection)
    entries = [Entry((f.form, f.mnemonic, f.mode, f.category), f.cost) for f in forms]
    penalties = mix.categories(q.profile, q.selection).penalties
    entries += [Entry((each.name, None, None, each.name), each.cost) for each in penalties]
    return costliest(entries)._replace(notes=apportioned_to_instructions(q))


def apportioned_to_instructions(q: Question) -> list[str]:
    if q.profile.model != "pipeline":
        return []
    return ["Where no figure is typed, a block's cost is apportioned among its instructions."]


def _windows(q: Question) -> Answer:
    entries = [
        Entry((f"window {w.window}", w.window, w.start_seconds, w.end_seconds), w.cost, w.misses)
        for w in timeline.windows(q.profile, q.selection)
        if q.selection.scope.window in (None, w.window)
    ]
    return Answer(entries, len(entries))


def _syscalls(q: Question) -> Answer:
    entries = [
        Entry((s.name, s.pid, s.calls, s.errors, s.bytes_read, s.bytes_written), FREE)
        for s in read_syscalls(q.source, q.profile.facts, q.selection.scope.pid)
    ]
    note = (
        "System calls are counted over the whole run, traced or not. They cost nothing here, "
        "since the kernel's instructions are not counted."
    )
    return Answer(entries, len(entries), [note])


PROCESSES = Kind(
    _processes,
    "name pid parent_pid command state exit_code signal",
    f"{COSTS} {MISSES} pid command",
    misses=True,
)
THREADS = Kind(_threads, "name pid tid", f"{COSTS} {MISSES} pid tid name", misses=True)
BLOCKS = Kind(
    _blocks,
    "name pid block_id pc image mode count",
    f"share joules cycles count {MISSES} pid pc name",
    misses=True,
)
CATEGORIES = Kind(
    _categories,
    _CATEGORY_FIELDS,
    "share joules seconds? cycles instructions cycles_each power_w name",
)
INSTRUCTIONS = Kind(
    _instructions, "name mnemonic mode category", "share joules cycles instructions category name"
)
WINDOWS = Kind(
    _windows,
    "name window start_seconds end_seconds",
    f"{COSTS} start_seconds end_seconds name",
    misses=True,
)
SYSCALLS = Kind(
    _syscalls,
    "name pid calls errors bytes_read bytes_written",
    "calls errors bytes_read bytes_written pid name",
)
