/* The state of counting: what belongs to one core, and what all cores count into. */
#pragma once
#include "../simulate/units.h"
#include "../unicorn/cpu.h"
#include "cpython_code.h"
#include "jvm.h"
#include "parked.h"

typedef ROW { uint32_t tid, block_id; uint64_t count; } CountRow;
typedef ROW { uint32_t tid, context_id, block_id; uint64_t count; } ContextCountRow;
/* From the block's end to where the thread went on. */
typedef ROW { uint32_t tid, block_id; int32_t distance; uint64_t count; } ExitRow;
typedef ROW {
    uint32_t tid, caller_context_id, call_block_id, callee_block_id, callee_context_id;
    uint64_t count;
} CallRow;
typedef ROW {
    uint32_t tid, context_id, call_block_id, size_class;
    uint64_t count, bytes, largest_bytes;
} AllocationRow;
typedef ROW {
    uint32_t tid, context_id, call_block_id, lifetime_class;
    uint64_t count, bytes;
} FreeRow;
/* What a new peak of the heap has added to a site's live blocks, or taken away. */
typedef ROW { uint32_t heap_id, tid, context_id, call_block_id; int64_t count, bytes; } PeakRow;
typedef ROW { uint32_t pid; uint64_t live_bytes, peak_bytes; } LevelRow;
/* An interpreter's own instructions, for one line of a function. */
typedef ROW { uint32_t tid, block_id, line; uint64_t count; } LineRow;

/* Its id is its place in the table. */
typedef struct {
    uint32_t parent_id, entry_block_id;
    /* Whether its function is on the path to it already. */
    bool repeats;
    bool interpreted;
} Context;

/* The block for some work of the kernel's, within the work that entered the kernel or NO_ID. */
typedef struct {
    uint32_t entry, work, block_id;
    int is_fault;
    uint64_t weight;
} KernelBlock;

typedef struct {
    Table blocks;
    /* Fills in all but the first two fields, or gives false. */
    bool (*name)(void *owner, KernelBlock *block);
    void *owner;
    /* The weight of all that was counted, traced or not. */
    uint64_t work;
} Kernel;

typedef struct {
    bool follows_calls, simulates;
    /* Whether contexts and calls are counted while tracing. */
    bool counts_calls;
    /* Whether allocations are. Where caches are simulated, their addresses are noted either way. */
    bool counts_heap;
    bool tracing;
    /* `counts_calls` and `tracing`. The stacks are followed either way. */
    bool counting_calls;
    /* Those run before the processor last started. */
    int64_t instructions;
    /* The counters that hold executions, all of the thread that ran last. */
    Counter *counted;
    Table counts, exits, context_counts, calls, allocations, frees, heap_levels, peaks, contexts;
    Table lines;
    size_t context_limit;
    /* The heaps so far, and the blocks whose address was given out again with no free seen. */
    uint64_t heaps, unseen_frees;
    Kernel kernel;
    CPython cpython;
} Profile;

/* A process's address space. */
typedef struct {
    PageTable pages;
    uint64_t data_tag;
    struct Heap *heap;
    struct Arenas *arenas;
    /* Null unless it runs one. */
    HotSpot *hotspot;
    DataMap data;
    Parking *parking;
} Space;

typedef struct {
    /* Instructions that may still run. The last block takes it below 0. */
    int64_t budget;
    /* The block that began last; between runs, the thread's copy of its last. */
    Counter *latest;
    /* Those of the guest's core that it stands for at present. */
    Units *units;
    /* The running thread's. */
    uint32_t context, tid, pid;
    int detail;
    Stack *stack;
    Space *space;
    Profile *profile;
    /* The budget that this run of the processor began with. */
    int64_t granted;
    /* Where the processor last stopped. */
    uint64_t stopped_pc;
    CallRegisters registers;
    /* The block in which the processor stopped, until it is known how much of it ran. */
    const Block *trapped;
} Core;

/* Both must be all zeroes. */
void profile_init(Profile *profile);
void core_init(Core *core, Profile *profile, Simulation *simulation);

/* One of the first three, of the C function whose first block is about to run. */
uint64_t core_argument(Core *core, unsigned index);

static inline Data *core_data(const Core *core)
{
    return &core->units->simulation->events.data;
}

/* Since the processor last started. */
static inline int64_t core_executed(const Core *core)
{
    return core->granted - core->budget;
}

/* The running thread's context, or NO_ID. */
static inline uint32_t core_context_id(const Core *core)
{
    return core->context == UNKNOWN_CONTEXT ? NO_ID : core->context;
}
