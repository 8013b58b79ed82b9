#include "pages.h"

#include <stdlib.h>

#define LEVEL_BITS 9
#define FANOUT (1 << LEVEL_BITS)
#define LEVELS 4
#define ADDRESS_LIMIT (1ull << (PAGE_BITS + LEVELS * LEVEL_BITS))

void (*pages_changed)(Space *space, uint64_t start, uint64_t end);

static unsigned shift_of(int level)
{
    return PAGE_BITS + level * LEVEL_BITS;
}

static Entry *find(Space *space, uint64_t address, bool create)
{
    if (address >= ADDRESS_LIMIT)
        return NULL;
    void **link = &space->root;
    for (int level = LEVELS - 1;; level--) {
        if (!*link) {
            if (!create)
                return NULL;
            if (!(*link = calloc(FANOUT, level ? sizeof(void *) : sizeof(Entry))))
                abort();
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
    /* The visit clears each entry, so tables wholly inside the range can go. */
    bool clears;
    uint64_t argument;
    Space *target;
    uint64_t frames_seen;
} Walk;

static void walk_table(Walk *walk, void **link, int level, uint64_t base)
{
    if (!*link)
        return;
    uint64_t step = 1ull << shift_of(level);
    uint64_t index = walk->start > base ? (walk->start - base) / step : 0;
    for (; index < FANOUT && base + index * step < walk->end; index++) {
        if (level) {
            walk_table(walk, (void **)*link + index, level - 1, base + index * step);
            continue;
        }
        Entry *entry = (Entry *)*link + index;
        if (*entry) {
            walk->frames_seen += entry_frame(*entry) != 0;
            walk->visit(walk, entry, base + index * step);
        }
    }
    if (walk->clears && walk->start <= base && base + FANOUT * step <= walk->end) {
        free(*link);
        *link = NULL;
    }
}

static void change(Space *space, Walk walk)
{
    walk_table(&walk, &space->root, LEVELS - 1, 0);
    if (walk.frames_seen)
        pages_changed(space, walk.start, walk.end);
}

static Entry *find_described(Space *space, uint64_t address)
{
    Entry *entry = find(space, address, false);
    if (unlikely(!entry || !*entry)) {
        space->describe(space, address);
        entry = find(space, address, false);
    }
    return entry && *entry ? entry : NULL;
}

Entry space_entry(Space *space, uint64_t address)
{
    Entry *entry = find_described(space, address);
    return entry ? *entry : 0;
}

Touch space_touch(Space *space, uint64_t address, int needed, bool writing)
{
    Entry *entry = find_described(space, address);
    if (!entry || (*entry & needed) != (Entry)needed)
        return (Touch){.result = TOUCH_REFUSED};
    uint32_t old = entry_frame(*entry);
    if (old && (!writing || entry_owns_frame(*entry)))
        return (Touch){.entry = *entry};
    uint32_t frame = frame_new(old);
    if (!frame)
        return (Touch){.result = TOUCH_NO_MEMORY};
    if (old)
        frame_release(old);
    *entry = frame << ENTRY_FLAG_BITS | *entry % (1 << ENTRY_FLAG_BITS);
    return (Touch){.entry = *entry, .copied_from = old};
}

void space_populate(Space *space, uint64_t start, uint64_t end, int flags, uint32_t frame)
{
    for (uint64_t address = start; address < end; address += PAGE_BYTES, frame += frame != 0) {
        Entry *entry = find(space, address, true);
        if (entry && !*entry) {
            *entry = frame << ENTRY_FLAG_BITS | flags | PAGE_KNOWN;
            frames[frame].references += frame != 0;
        }
    }
}

static void protect_page(Walk *walk, Entry *entry, uint64_t address)
{
    *entry = (*entry & ~PAGE_PROTECTION) | walk->argument;
}

void space_protect(Space *space, uint64_t start, uint64_t end, int protection)
{
    change(space, (Walk){start, end, protect_page, .argument = protection});
}

static void unmap_page(Walk *walk, Entry *entry, uint64_t address)
{
    if (entry_frame(*entry))
        frame_release(entry_frame(*entry));
    *entry = 0;
}

void space_unmap(Space *space, uint64_t start, uint64_t end)
{
    change(space, (Walk){start, end, unmap_page, .clears = true});
    frames_trim();
}

static void move_page(Walk *walk, Entry *entry, uint64_t address)
{
    *find(walk->target, address - walk->start + walk->argument, true) = *entry;
    *entry = 0;
}

void space_move(Space *space, uint64_t start, uint64_t end, uint64_t destination)
{
    change(space, (Walk){start, end, move_page, true, destination, space});
}

static void copy_page(Walk *walk, Entry *entry, uint64_t address)
{
    if (entry_frame(*entry)) {
        *find(walk->target, address, true) = *entry;
        frames[entry_frame(*entry)].references++;
    }
}

void space_copy(Space *space, Space *child)
{
    change(space, (Walk){0, ADDRESS_LIMIT, copy_page, .target = child});
}

static void skip_page(Walk *walk, Entry *entry, uint64_t address) {}

uint64_t space_resident(Space *space, uint64_t start, uint64_t end)
{
    Walk walk = {start, end, skip_page};
    walk_table(&walk, &space->root, LEVELS - 1, 0);
    return walk.frames_seen;
}

void space_clear(Space *space)
{
    space_unmap(space, 0, ADDRESS_LIMIT);
}
