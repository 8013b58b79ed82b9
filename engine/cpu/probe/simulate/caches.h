/* Feeds the guest's accesses to the caches of every device at once.
 *
 * In a sampled run the first level sees stretches of time. The second takes too long to warm up
 * for that, so it sees all of the time, but only one set in SET_SHARE.
 */
#pragma once
#include "block.h"
#include "cache.h"
#include "events.h"

/* Of one level. */
#define MAX_CACHES 64
#define SET_SHARE 8
#define FILTER_BITS 10
#define RECENT_ENTRIES 2048
#define RECENT_BITS 5
#define STREAMS 64

typedef struct {
    Cache cache;
    uint32_t unit_id;
    /* A bit for each second-level cache that it feeds. */
    uint64_t feeds;
} Member;

typedef struct {
    unsigned count;
    /* The least and most bits within a line, and the least within a way. */
    unsigned short_line, long_line, short_way;
    Member members[MAX_CACHES];
} Level;

/* The granule that each class of sets saw last. Another access to it changes no cache, so most
 * accesses end here. `latest[true]` has it only if it is dirty.
 */
typedef struct {
    unsigned shift, mask, siblings;
    uint64_t latest[2][1 << FILTER_BITS];
} Filter;

typedef struct {
    Filter filter;
    Level level;
    bool writes_through;
} FirstLevel;

/* All cores share it. */
typedef struct {
    /* 0 while it follows the first level exactly. */
    unsigned set_share;
    /* Whether skimmed data is loaded into the first level too. */
    bool skims_warm;
    Level level;
} SecondLevel;

/* By page: the line that was last new there, and whether it continued a stream. */
typedef struct {
    uint64_t line;
    bool streamed;
} Stream;

/* One core's. */
typedef struct {
    Events *events;
    SecondLevel *second;
    uint64_t data_tag;
    /* A direct-mapped stand-in for the first level: the granules read and written of late. */
    uint32_t recent_data[2][RECENT_ENTRIES], recent_code[RECENT_ENTRIES];
    Stream streams[STREAMS];
    FirstLevel code, data;
} Caches;

/* False if the shape cannot be simulated, or there is no room. It is size, ways, line,
 * `Replacement`, and whether the cache writes through.
 */
bool caches_add_first(FirstLevel *first, const Unit *unit);
bool caches_add_second(Caches *caches, const Unit *unit);

/* From now on, the second level has sampled sets. Gives how many sets each stands for. */
unsigned caches_sample_sets(SecondLevel *second, bool skims_warm);
void caches_switch_space(Caches *caches, uint64_t tag);

void caches_fetch(Caches *caches, const Block *block, uint64_t pc);
void caches_touch_granule(Caches *caches, const Block *block, uint64_t granule, bool writes);

static inline void caches_access(Caches *caches, const Block *block, uint64_t first, uint64_t last,
                                 bool writes)
{
    const Filter *filter = &caches->data.filter;
    last >>= filter->shift;
    for (uint64_t granule = first >> filter->shift; granule <= last; granule++)
        if (unlikely(filter->latest[writes][granule & filter->mask] != granule))
            caches_touch_granule(caches, block, granule, writes);
}

/* A granule's number in 32 bits. Data granules 128 GiB apart are taken for one. */
static inline uint32_t recent_key(uint64_t address)
{
    return address >> RECENT_BITS;
}

static inline uint32_t recent_code_key(uint64_t address)
{
    return recent_key(address) ^ (uint32_t)(address >> (32 + RECENT_BITS)) * RECENT_ENTRIES;
}

/* Between the sampled stretches, chiefly for the second level. These leave the slots as they are:
 * what a skipped access leaves there has just been seen.
 */
void caches_skim_fetch(Caches *caches, const Block *block, uint64_t pc);
void caches_skim_data(Caches *caches, const Block *block);

static inline bool caches_is_recent(const Caches *caches, uint64_t address, bool writes)
{
    return caches->recent_data[writes][recent_key(address) % RECENT_ENTRIES] == recent_key(address);
}

static inline bool caches_data_is_recent(const Caches *caches, const Block *block)
{
#pragma GCC unroll 2
    for (unsigned writes = 0; writes < 2; writes++)
        for (size_t i = block->access_counts[writes]; i; i--)
            if (unlikely(!caches_is_recent(caches, access_slots[i - 1][writes], writes)))
                return false;
    return true;
}

/* Checks the last granule alone, which is seldom recent unless the others are. */
static inline bool caches_code_is_recent(const Caches *caches, const Block *block)
{
    return caches->recent_code[block->last_key % RECENT_ENTRIES] == block->last_key;
}
