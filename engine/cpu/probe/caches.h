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
/* From now on, the second level has sampled sets. Gives how many sets each stands for.
 * With `warm`, skimmed data is loaded into the first level too.
 */
unsigned caches_sample_sets(bool warm);
void caches_switch_space(uint64_t tag);

/* A block's fetch is simulated as it begins, and its data once it has ended. */
void caches_fetch(const Counter *block, uint64_t pc);
void caches_data(const Counter *block);

/* A direct-mapped stand-in for the first level: the granules read and written of late. */
#define RECENT_ENTRIES 2048
#define RECENT_BITS 5
extern uint32_t recent_data[2][RECENT_ENTRIES], recent_code[RECENT_ENTRIES];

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
void caches_skim_fetch(const Counter *block, uint64_t pc);
void caches_skim_data(const Counter *block);

static inline bool caches_data_is_recent(const Counter *block)
{
#pragma GCC unroll 2
    for (unsigned writes = 0; writes < 2; writes++) {
        for (size_t i = block->access_counts[writes]; i; i--) {
            uint32_t key = recent_key(access_slots[i - 1][writes]);
            if (unlikely(recent_data[writes][key % RECENT_ENTRIES] != key))
                return false;
        }
    }
    return true;
}

/* Checks the last granule alone, which is seldom recent unless the others are. */
static inline bool caches_code_is_recent(const Counter *block)
{
    return recent_code[block->last_key % RECENT_ENTRIES] == block->last_key;
}
