/* Guest memory: its frames, each process's page table, and Unicorn's TLB between them. */
#pragma once
#include "../unicorn/library.h"

/* frames.c: physical memory is one host mapping, in frames of a page.
 *
 * Anonymous frames are handed out from the bottom. Windows onto host files, of WINDOW_FRAMES
 * each, come from the top. Frame 0 stands for none.
 */
#define WINDOW_FRAMES 64

enum {
    /* Translations may have been made from it, so every write to it must be checked. */
    FRAME_CODE = 1,
    FRAME_FILE = 2,
    /* A TLB entry may let stores reach it unchecked. */
    FRAME_UNCHECKED = 4,
    /* Of shared anonymous memory: some process has touched it. */
    FRAME_TOUCHED = 8,
};

typedef struct {
    uint32_t references;
    /* The TLB generation in which it was last filled. */
    uint16_t generation;
    uint8_t flags;
} Frame;

typedef struct {
    uint32_t *items;
    uint32_t length;
} FreeList;

typedef struct {
    uint8_t *bytes;
    Frame *frames;
    /* Frames from `bottom` up to `top` have never been used. */
    uint32_t count, bottom, top;
    /* Of anonymous frames. */
    uint32_t in_use, limit;
    FreeList dirty, clean, windows;
    size_t host_page;
    /* If not null, told what Linux would have had to do: so many of a `PAGING_` kind. */
    void (*observe)(void *observer, uint32_t paging, uint64_t count);
    void *observer;
} Arena;

static inline uint8_t *frame_bytes(const Arena *arena, uint32_t frame)
{
    return arena->bytes + ((uint64_t)frame << PAGE_BITS);
}

/* False if the host has no room. The limit starts as `count`. */
bool arena_init(Arena *arena, uint32_t count);
/* Returns freed frames to the host, once there are enough of them. */
void arena_trim(Arena *arena);

/* A frame with one reference, holding a copy of `source` or zeroes; 0 at the limit. */
uint32_t frame_new(Arena *arena, uint32_t source);
void frame_release(Arena *arena, uint32_t frame);

/* Maps part of a file over `window`, or over a new window if that is 0. Returns it, or 0. */
uint32_t window_map(Arena *arena, uint32_t window, int fd, uint64_t offset, bool writable);
void window_forget_code(Arena *arena, uint32_t window);
void window_free(Arena *arena, uint32_t window);

/* tlb.c: keeps Unicorn's TLB free of outdated entries. It is no model of a guest's TLB. */
typedef struct {
    /* What its entries come from. */
    struct PageTable *table;
    /* Counts the flushes, and is never 0 after the first. */
    uint16_t generation;
    uint64_t first_fills, refills;
    /* Where addresses may have tags, the register that is not 0 while the kernel takes them. */
    int tag_switch;
    /* Whether an entry has a tag. A page can then have several. */
    bool has_tags;
} Tlb;

void tlb_flush(Tlb *tlb);
void tlb_switch(Tlb *tlb, struct PageTable *table);
/* These pages of `table` have changed. */
void tlb_outdate(Tlb *tlb, const struct PageTable *table, uint64_t start, uint64_t end);
/* An entry for the frame is about to be made. */
void tlb_note_fill(Tlb *tlb, Frame *frame);
/* The address as the kernel takes it from the running thread. */
uint64_t tlb_kernel_address(const Tlb *tlb, uint64_t address);
/* fill.c: fills it from the running process's page table. */
void fill_install(Tlb *tlb);
void fill_ignore_tags(int tag_switch);

/* pages.c: a page table caches the regions that Python keeps, and is filled on demand. */
enum {
    PAGE_READ = UC_PROT_READ,
    PAGE_WRITE = UC_PROT_WRITE,
    PAGE_EXECUTE = UC_PROT_EXEC,
    PAGE_PROTECTION = UC_PROT_ALL,
    PAGE_SHARED = 8,
    /* Its file only stands in for shared anonymous memory. */
    PAGE_NAMELESS = 16,
    PAGE_KNOWN = 32,
    /* What Linux's page table would say: it is there, it takes stores, it is the page of zeroes. */
    PAGE_MAPPED = 64,
    PAGE_DIRTY = 128,
    PAGE_ZEROES = 256,
};
#define ENTRY_FLAG_BITS 9
/* Of a guest's addresses. */
#define ADDRESS_BITS 48
#define ADDRESS_LIMIT (1ull << ADDRESS_BITS)

/* A frame above the flags. A known page without one is anonymous memory not yet touched. */
typedef uint64_t Entry;

typedef struct PageTable {
    Arena *arena;
    Tlb *tlb;
    /* If not null, asked about a page that is not known; answers through `pages_populate`. */
    void (*describe)(void *owner, uint64_t address);
    void *owner;
    void *root;
    /* Pages that have a frame, and the most that ever had. */
    uint64_t resident, peak_resident;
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

/* faults.c: the faults that Linux would take. They change only the last three flags. */
void faults_observe(const Arena *arena, uint32_t paging, uint64_t count);
/* An access is about to reach the page. `entry` lies in a whole level of its table. */
void faults_take(Arena *arena, Entry *entry, uint64_t address, bool writing);
/* Gives the child's entry, and leaves the parent's as a fork does. */
Entry faults_fork(const Arena *arena, Entry *entry);

/* Gives the page a frame, its own if `writing`, provided that it allows all of `needed`. */
Touch pages_touch(PageTable *table, uint64_t address, int needed, bool writing);

/* Describes the pages not yet known: consecutive frames from `frame`, or untouched if it is 0. */
void pages_populate(PageTable *table, uint64_t start, uint64_t end, int flags, uint32_t frame);
void pages_protect(PageTable *table, uint64_t start, uint64_t end, int protection);
void pages_unmap(PageTable *table, uint64_t start, uint64_t end);
void pages_move(PageTable *table, uint64_t start, uint64_t end, uint64_t destination);
/* Their code is translated again when it next runs. */
void pages_forget_code(PageTable *table, uint64_t start, uint64_t end);
void pages_copy(PageTable *table, PageTable *child);
uint64_t pages_resident(PageTable *table, uint64_t start, uint64_t end);
uint64_t pages_mapped(PageTable *table);
/* Unmaps all, unobserved. */
void pages_release(PageTable *table);

/* How many of these bytes, from the first on, allow `needed`. */
uint64_t pages_accessible(PageTable *table, uint64_t address, uint64_t size, int needed);
/* Touches each page, as reading it or writing to it would, up to the first that fails. */
TouchResult pages_fault_in(PageTable *table, uint64_t start, uint64_t end, int needed);
/* Takes the faults of a read by the kernel, which needs no frames. */
void pages_fault_for_read(PageTable *table, uint64_t address, size_t size);
/* Copies between guest and host as the kernel would. Reading ends at a page that is not mapped. */
void pages_read(PageTable *table, uint64_t address, void *to, size_t size);
/* Reads for an observer, so it leaves all as it was. False at a page that is not known, which the
 * guest has therefore not touched.
 */
bool pages_peek(PageTable *table, uint64_t address, void *to, size_t size);
/* One of the guest's words, or 0. */
uint64_t pages_peek_word(PageTable *table, uint64_t address);
static inline unsigned word_bytes(void)
{
    return lib.isa->register_bits / 8;
}
TouchResult pages_write(PageTable *table, uint64_t address, const void *from, size_t size,
                        int needed);
