/* A process's page table. It caches the regions that Python keeps, and is filled on demand. */
#pragma once
#include "tlb.h"

enum {
    PAGE_READ = UC_PROT_READ,
    PAGE_WRITE = UC_PROT_WRITE,
    PAGE_EXECUTE = UC_PROT_EXEC,
    PAGE_PROTECTION = UC_PROT_ALL,
    PAGE_SHARED = 8,
    PAGE_KNOWN = 16,
};
#define ENTRY_FLAG_BITS 5
/* Of a guest's addresses. */
#define ADDRESS_BITS 48

/* A frame above the flags. A known page without one is anonymous memory not yet touched. */
typedef uint32_t Entry;

typedef struct PageTable {
    Arena *arena;
    Tlb *tlb;
    /* If not null, asked about a page that is not known; answers through `pages_populate`. */
    void (*describe)(void *owner, uint64_t address);
    void *owner;
    void *root;
} PageTable;

typedef enum { TOUCH_DONE, TOUCH_REFUSED, TOUCH_NO_MEMORY } TouchResult;

typedef struct {
    TouchResult result;
    Entry entry;
    /* The frame that the page had before it was copied for writing, or 0. */
    uint32_t copied_from;
} Touch;

static inline uint32_t entry_frame(Entry entry)
{
    return entry >> ENTRY_FLAG_BITS;
}

/* Whether a store may reach the entry's frame without copying it first. */
static inline bool entry_owns_frame(const Arena *arena, Entry entry)
{
    const Frame *frame = &arena->frames[entry_frame(entry)];
    return entry & PAGE_SHARED || (frame->references == 1 && !(frame->flags & FRAME_FILE));
}

/* Gives the page a frame, its own if `writing`, provided that it allows all of `needed`. */
Touch pages_touch(PageTable *table, uint64_t address, int needed, bool writing);

/* Describes the pages not yet known: consecutive frames from `frame`, or untouched if it is 0. */
void pages_populate(PageTable *table, uint64_t start, uint64_t end, int flags, uint32_t frame);
void pages_protect(PageTable *table, uint64_t start, uint64_t end, int protection);
void pages_unmap(PageTable *table, uint64_t start, uint64_t end);
void pages_clear(PageTable *table);
void pages_move(PageTable *table, uint64_t start, uint64_t end, uint64_t destination);
void pages_copy(PageTable *table, PageTable *child);
uint64_t pages_resident(PageTable *table, uint64_t start, uint64_t end);

/* How many of these bytes, from the first on, allow `needed`. */
uint64_t pages_accessible(PageTable *table, uint64_t address, uint64_t size, int needed);
/* Copies between guest and host as the kernel would. Reading ends at a page that is not mapped. */
void pages_read(PageTable *table, uint64_t address, void *to, size_t size);
TouchResult pages_write(PageTable *table, uint64_t address, const void *from, size_t size,
                        int needed);
