/* Follows the guest's allocations, from the calls of its allocator and their results. */
#include "count.h"

typedef struct {
    uint64_t address, size, born;
    uint32_t tid, context_id, call_block_id;
} Live;

/* One process's live allocations, by open addressing. An address of 0 is an empty cell. */
typedef struct Heap {
    Live *cells;
    size_t mask, length;
    uint64_t live_bytes;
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

static void change_level(Core *core, Heap *heap, int64_t bytes)
{
    LevelRow *row = FIND(core->profile->heap_levels, LevelRow, core->pid);
    if (!row) {
        row = ADD(core->profile->heap_levels, LevelRow, core->pid);
        row->peak_bytes = heap->live_bytes;
    }
    row->live_bytes = heap->live_bytes += bytes;
    if (row->live_bytes > row->peak_bytes)
        row->peak_bytes = row->live_bytes;
}

/* What was allocated untraced, or before a fork, is not known and is not counted. */
static void note_free(Core *core, uint64_t address)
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
    change_level(core, heap, -live->size);
    shadow_set(&core->space->data.sites, address, address + live->size, 0);
    remove_cell(heap, live - heap->cells);
}

static void note_allocation(Core *core, const HeapCall *call, uint64_t address)
{
    if (!core->space->heap)
        grow(core->space->heap = allocate(sizeof(Heap)));
    Heap *heap = core->space->heap;
    if (heap->length > heap->mask / 2)
        grow(heap);
    Live *live = cell_for(heap, address);
    if (live->address) {
        /* It was freed unseen, as by code inlined from the allocator. */
        note_free(core, address);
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
    change_level(core, heap, call->size);
}

void heap_enter(Core *core, int allocator)
{
    Stack *stack = core->stack;
    HeapCall *call = &stack->heap_call;
    if (call->depth || !stack->depth)
        return;
    *call = (HeapCall){allocator, core_context_id(core), stack->pending.block_id, stack->depth,
                       stack_top(stack)->return_pc};
    uint64_t first = core_argument(core, 0);
    switch (allocator) {
    case ALLOCATOR_MALLOC: call->size = first; break;
    case ALLOCATOR_CALLOC: call->size = first * core_argument(core, 1); break;
    case ALLOCATOR_MEMALIGN:
    case ALLOCATOR_REALLOC: call->size = core_argument(core, 1); break;
    case ALLOCATOR_REALLOCARRAY: call->size = core_argument(core, 1) * core_argument(core, 2); break;
    case ALLOCATOR_POSIX_MEMALIGN: call->size = core_argument(core, 2); break;
    default: note_free(core, untagged(first));
    }
    call->pointer = untagged(first);
    if (core->profile->simulates && allocator != ALLOCATOR_FREE)
        call->site = data_site(core_data(core), call->context_id, call->call_block_id);
    core_data(core)->allocating = call->site;
}

void heap_leave(Core *core, uint64_t pc)
{
    HeapCall *call = &core->stack->heap_call;
    uint16_t site = call->site;
    call->depth = call->site = core_data(core)->allocating = 0;
    /* An exception leaves to another place, and with no result. */
    if (call->allocator == ALLOCATOR_FREE || pc != call->return_pc)
        return;
    uint64_t result = register_value(core->registers.result);
    if (call->allocator == ALLOCATOR_POSIX_MEMALIGN)
        result = (uint32_t)result ? 0 : pages_peek_word(&core->space->pages, call->pointer);
    bool resizes =
        call->allocator == ALLOCATOR_REALLOC || call->allocator == ALLOCATOR_REALLOCARRAY;
    if (resizes && (result || !call->size))
        note_free(core, call->pointer);
    if (!(result = untagged(result)))
        return;
    if (core->profile->counts_heap && core->profile->tracing)
        note_allocation(core, call, result);
    shadow_set(&core->space->data.sites, result, result + call->size, site);
}

void heap_forget(Space *space)
{
    if (space->heap)
        free(space->heap->cells);
    free(space->heap);
    space->heap = NULL;
}
