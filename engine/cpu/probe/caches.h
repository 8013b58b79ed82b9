/* Feeds the guest's accesses to the caches of every device at once.
 *
 * In a sampled run the first level sees stretches of time. The second takes too long to warm up
 * for that, so it sees all of the time, but only one set in SET_SHARE.
 */
#pragma once
#include "accesses.h"
#include "cache.h"

#define MAX_CACHES 64
#define SET_SHARE 8
/* The sampled sets are totalled in groups, whose spread gives the error. */
#define SET_GROUPS 8

typedef enum { LEVEL_L1I, LEVEL_L1D, LEVEL_L2 } Level;

typedef ROW { uint32_t tid, block_id; uint64_t reads, writes; } AccessRow;
typedef ROW {
    uint32_t tid, block_id, geometry_id;
    uint64_t read_misses, write_misses, streamed_misses, write_backs;
} MissRow;

extern Table access_counts, misses;
/* What one event counts for in the first level and the predictors: 0 while they warm up. */
extern uint64_t weight;
/* By geometry: all its misses, as weighted. A first-level cache has only group 0. */
extern uint64_t miss_totals[MAX_CACHES][SET_GROUPS];

/* Ids count up. `fed_by` has a bit for each earlier id. False if there is no room. */
bool caches_add(Level level, Cache shape, uint64_t fed_by);
/* From now on, the second level has sampled sets. Gives how many sets each stands for. */
unsigned caches_sample_sets(void);
void caches_switch_space(uint64_t tag);

/* A block's fetch is simulated as it begins, and its data once it has ended. */
void caches_fetch(const Counter *block, uint64_t pc);
void caches_data(const Counter *block);

/* A direct-mapped stand-in for the first level: the granules read and written of late. */
#define RECENT_ENTRIES 1024
#define RECENT_BITS 5
extern uint64_t recent_data[2][RECENT_ENTRIES], recent_code[RECENT_ENTRIES];
void caches_miss_recent_data(const Counter *block, uint64_t address, bool writes);
void caches_miss_recent_code(const Counter *block, uint64_t address);

/* Between the sampled stretches, for the second level alone. */
static inline void caches_skim_data(const Counter *block)
{
    uint64_t writes = block->writes;
    for (unsigned i = 0, count = block->access_count; i < count; i++, writes >>= 1) {
        uint64_t address = access_slots[i], granule = address >> RECENT_BITS;
        access_slots[i] = 0;
        if (unlikely(recent_data[writes & 1][granule % RECENT_ENTRIES] != granule) && address)
            caches_miss_recent_data(block, address, writes & 1);
    }
}

/* Checks the last granule alone, which is seldom recent unless the others are. */
static inline void caches_skim_fetch(const Counter *block, uint64_t pc)
{
    uint64_t granule = ((block->end - 1) ^ block->image) >> RECENT_BITS;
    if (unlikely(recent_code[granule % RECENT_ENTRIES] != granule))
        caches_miss_recent_code(block, pc);
}
