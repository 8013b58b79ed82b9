/* Follows the guest's allocations, from the calls of its allocator and their results. */
#pragma once
#include "counter.h"
#include "pages.h"

/* How a function takes its arguments: `Allocator` in stops.py. It is kept above a `watch`. */
typedef enum {
    ALLOCATOR_NONE,
    ALLOCATOR_MALLOC,
    ALLOCATOR_CALLOC,
    ALLOCATOR_REALLOC,
    ALLOCATOR_REALLOCARRAY,
    ALLOCATOR_MEMALIGN,
    ALLOCATOR_POSIX_MEMALIGN,
    ALLOCATOR_FREE,
} Allocator;
#define ALLOCATOR_SHIFT 4

/* A thread's outermost call of the allocator, while it lasts. */
typedef struct {
    Allocator allocator;
    uint32_t context_id, call_block_id;
    size_t depth;
    uint64_t return_pc, size, pointer;
} HeapCall;

typedef ROW {
    uint32_t tid, context_id, call_block_id, size_class;
    uint64_t count, bytes, largest_bytes;
} AllocationRow;
typedef ROW { uint32_t tid, context_id, call_block_id, lifetime_class; uint64_t count, bytes; } FreeRow;
typedef ROW { uint32_t pid; uint64_t live_bytes, peak_bytes; } LevelRow;

extern Table allocations, frees, heap_levels;
/* The result, then the first three arguments. i386 has those on the stack. */
extern GuestRegister call_registers[4];

/* The callee's first block is about to run. */
void heap_enter(Allocator allocator);
/* The stack has become shallower than that call. */
void heap_leave(uint64_t pc);
void heap_free(Space *space);
