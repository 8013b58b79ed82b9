#include "heap.h"

#include <stdlib.h>

#include "calls.h"
#include "counts.h"
#include "hook.h"
#include "tlb.h"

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

Table allocations = TABLE(AllocationRow, 4), frees = TABLE(FreeRow, 4);
Table heap_levels = TABLE(LevelRow, 1);
GuestRegister call_registers[4];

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

static void change_level(Heap *heap, int64_t bytes)
{
    LevelRow *row = FIND(heap_levels, LevelRow, pid);
    if (!row) {
        row = ADD(heap_levels, LevelRow, pid);
        row->peak_bytes = heap->live_bytes;
    }
    row->live_bytes = heap->live_bytes += bytes;
    if (row->live_bytes > row->peak_bytes)
        row->peak_bytes = row->live_bytes;
}

/* What was allocated untraced, or before a fork, is not known and is not counted. */
static void note_free(uint64_t address)
{
    Heap *heap = current_space->heap;
    Live *live = heap && address ? cell_for(heap, address) : NULL;
    if (!live || !live->address)
        return;
    unsigned lifetime_class = bit_length(instructions_run() - live->born);
    FreeRow *row =
        FIND_OR_ADD(frees, FreeRow, live->tid, live->context_id, live->call_block_id, lifetime_class);
    row->count++;
    row->bytes += live->size;
    change_level(heap, -live->size);
    remove_cell(heap, live - heap->cells);
}

static void note_allocation(const HeapCall *call, uint64_t address)
{
    if (!current_space->heap)
        grow(current_space->heap = allocate(sizeof(Heap)));
    Heap *heap = current_space->heap;
    if (heap->length > heap->mask / 2)
        grow(heap);
    Live *live = cell_for(heap, address);
    if (live->address) {
        /* It was freed unseen, as by code inlined from the allocator. */
        note_free(address);
        live = cell_for(heap, address);
    }
    *live = (Live){address, call->size, instructions_run(), tid, call->context_id,
                   call->call_block_id};
    heap->length++;
    AllocationRow *row = FIND_OR_ADD(allocations, AllocationRow, tid, call->context_id,
                                     call->call_block_id, bit_length(call->size - !!call->size));
    row->count++;
    row->bytes += call->size;
    if (call->size > row->largest_bytes)
        row->largest_bytes = call->size;
    change_level(heap, call->size);
}

static uint64_t read_word(uint64_t address)
{
    uint64_t word = 0;
    guest_read(current_space, address, &word, stack_pointer.mask == UINT32_MAX ? 4 : 8, 0);
    return word;
}

static uint64_t argument(unsigned index)
{
    if (lib.target == TARGET_I386)
        return read_word(guest_register(stack_pointer) + 4 * (index + 1));
    return guest_register(call_registers[index + 1]);
}

void heap_enter(Allocator allocator)
{
    HeapCall *call = &stack->heap_call;
    if (call->depth || !stack->depth)
        return;
    *call = (HeapCall){allocator, context == UNKNOWN_CONTEXT ? NO_ID : context,
                       stack->pending.block_id, stack->depth,
                       stack->frames[stack->depth - 1].return_pc};
    uint64_t first = argument(0);
    switch (allocator) {
    case ALLOCATOR_MALLOC: call->size = first; break;
    case ALLOCATOR_CALLOC: call->size = first * argument(1); break;
    case ALLOCATOR_MEMALIGN:
    case ALLOCATOR_REALLOC: call->size = argument(1); break;
    case ALLOCATOR_REALLOCARRAY: call->size = argument(1) * argument(2); break;
    case ALLOCATOR_POSIX_MEMALIGN: call->size = argument(2); break;
    default: note_free(first);
    }
    call->pointer = first;
}

void heap_leave(uint64_t pc)
{
    HeapCall *call = &stack->heap_call;
    call->depth = 0;
    /* An exception leaves to another place, and with no result. */
    if (call->allocator == ALLOCATOR_FREE || pc != call->return_pc)
        return;
    uint64_t result = guest_register(call_registers[0]);
    if (call->allocator == ALLOCATOR_POSIX_MEMALIGN)
        result = (uint32_t)result ? 0 : read_word(call->pointer);
    bool resizes = call->allocator == ALLOCATOR_REALLOC || call->allocator == ALLOCATOR_REALLOCARRAY;
    if (resizes && (result || !call->size))
        note_free(call->pointer);
    if (result && tracing)
        note_allocation(call, result);
}

void heap_free(Space *space)
{
    if (space->heap)
        free(space->heap->cells);
    free(space->heap);
}
