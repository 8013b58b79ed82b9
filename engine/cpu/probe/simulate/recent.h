/* One core's filters. Most accesses end at one of them, and reach no cache. */
#pragma once
#include "block.h"

#define FILTER_BITS 10
#define RECENT_ENTRIES 2048
#define RECENT_BITS 5

/* The granule that each class of first-level sets saw last. Another access to it changes no cache.
 * `latest[true]` has it only if it is dirty.
 */
typedef struct {
    unsigned shift, mask, siblings;
    uint64_t latest[2][1 << FILTER_BITS];
} Filter;

/* A direct-mapped stand-in for the first level: the granules read and written of late. */
typedef struct {
    /* A key of data is doubled, and one is added if the granule was written. */
    uint32_t data[RECENT_ENTRIES], code[RECENT_ENTRIES];
} Recent;

/* A granule's number in 32 bits. Data granules 64 GiB apart are taken for one. */
static inline uint32_t recent_key(uint64_t address)
{
    return address >> RECENT_BITS;
}

static inline uint32_t recent_code_key(uint64_t address)
{
    return recent_key(address) ^ (uint32_t)(address >> (32 + RECENT_BITS)) * RECENT_ENTRIES;
}

/* 0 if the granule was read of late, or for `writes` written. */
static inline uint32_t recent_lacks(const Recent *recent, uint64_t address, bool writes)
{
    uint32_t written = address >> (RECENT_BITS - 1) | 1;
    return (recent->data[written / 2 % RECENT_ENTRIES] | !writes) ^ written;
}

/* Checks the last granule alone, which is seldom recent unless the others are. */
static inline bool recent_has_code(const Recent *recent, const Block *block)
{
    return recent->code[block->last_key % RECENT_ENTRIES] == block->last_key;
}
