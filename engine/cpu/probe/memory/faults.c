/* Linux's faults are not the emulator's: it reads untouched memory from one page of zeroes, maps
 * a file some pages at a time, and faults after a fork even where nothing is left to copy.
 */
#include "memory.h"

/* Linux's `fault_around_bytes`, in pages. */
#define AROUND 16
/* Pages that agree in these are taken to lie in one mapping. */
#define SAME_MAPPING (PAGE_PROTECTION | PAGE_SHARED | PAGE_NAMELESS)

void faults_observe(const Arena *arena, uint32_t paging, uint64_t count)
{
    if (count && arena->observe)
        arena->observe(arena->observer, paging, count);
}

static uint8_t frame_flags(const Arena *arena, Entry entry)
{
    return arena->frames[entry_frame(entry)].flags;
}

/* Files are taken to be in the page cache. */
static bool is_cached(const Arena *arena, Entry entry)
{
    return frame_flags(arena, entry) & (entry & PAGE_NAMELESS ? FRAME_TOUCHED : FRAME_FILE);
}

/* Maps the page, and those of its aligned group that can be. Gives how many. */
static unsigned map_around(const Arena *arena, Entry *entry, uint64_t address)
{
    Entry *group = entry - (address >> PAGE_BITS) % AROUND, *first = entry, *last = entry;
    while (first > group && first[-1] && !((first[-1] ^ *entry) & SAME_MAPPING))
        first--;
    while (last < group + AROUND - 1 && last[1] && !((last[1] ^ *entry) & SAME_MAPPING))
        last++;
    unsigned mapped = 0;
    for (Entry *page = first; page <= last; page++) {
        if (!(*page & PAGE_MAPPED) && is_cached(arena, *page)) {
            /* Only a real file needs to hear of the first store. */
            *page |= PAGE_MAPPED | (*page & PAGE_NAMELESS ? PAGE_DIRTY : 0);
            mapped++;
        }
    }
    return mapped;
}

static uint32_t fault_of_store(const Arena *arena, Entry entry)
{
    if (is_cached(arena, entry) && entry & PAGE_SHARED)
        return entry & PAGE_NAMELESS ? PAGING_FILE_FAULT : PAGING_DIRTY_FAULT;
    if (is_cached(arena, entry))
        return PAGING_COPY_FAULT;
    if (!(entry & PAGE_MAPPED) || entry & PAGE_ZEROES)
        return PAGING_ANONYMOUS_FAULT;
    return entry_owns_frame(arena, entry) ? PAGING_MINOR_FAULT : PAGING_COPY_FAULT;
}

void faults_take(Arena *arena, Entry *entry, uint64_t address, bool writing)
{
    if (*entry & (writing ? PAGE_DIRTY : PAGE_MAPPED))
        return;
    if (!writing && is_cached(arena, *entry)) {
        faults_observe(arena, PAGING_FILE_FAULT, 1);
        faults_observe(arena, PAGING_MAPPED, map_around(arena, entry, address));
    } else if (!writing && !(*entry & PAGE_NAMELESS)) {
        faults_observe(arena, PAGING_MINOR_FAULT, 1);
        *entry |= PAGE_MAPPED | PAGE_ZEROES;
    } else {
        faults_observe(arena, fault_of_store(arena, *entry), 1);
        faults_observe(arena, PAGING_MAPPED, !(*entry & PAGE_MAPPED));
        if (*entry & PAGE_NAMELESS)
            arena->frames[entry_frame(*entry)].flags |= FRAME_TOUCHED;
        *entry = (*entry & ~(Entry)PAGE_ZEROES) | PAGE_MAPPED | PAGE_DIRTY;
    }
}

Entry faults_fork(const Arena *arena, Entry *entry)
{
    /* Linux copies the tables only of mappings that may hold private pages. */
    bool is_clean_file = frame_flags(arena, *entry) & FRAME_FILE && !(*entry & PAGE_WRITE);
    if (*entry & PAGE_SHARED || is_clean_file)
        return *entry & ~(Entry)(PAGE_MAPPED | PAGE_DIRTY);
    return *entry &= ~(Entry)PAGE_DIRTY;
}
