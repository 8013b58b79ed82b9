#include "memory.h"

#define LEVEL_BITS 9
#define FANOUT (1 << LEVEL_BITS)
#define LEVELS ((ADDRESS_BITS - PAGE_BITS) / LEVEL_BITS)

static unsigned shift_of(int level)
{
    return PAGE_BITS + level * LEVEL_BITS;
}

INLINE Entry *find(PageTable *table, uint64_t address, bool create)
{
    if (address >= ADDRESS_LIMIT)
        return NULL;
    void **link = &table->root;
    for (int level = LEVELS - 1;; level--) {
        if (!*link) {
            if (!create)
                return NULL;
            *link = allocate(FANOUT * (level ? sizeof(void *) : sizeof(Entry)));
        }
        unsigned index = (address >> shift_of(level)) % FANOUT;
        if (!level)
            return (Entry *)*link + index;
        link = (void **)*link + index;
    }
}

typedef struct Walk {
    uint64_t start, end;
    void (*visit)(struct Walk *walk, Entry *entry, uint64_t address);
    /* The visit clears each entry, so levels wholly inside the range can go. */
    bool clears;
    uint64_t argument;
    /* Where entries move or are copied to. */
    PageTable *target;
    Arena *arena;
    uint64_t frames_seen, mapped_seen;
} Walk;

static void walk_level(Walk *walk, void **link, int level, uint64_t base)
{
    if (!*link)
        return;
    uint64_t step = 1ull << shift_of(level);
    uint64_t index = walk->start > base ? (walk->start - base) / step : 0;
    for (; index < FANOUT && base + index * step < walk->end; index++) {
        if (level) {
            walk_level(walk, (void **)*link + index, level - 1, base + index * step);
            continue;
        }
        Entry *entry = (Entry *)*link + index;
        if (*entry) {
            walk->frames_seen += entry_frame(*entry) != 0;
            walk->mapped_seen += (*entry & PAGE_MAPPED) != 0;
            walk->visit(walk, entry, base + index * step);
        }
    }
    if (walk->clears && walk->start <= base && base + FANOUT * step <= walk->end) {
        free(*link);
        *link = NULL;
    }
}

static Walk change(PageTable *table, Walk walk)
{
    walk.arena = table->arena;
    walk_level(&walk, &table->root, LEVELS - 1, 0);
    if (walk.frames_seen)
        tlb_outdate(table->tlb, table, walk.start, walk.end);
    return walk;
}

static void add_resident(PageTable *table, uint64_t pages)
{
    table->resident += pages;
    if (table->resident > table->peak_resident)
        table->peak_resident = table->resident;
}

/* Null unless the page is mapped and allows all of `needed`. */
static inline Entry *find_allowed(PageTable *table, uint64_t address, Entry needed)
{
    Entry *entry = find(table, address, false);
    if (unlikely(!entry || !*entry) && table->describe) {
        table->describe(table->owner, address);
        entry = find(table, address, false);
    }
    return entry && *entry && (*entry & needed) == needed ? entry : NULL;
}

Touch pages_touch(PageTable *table, uint64_t address, int needed, bool writing)
{
    Entry *entry = find_allowed(table, address, needed);
    if (!entry)
        return (Touch){.result = TOUCH_REFUSED};
    faults_take(table->arena, entry, address, writing);
    uint32_t old = entry_frame(*entry);
    if (old && (!writing || entry_owns_frame(table->arena, *entry)))
        return (Touch){.entry = *entry};
    uint32_t frame = frame_new(table->arena, old);
    if (!frame)
        return (Touch){.result = TOUCH_NO_MEMORY};
    if (old)
        frame_release(table->arena, old);
    else
        add_resident(table, 1);
    *entry = (Entry)frame << ENTRY_FLAG_BITS | *entry % (1 << ENTRY_FLAG_BITS);
    return (Touch){.entry = *entry, .copied_from = old};
}

void pages_populate(PageTable *table, uint64_t start, uint64_t end, int flags, uint32_t frame)
{
    for (uint64_t address = start; address < end; address += PAGE_BYTES, frame += frame != 0) {
        Entry *entry = find(table, address, true);
        if (entry && !*entry) {
            *entry = (Entry)frame << ENTRY_FLAG_BITS | flags | PAGE_KNOWN;
            table->arena->frames[frame].references += frame != 0;
            add_resident(table, frame != 0);
        }
    }
}

static void protect_page(Walk *walk, Entry *entry, uint64_t address)
{
    *entry = (*entry & ~PAGE_PROTECTION) | walk->argument;
}

void pages_protect(PageTable *table, uint64_t start, uint64_t end, int protection)
{
    Walk walk = change(table, (Walk){start, end, protect_page, .argument = protection});
    faults_observe(table->arena, PAGING_CHANGED, walk.mapped_seen);
}

static void unmap_page(Walk *walk, Entry *entry, uint64_t address)
{
    if (entry_frame(*entry))
        frame_release(walk->arena, entry_frame(*entry));
    *entry = 0;
}

/* Gives how many of the pages Linux would have had mapped. */
static uint64_t unmap(PageTable *table, uint64_t start, uint64_t end)
{
    Walk walk = change(table, (Walk){start, end, unmap_page, .clears = true});
    table->resident -= walk.frames_seen;
    arena_trim(table->arena);
    return walk.mapped_seen;
}

void pages_unmap(PageTable *table, uint64_t start, uint64_t end)
{
    faults_observe(table->arena, PAGING_UNMAPPED, unmap(table, start, end));
}

void pages_release(PageTable *table)
{
    unmap(table, 0, ADDRESS_LIMIT);
}

static void move_page(Walk *walk, Entry *entry, uint64_t address)
{
    *find(walk->target, address - walk->start + walk->argument, true) = *entry;
    *entry = 0;
}

void pages_move(PageTable *table, uint64_t start, uint64_t end, uint64_t destination)
{
    Walk walk = change(table, (Walk){start, end, move_page, true, destination, table});
    faults_observe(table->arena, PAGING_CHANGED, walk.mapped_seen);
}

static void copy_page(Walk *walk, Entry *entry, uint64_t address)
{
    if (entry_frame(*entry) || *entry & PAGE_MAPPED) {
        Entry copy = *find(walk->target, address, true) = faults_fork(walk->arena, entry);
        walk->arena->frames[entry_frame(copy)].references += entry_frame(copy) != 0;
        walk->argument += (copy & PAGE_MAPPED) != 0;
    }
}

void pages_copy(PageTable *table, PageTable *child)
{
    Walk walk = change(table, (Walk){0, ADDRESS_LIMIT, copy_page, .target = child});
    add_resident(child, walk.frames_seen);
    faults_observe(table->arena, PAGING_FORKED, walk.argument);
}

static void forget_page_code(Walk *walk, Entry *entry, uint64_t address)
{
    uint64_t start = address < walk->start ? walk->start - address : 0;
    uint64_t end = walk->end - address < PAGE_BYTES ? walk->end - address : PAGE_BYTES;
    uint64_t physical = (uint64_t)entry_frame(*entry) << PAGE_BITS;
    if (walk->arena->frames[entry_frame(*entry)].flags & FRAME_CODE)
        lib.invalidate_code(lib.uc, physical + start, physical + end);
}

void pages_forget_code(PageTable *table, uint64_t start, uint64_t end)
{
    Walk walk = {start, end, forget_page_code, .arena = table->arena};
    walk_level(&walk, &table->root, LEVELS - 1, 0);
}

static void skip_page(Walk *walk, Entry *entry, uint64_t address) {}

uint64_t pages_resident(PageTable *table, uint64_t start, uint64_t end)
{
    Walk walk = {start, end, skip_page};
    walk_level(&walk, &table->root, LEVELS - 1, 0);
    return walk.frames_seen;
}

uint64_t pages_mapped(PageTable *table)
{
    Walk walk = {0, ADDRESS_LIMIT, skip_page};
    walk_level(&walk, &table->root, LEVELS - 1, 0);
    return walk.mapped_seen;
}

static size_t within_page(uint64_t address, size_t size)
{
    size_t room = PAGE_BYTES - PAGE_OFFSET(address);
    return size < room ? size : room;
}

uint64_t pages_accessible(PageTable *table, uint64_t address, uint64_t size, int needed)
{
    uint64_t done = 0;
    while (done < size && find_allowed(table, address + done, needed))
        done += within_page(address + done, size - done);
    return done;
}

void pages_fault_for_read(PageTable *table, uint64_t address, size_t size)
{
    for (uint64_t at = address; at < address + size; at = PAGE_START(at) + PAGE_BYTES) {
        Entry *entry = find_allowed(table, at, 0);
        if (entry)
            faults_take(table->arena, entry, at, false);
    }
}

void pages_read(PageTable *table, uint64_t address, void *to, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t at = address + done;
        part = within_page(at, size - done);
        const Entry *entry = find_allowed(table, at, 0);
        if (!entry)
            return;
        /* Frame 0 is never written, so it stands in for untouched pages. */
        const uint8_t *page = frame_bytes(table->arena, entry_frame(*entry));
        memcpy((char *)to + done, page + PAGE_OFFSET(at), part);
    }
}

/* Null if the page is not known. */
static inline const uint8_t *known_bytes(PageTable *table, uint64_t address)
{
    const Entry *entry = find(table, untagged(address), false);
    return entry && *entry ? frame_bytes(table->arena, entry_frame(*entry)) + PAGE_OFFSET(address)
                           : NULL;
}

bool pages_peek(PageTable *table, uint64_t address, void *to, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        const uint8_t *bytes = known_bytes(table, address + done);
        if (!bytes)
            return false;
        part = within_page(address + done, size - done);
        memcpy((char *)to + done, bytes, part);
    }
    return true;
}

uint64_t pages_peek_word(PageTable *table, uint64_t address)
{
    uint64_t word = 0;
    if (unlikely(PAGE_OFFSET(address) > PAGE_BYTES - sizeof word))
        return pages_peek(table, address, &word, word_bytes()) ? word : 0;
    const uint8_t *bytes = known_bytes(table, address);
    if (bytes)
        memcpy(&word, bytes, sizeof word);
    return word & UINT64_MAX >> (64 - lib.isa->register_bits);
}

/* Unlike the TLB fill, the kernel does not go on to replace the entry of a page that it copies. */
static Touch touch_from_kernel(PageTable *table, uint64_t address, int needed, bool writing)
{
    Touch touch = pages_touch(table, address, needed, writing);
    if (touch.copied_from)
        tlb_outdate(table->tlb, table, PAGE_START(address), PAGE_START(address) + PAGE_BYTES);
    return touch;
}

TouchResult pages_fault_in(PageTable *table, uint64_t start, uint64_t end, int needed)
{
    TouchResult result = TOUCH_DONE;
    for (uint64_t at = start; at < end && result == TOUCH_DONE; at += PAGE_BYTES)
        result = touch_from_kernel(table, at, needed, needed & PAGE_WRITE).result;
    return result;
}

TouchResult pages_write(PageTable *table, uint64_t address, const void *from, size_t size,
                        int needed)
{
    for (size_t done = 0, part; done < size; done += part) {
        uint64_t at = address + done;
        part = within_page(at, size - done);
        Touch touch = touch_from_kernel(table, at, needed, true);
        if (touch.result != TOUCH_DONE)
            return touch.result;
        uint32_t frame = entry_frame(touch.entry);
        uint64_t physical = ((uint64_t)frame << PAGE_BITS) + PAGE_OFFSET(at);
        if (table->arena->frames[frame].flags & FRAME_CODE)
            lib.invalidate_code(lib.uc, physical, physical + part);
        memcpy(table->arena->bytes + physical, (const char *)from + done, part);
    }
    return TOUCH_DONE;
}
