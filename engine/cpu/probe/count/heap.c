/* Keeps each process's live allocations, and counts them by site. */
#include "count.h"

typedef struct {
    uint64_t address, size, born;
    uint32_t tid, context_id, call_block_id;
} Live;

/* Of one site's live blocks, since the latest peak. */
typedef struct {
    uint32_t tid, context_id, call_block_id;
    /* Those that have changed form a list. */
    uint32_t earlier_change;
    bool is_listed;
    int64_t count, bytes;
} Change;

/* One process's live allocations, by open addressing. An address of 0 is an empty cell. */
typedef struct Heap {
    Live *cells;
    size_t mask, length;
    uint64_t live_bytes, peak_bytes;
    uint32_t id;
    Table changes;
    /* The place plus one of the latest change that is on the list, or 0. */
    uint32_t latest_change;
} Heap;

static size_t home_of(const Heap *heap, uint64_t address)
{
    return address * 0x9e3779b97f4a7c15 >> 32 & heap->mask;
}

static Live *cell_for(Heap *heap, uint64_t address)
{
    size_t at = home_of(heap, address);
    while (heap->cells[at].address && heap->cells[at].address != address)
        at = (at + 1) & heap->mask;
    return &heap->cells[at];
}

static void grow(Heap *heap)
{
    Heap old = *heap;
    heap->mask = old.cells ? 2 * old.mask + 1 : 1023;
    heap->cells = allocate((heap->mask + 1) * sizeof *heap->cells);
    for (size_t i = 0; old.cells && i <= old.mask; i++)
        if (old.cells[i].address)
            *cell_for(heap, old.cells[i].address) = old.cells[i];
    free(old.cells);
}

/* Moves later cells up, so that no search stops short at the hole. */
static void remove_cell(Heap *heap, size_t hole)
{
    for (size_t at = hole; heap->cells[at = (at + 1) & heap->mask].address;) {
        size_t home = home_of(heap, heap->cells[at].address);
        if (((at - home) & heap->mask) >= ((at - hole) & heap->mask)) {
            heap->cells[hole] = heap->cells[at];
            hole = at;
        }
    }
    heap->cells[hole].address = 0;
    heap->length--;
}

static unsigned bit_length(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

static int64_t instructions_run(const Core *core)
{
    return core->profile->instructions + core_executed(core);
}

/* So the rows of peaks add up to what was live at the latest, with no walk over all sites. */
static void note_peak(Profile *profile, Heap *heap)
{
    heap->peak_bytes = heap->live_bytes;
    while (heap->latest_change) {
        Change *change = (Change *)heap->changes.rows + heap->latest_change - 1;
        if (change->count || change->bytes) {
            PeakRow *row = FIND_OR_ADD(profile->peaks, PeakRow, heap->id, change->tid,
                                       change->context_id, change->call_block_id);
            row->count += change->count;
            row->bytes += change->bytes;
        }
        heap->latest_change = change->earlier_change;
        *change = (Change){change->tid, change->context_id, change->call_block_id};
    }
}

/* `count` is 1 for an allocation, and -1 for a free. */
static void change_level(Core *core, Heap *heap, const Live *live, int count)
{
    int64_t bytes = count * (int64_t)live->size;
    Change *change =
        FIND_OR_ADD(heap->changes, Change, live->tid, live->context_id, live->call_block_id);
    change->count += count;
    change->bytes += bytes;
    if (!change->is_listed) {
        change->is_listed = true;
        change->earlier_change = heap->latest_change;
        heap->latest_change = change - (Change *)heap->changes.rows + 1;
    }
    LevelRow *row = FIND(core->profile->heap_levels, LevelRow, core->pid);
    if (!row) {
        row = ADD(core->profile->heap_levels, LevelRow, core->pid);
        row->peak_bytes = heap->live_bytes;
    }
    row->live_bytes = heap->live_bytes += bytes;
    if (row->live_bytes > row->peak_bytes)
        row->peak_bytes = row->live_bytes;
    if (heap->live_bytes > heap->peak_bytes)
        note_peak(core->profile, heap);
}

void heap_note_free(Core *core, uint64_t address)
{
    Heap *heap = core->space->heap;
    Live *live = heap && address ? cell_for(heap, address) : NULL;
    if (!live || !live->address)
        return;
    unsigned lifetime_class = bit_length(instructions_run(core) - live->born);
    FreeRow *row = FIND_OR_ADD(core->profile->frees, FreeRow, live->tid, live->context_id,
                               live->call_block_id, lifetime_class);
    row->count++;
    row->bytes += live->size;
    change_level(core, heap, live, -1);
    shadow_set(&core->space->data.sites, address, address + live->size, 0);
    remove_cell(heap, live - heap->cells);
}

void heap_note_allocation(Core *core, const HeapCall *call, uint64_t address)
{
    Heap *heap = core->space->heap;
    if (!heap) {
        heap = core->space->heap = allocate(sizeof *heap);
        *heap = (Heap){.id = core->profile->heaps++, .changes = TABLE(Change, 3)};
        grow(heap);
    }
    if (heap->length > heap->mask / 2)
        grow(heap);
    Live *live = cell_for(heap, address);
    if (live->address) {
        /* It was freed unseen, as by code inlined from the allocator. */
        core->profile->unseen_frees++;
        heap_note_free(core, address);
        live = cell_for(heap, address);
    }
    *live = (Live){address, call->size, instructions_run(core), core->tid, call->context_id,
                   call->call_block_id};
    heap->length++;
    AllocationRow *row =
        FIND_OR_ADD(core->profile->allocations, AllocationRow, core->tid, call->context_id,
                    call->call_block_id, bit_length(call->size - !!call->size));
    row->count++;
    row->bytes += call->size;
    if (call->size > row->largest_bytes)
        row->largest_bytes = call->size;
    change_level(core, heap, live, 1);
}

void heap_forget(Space *space)
{
    if (space->heap) {
        free(space->heap->cells);
        table_free(&space->heap->changes);
    }
    free(space->heap);
    space->heap = NULL;
}
