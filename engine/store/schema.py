"""The private tables of a run file. Only the views in `views.py` are public.

Tables have no keys, since DuckDB's indexes would slow every append. Where a table is said to
"add up", one key may have several rows, and a reader sums them.
"""

import re

from blockwatt.base.events import EVENTS

#: Raised by each change of the tables after a release, along with a step in `migrations.py`.
FORMAT_VERSION = 5

#: Lets DuckDB 1.x clients read the file.
STORAGE_VERSION = "v1.0.0"

_FACTS = """
CREATE SCHEMA _raw;

-- One row, whose shape no later format may change.
CREATE TABLE _raw.format (version INTEGER, blockwatt_version VARCHAR);

-- One row, written once. only_images are those that it shows unless asked for others. The value
-- of an inherited variable is NULL.
CREATE TABLE _raw.run (
    argv VARCHAR[], command VARCHAR, environment MAP(VARCHAR, VARCHAR), program_path VARCHAR,
    program_sha256 VARCHAR, isa VARCHAR, sysroot VARCHAR, cpus INTEGER, clock_rate BIGINT,
    time_slice BIGINT, features VARCHAR[], host VARCHAR, started_at TIMESTAMP, calls BOOLEAN,
    cache VARCHAR, trace_from VARCHAR[], trace_until VARCHAR[], only_images VARCHAR[],
    heap BOOLEAN, strict VARCHAR[], penalty VARCHAR);

-- One row: see Recording.
CREATE TABLE _raw.recording (
    device_toml VARCHAR, model VARCHAR, max_instructions BIGINT, seed BIGINT, net BOOLEAN,
    tracing BOOLEAN, steered BOOLEAN);
-- The first of the host's files that guests ran, read or wrote.
CREATE TABLE _raw.files (host_path VARCHAR);

-- One row, replaced at every commit: see RunStatus.
CREATE TABLE _raw.progress (
    state VARCHAR, exit_status INTEGER, tracing BOOLEAN, instructions BIGINT, clock_ns BIGINT,
    wall_seconds DOUBLE, instructions_per_second DOUBLE, output_dropped_bytes BIGINT,
    revision BIGINT, timeline_revision BIGINT, pricing_revision BIGINT,
    details_revision BIGINT, sums_revision BIGINT);

-- One row: what the tables of PRICES rest on. They are current if they were made by today's
-- checksum at progress's revision; both are NULL from a change of device until they are made again.
-- The errors are relative, and NULL for what the run did not simulate.
CREATE TABLE _raw.pricing (
    device VARCHAR, model VARCHAR, frequency_hz DOUBLE, device_toml VARCHAR, checksum BIGINT,
    revision BIGINT, notes VARCHAR[], clocks VARCHAR{errors});

-- host_path is NULL for anonymous memory. code_segments has the file offset, address and size of
-- each executable segment, one after another: what a debug file needs once the image is gone.
CREATE TABLE _raw.images (
    image_id INTEGER, name VARCHAR, host_path VARCHAR, build_id VARCHAR, sha256 VARCHAR,
    code_segments UBIGINT[]);
-- Only those that name a block. Ids count up from 0. Where a JIT gave the name (generated),
-- file_offset is its address.
CREATE TABLE _raw.symbols (
    symbol_id INTEGER, image_id INTEGER, name VARCHAR, file_offset UBIGINT, size UBIGINT,
    generated BOOLEAN);
-- Ids count up from 0. symbol_id is NULL where no symbol covers the block; a JIT's names may
-- fill it in later. file_offset is the address in anonymous memory.
CREATE TABLE _raw.blocks (
    block_id INTEGER, image_id INTEGER, file_offset UBIGINT, pc UBIGINT, mode VARCHAR,
    it_state UTINYINT, instructions INTEGER, code BLOB, disassembly VARCHAR, symbol_id INTEGER);
-- What each block with no instructions stands for: see costs/devices/kernel_work.py. syscall is
-- NULL for work outside any.
CREATE TABLE _raw.kernel_blocks (block_id INTEGER, syscall VARCHAR, work VARCHAR);
-- The other blocks with no instructions. Each stands for a function that an interpreter runs: it
-- is called, and is the entry block of contexts, but has no counts. line is 0 if it is not known.
-- Its later blocks stand for those of its lines that make calls.
CREATE TABLE _raw.interpreted_blocks (block_id INTEGER, file VARCHAR, line BIGINT);
-- The blocks from one file_offset up to another are an interpreter's own code. Where it runs in an
-- interpreted function's context, or is called there by more of the same, it is that function's.
CREATE TABLE _raw.interpreters (image_id INTEGER, start_offset UBIGINT, end_offset UBIGINT);
-- The source of a generated symbol's code, from that many bytes into it on.
CREATE TABLE _raw.generated_lines (
    symbol_id INTEGER, byte_offset INTEGER, file VARCHAR, line INTEGER);
-- What categories are made of. Ids count up from 0.
CREATE TABLE _raw.forms (form_id INTEGER, mode VARCHAR, name VARCHAR, mnemonic VARCHAR);
-- One row for each instruction of each block, in order of block_id and byte_offset.
-- line is its place in the block's disassembly, counted from 1.
CREATE TABLE _raw.instructions (
    block_id INTEGER, line INTEGER, byte_offset INTEGER, form_id INTEGER);

-- command is argv as a shell would read it. The last three say where a signal killed it.
CREATE TABLE _raw.processes (
    pid INTEGER, parent_pid INTEGER, argv VARCHAR[], command VARCHAR, state VARCHAR,
    started_ns BIGINT, ended_ns BIGINT, exit_code INTEGER, signal VARCHAR,
    signal_pc UBIGINT, signal_image VARCHAR, signal_symbol VARCHAR);
CREATE TABLE _raw.threads (tid INTEGER, pid INTEGER, name VARCHAR);
CREATE TABLE _raw.syscalls (
    pid INTEGER, name VARCHAR, calls BIGINT, errors BIGINT, bytes_read BIGINT,
    bytes_written BIGINT, network_bytes BIGINT);
CREATE TABLE _raw.notes (note_id INTEGER, kind VARCHAR, text VARCHAR);
-- The latest output to a terminal. position counts the bytes of both streams before the chunk.
CREATE TABLE _raw.output (position BIGINT, stream UTINYINT, data BLOB);

-- Exact executions. Adds up. Windows count from 1.
CREATE TABLE _raw.counts (window_id INTEGER, tid INTEGER, block_id INTEGER, count BIGINT);
-- Those of them that went on at the next address (distance 0), or that an indirect jump took so
-- many bytes from there. All others went where the block's last instruction says. Adds up.
CREATE TABLE _raw.exits (
    window_id INTEGER, tid INTEGER, block_id INTEGER, distance INTEGER, count BIGINT);

-- One row an epoch; the last may still grow. window_id is NULL while tracing is off. The idle
-- time comes first. Merged epochs take the number of the first, and raise timeline_revision.
-- kernel_work is in instructions' worth, and counted whether traced or not.
CREATE TABLE _raw.epochs (
    epoch INTEGER, window_id INTEGER, instructions BIGINT, idle_ns BIGINT, kernel_work BIGINT);
-- The same executions as in counts, by epoch. Adds up.
CREATE TABLE _raw.timeline (epoch INTEGER, tid INTEGER, block_id INTEGER, count BIGINT);

-- What each thread did in each epoch, traced or not. Work is instructions and the kernel's work;
-- a thread's sum of it so far names a place in its life. Adds up. Epochs keep the numbers that
-- they had before any merge.
CREATE TABLE _raw.work (epoch INTEGER, tid INTEGER, work BIGINT, instructions BIGINT);
-- At that place, a thread had to follow a place of another, or else (after_tid 0) let a time pass,
-- for idle_ns of which no thread ran. kind is a waits.WaitKind; lock_id is -1 for none. Where
-- waits were too many to keep, a sample of them stands for the rest, and its places are moved.
CREATE TABLE _raw.waits (
    tid INTEGER, work BIGINT, kind UTINYINT, after_tid INTEGER, after_work BIGINT, delay_ns BIGINT,
    idle_ns BIGINT, lock_id INTEGER);
-- From that place on: the cores that a thread may run on, [-1] for any, and its weight. A thread
-- begins with any and 1024.
CREATE TABLE _raw.placements (tid INTEGER, work BIGINT, cpus INTEGER[], weight INTEGER);
-- A futex and a place that waited on it: see waits.Lock.
CREATE TABLE _raw.locks (
    lock_id INTEGER, pid INTEGER, address UBIGINT, name VARCHAR, context_id INTEGER,
    block_id INTEGER, waits BIGINT);

-- The rest is empty in runs that did not record it. All counts add up.

-- The calling-context tree, which all threads share. A context is the function that holds its
-- entry block, reached from its parent's; a root has no parent. A call of a function that is on
-- the path already gives a "repeat" context, of which no path has two in a row. So the set of
-- functions on a path is exact, but a repeat's parent need not be its caller.
CREATE TABLE _raw.contexts (context_id INTEGER, parent_context_id INTEGER, entry_block_id INTEGER);
-- The same executions as in counts. A block may lie outside its context's function: a PLT stub,
-- a cold part, code jumped into, or a callee for which the tree had no room.
CREATE TABLE _raw.context_counts (
    window_id INTEGER, tid INTEGER, context_id INTEGER, block_id INTEGER, count BIGINT);
-- Tail calls too. The callee's context may be the caller's, or one of its ancestors.
-- call_block_id is NULL for a signal handler.
CREATE TABLE _raw.calls (
    window_id INTEGER, tid INTEGER, caller_context_id INTEGER, call_block_id INTEGER,
    callee_block_id INTEGER, callee_context_id INTEGER, count BIGINT);
-- The interpreter's own instructions, for each line of the function that the block stands for.
CREATE TABLE _raw.interpreted_lines (
    window_id INTEGER, tid INTEGER, block_id INTEGER, line UINTEGER, instructions BIGINT);

-- Counts from here on are estimates where the run was sampled, and standard_error is that of a
-- unit's total.
CREATE TABLE _raw.edges (from_block_id INTEGER, to_block_id INTEGER, count BIGINT);
CREATE TABLE _raw.accesses (
    window_id INTEGER, tid INTEGER, block_id INTEGER, reads BIGINT, writes BIGINT);
-- What was simulated. Each unit counts one event of base/events.py. shape has the figures of its
-- section of a device file, as JSON. fed_by lists the units whose events reach it. Units with the
-- same "stack" in their shape are one cache or TLB at several sizes, smallest first. Each has in
-- _raw.events only what the next does not, so its own events are its rows and those of the rest.
CREATE TABLE _raw.units (
    unit_id INTEGER, event VARCHAR, shape VARCHAR, fed_by INTEGER[], standard_error DOUBLE);
-- line is that of the load or store in _raw.instructions, and data_id says what it reached. Both
-- are 0 for a fetch or a branch, and line is -1 throughout a run that did not note it. The columns
-- after count are the CACHE_DETAILS of base/events.py. A fetch of code is a read.
CREATE TABLE _raw.events (
    unit_id INTEGER, window_id INTEGER, tid INTEGER, block_id INTEGER, line SMALLINT,
    data_id INTEGER, count BIGINT, writes BIGINT, streamed BIGINT, write_backs BIGINT,
    strided BIGINT, whole_lines BIGINT);
-- How the units saw a thread's traced instructions in an epoch. Those that were not sampled were
-- simulated in full, and of these the warmed ones after a replay of what came before. weighed is
-- the sum, over the sampled ones, of what a sample then counted for. A part is the time from one
-- edge of any span to the next, named by its first epoch; it is -1 unless part_events has its
-- events. What is exact and in no part has no row. Epochs keep the numbers that they had before
-- any merge.
CREATE TABLE _raw.coverage (
    window_id INTEGER, epoch INTEGER, tid INTEGER, part INTEGER, instructions BIGINT,
    warmed BIGINT, sampled BIGINT, weighed BIGINT);
-- Some of _raw.events again.
CREATE TABLE _raw.part_events (
    unit_id INTEGER, part INTEGER, tid INTEGER, block_id INTEGER, count BIGINT, writes BIGINT,
    streamed BIGINT, write_backs BIGINT, strided BIGINT, whole_lines BIGINT);
-- What the addresses of events belonged to: see protocol.DataKind. A site of the heap has no name,
-- but the allocator's context if it was traced, and the blocks that made the latest calls, the
-- allocator's first; [-1] for none.
CREATE TABLE _raw.data (
    data_id INTEGER, kind VARCHAR, name VARCHAR, image VARCHAR, size_bytes BIGINT, tid INTEGER,
    context_id INTEGER, block_ids INTEGER[]);

-- A named stretch of whole epochs, both ends included; last_epoch is NULL while it is open. In
-- a run with too many to keep apart, an end may lie within merged epochs.
CREATE TABLE _raw.spans (
    span_id INTEGER, name VARCHAR, tid INTEGER, whole_process BOOLEAN, first_epoch INTEGER,
    last_epoch INTEGER);

-- In the next six, an id is -1 where there is none. Size class n has the sizes above 2^(n-1) up
-- to 2^n bytes; lifetime class n those below 2^n instructions. A site of the heap is the thread
-- that allocated, the allocator's own context and the block that called it.
CREATE TABLE _raw.allocations (
    tid INTEGER, context_id INTEGER, call_block_id INTEGER, size_class INTEGER, count BIGINT,
    bytes BIGINT, largest_bytes UBIGINT);
CREATE TABLE _raw.frees (
    tid INTEGER, context_id INTEGER, call_block_id INTEGER, lifetime_class INTEGER, count BIGINT,
    bytes BIGINT);
-- What was live when a heap was largest. Each program that a process runs has a heap of its own.
-- Rows add up, and may be negative.
CREATE TABLE _raw.heap_peaks (
    heap_id INTEGER, tid INTEGER, context_id INTEGER, call_block_id INTEGER, count BIGINT,
    bytes BIGINT);
-- At the end of each epoch in which a process used its heap, and the most within it. Epochs keep
-- the numbers that they had before any merge.
CREATE TABLE _raw.heap_levels (epoch INTEGER, pid INTEGER, live_bytes BIGINT, peak_bytes BIGINT);
-- Reads, writes and syncs by the place that made them: see protocol.Transfer.
CREATE TABLE _raw.transfers (
    window_id INTEGER, tid INTEGER, context_id INTEGER, block_id INTEGER, operation VARCHAR,
    target VARCHAR, size_class INTEGER, calls BIGINT, continuations BIGINT, bytes BIGINT);
CREATE TABLE _raw.violations (
    window_id INTEGER, tid INTEGER, context_id INTEGER, block_id INTEGER, policy VARCHAR,
    syscall VARCHAR, target VARCHAR, calls BIGINT);
"""

#: What `engine/pricing` works out from the rest. Only those of today's format are ever read.
_PRICES = """
-- For one execution: the mean over the run.
CREATE TABLE _raw.block_prices (block_id INTEGER, cycles DOUBLE, seconds DOUBLE, joules DOUBLE);
-- What a row of counts costs beyond its block's mean, and the events that it met in the units that
-- stand for the device's. Rows of zeros are left out.
CREATE TABLE _raw.row_extras (
    window_id INTEGER, tid INTEGER, block_id INTEGER, cycles DOUBLE, seconds DOUBLE,
    joules DOUBLE{events});
-- Each block's misses on some data, and their cost. An event that the device lacks is NULL.
CREATE TABLE _raw.data_costs (
    data_id INTEGER, block_id INTEGER, cycles DOUBLE, seconds DOUBLE, joules DOUBLE{events});
-- What each thread cost in each epoch.
CREATE TABLE _raw.cell_costs (
    epoch INTEGER, tid INTEGER, instructions BIGINT, cycles DOUBLE, seconds DOUBLE, joules DOUBLE);
-- The time axis. window_id is 0 while tracing is off.
CREATE TABLE _raw.epoch_times (
    epoch INTEGER, window_id INTEGER, untraced_instructions BIGINT, idle_seconds DOUBLE,
    duration_seconds DOUBLE, elapsed_seconds DOUBLE);
-- What is used beside the traced code. outer_joules is the part of idle_joules beyond the cores.
CREATE TABLE _raw.epoch_energy (
    epoch INTEGER, idle_joules DOUBLE, untraced_joules DOUBLE, outer_joules DOUBLE);
-- One row.
CREATE TABLE _raw.covers (energy_covers VARCHAR);
-- The fields of the next three are those of engine/pricing/schedule.py.
CREATE TABLE _raw.pieces (
    core BIGINT, tid BIGINT, epoch BIGINT, start_seconds DOUBLE, end_seconds DOUBLE,
    busy_seconds DOUBLE, instructions BIGINT, cycles DOUBLE, joules DOUBLE,
    untraced_joules DOUBLE, traced BOOLEAN);
CREATE TABLE _raw.path_steps (
    step INTEGER, tid BIGINT, core BIGINT, start_seconds DOUBLE, end_seconds DOUBLE,
    busy_seconds DOUBLE, waited_for VARCHAR, waited_seconds DOUBLE, after_tid BIGINT,
    lock_id BIGINT);
CREATE TABLE _raw.lock_waits (
    lock_id BIGINT, tid BIGINT, waited_seconds DOUBLE, critical_seconds DOUBLE);
CREATE TABLE _raw.cores (core INTEGER, cluster VARCHAR, frequency_hz DOUBLE, enabled BOOLEAN);
-- What others cost while a function was on the stack: its inclusive cost less its own.
CREATE TABLE _raw.callee_costs (
    function_id INTEGER, instructions BIGINT, cycles DOUBLE, seconds DOUBLE, joules DOUBLE);
-- What a function gains or loses when interpreters' work is given to the functions that they ran.
-- count is of blocks.
CREATE TABLE _raw.moved_costs (
    function_id INTEGER, calls BIGINT, count BIGINT, instructions BIGINT, cycles DOUBLE,
    seconds DOUBLE, joules DOUBLE{events});
CREATE TABLE _raw.form_categories (form_id INTEGER, category VARCHAR);
CREATE TABLE _raw.category_costs (
    name VARCHAR, cycles_each DOUBLE, power_w DOUBLE, cycles_typed BOOLEAN, power_typed BOOLEAN,
    instructions BIGINT, cycles DOUBLE, seconds DOUBLE, joules DOUBLE, penalty_cycles DOUBLE,
    penalty_joules DOUBLE);
"""


def _columns(definitions: str) -> dict[str, str]:
    return dict(re.findall(r"CREATE TABLE _raw\.(\w+) \(([^;]*)\);", definitions))


TABLES = (_FACTS + _PRICES).format(
    errors="".join(f", {event.name}_error DOUBLE" for event in EVENTS) + ", sampling_error DOUBLE",
    events="".join(f", {event.name} BIGINT" for event in EVENTS),
)
#: Each table's column definitions.
COLUMNS = _columns(TABLES)
#: Those that every file of this format has. One with other events has another checksum too.
FIXED_COLUMNS = _columns((_FACTS + _PRICES).format(errors="", events=""))
PRICES = tuple(_columns(_PRICES))


def column_types(table: str, tables: dict[str, str] = COLUMNS) -> dict[str, str]:
    return dict(re.findall(r"([a-z]\w*) ([A-Z]+(?:\[\]|\(.*?\))?)", tables[table]))
