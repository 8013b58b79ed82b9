/* A process's page table. It caches the regions that Python keeps, and is filled on demand. */
#pragma once
#include "frames.h"

enum { PAGE_READ = 1, PAGE_WRITE = 2, PAGE_EXECUTE = 4, PAGE_SHARED = 8, PAGE_KNOWN = 16 };
#define PAGE_PROTECTION (PAGE_READ | PAGE_WRITE | PAGE_EXECUTE)
#define ENTRY_FLAG_BITS 5

/* A frame above the flags. A known page without one is anonymous memory not yet touched. */
typedef uint32_t Entry;

/* Above every guest address. Code has odd tags, and data even ones. */
#define TAG_SHIFT 48

typedef struct Space {
    void *root;
    /* Asked about a page that is not known; answers through space_populate. */
    void (*describe)(struct Space *space, uint64_t address);
    void *owner;
    /* In the top bits, to tell its data from that of others in a simulated cache. */
    uint64_t tag;
    struct Heap *heap;
} Space;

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
static inline bool entry_owns_frame(Entry entry)
{
    const Frame *frame = &frames[entry_frame(entry)];
    return entry & PAGE_SHARED || (frame->references == 1 && !(frame->flags & FRAME_FILE));
}

/* Each change reports the pages whose TLB entries it outdates. */
extern void (*pages_changed)(Space *space, uint64_t start, uint64_t end);

/* The page's entry, or 0 if nothing is mapped there. Gives it no frame. */
Entry space_entry(Space *space, uint64_t address);

/* Gives the page a frame, its own if `writing`, provided that it allows all of `needed`. */
Touch space_touch(Space *space, uint64_t address, int needed, bool writing);

/* Describes the pages not yet known: consecutive frames from `frame`, or untouched if it is 0. */
void space_populate(Space *space, uint64_t start, uint64_t end, int flags, uint32_t frame);
void space_protect(Space *space, uint64_t start, uint64_t end, int protection);
void space_unmap(Space *space, uint64_t start, uint64_t end);
void space_move(Space *space, uint64_t start, uint64_t end, uint64_t destination);
void space_copy(Space *space, Space *child);
uint64_t space_resident(Space *space, uint64_t start, uint64_t end);
void space_clear(Space *space);
