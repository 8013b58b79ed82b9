/* One set-associative cache. */
#pragma once
#include "../unicorn/common.h"

typedef enum { REPLACE_LRU, REPLACE_FIFO, REPLACE_RANDOM } Replacement;

typedef struct {
    unsigned ways, line_bits, set_bits;
    Replacement replacement;
    bool write_back;
    uint32_t chance;
    /* Each set in order, latest first. A line is its address with these bits; 0 is empty. */
    uint64_t *lines;
} Cache;

enum { LINE_VALID = 1, LINE_DIRTY = 2 };

typedef struct {
    bool missed;
    /* Whether `address` has to be written to the next level. */
    bool passes_on;
    uint64_t address;
} Outcome;

/* From size, ways, line, `Replacement`, and whether it writes through. False if out of range. */
static inline bool cache_init(Cache *cache, const uint32_t *shape)
{
    uint32_t ways = shape[1], line_bytes = shape[2];
    uint32_t sets = ways && line_bytes >= 16 ? shape[0] / line_bytes / ways : 0;
    if (__builtin_popcount(sets) != 1 || __builtin_popcount(line_bytes) != 1 || sets > 1 << 24 ||
        shape[3] > REPLACE_RANDOM)
        return false;
    *cache = (Cache){ways, __builtin_ctz(line_bytes), __builtin_ctz(sets), shape[3], !shape[4],
                     .chance = 1, .lines = allocate(sizeof(uint64_t) * ways * sets)};
    return true;
}

static inline unsigned cache_victim(Cache *cache, const uint64_t *set)
{
    if (cache->replacement != REPLACE_RANDOM || !set[cache->ways - 1])
        return cache->ways - 1;
    /* Marsaglia's xorshift32. */
    cache->chance ^= cache->chance << 13;
    cache->chance ^= cache->chance >> 17;
    cache->chance ^= cache->chance << 5;
    return cache->chance % cache->ways;
}

static inline Outcome cache_access(Cache *cache, uint64_t address, bool writes)
{
    uint64_t number = address >> cache->line_bits, line = number << cache->line_bits | LINE_VALID;
    uint64_t *set = cache->lines + (number & ((1u << cache->set_bits) - 1)) * cache->ways;
    unsigned way = 0;
    while (way < cache->ways && (set[way] & ~LINE_DIRTY) != line)
        way++;
    Outcome outcome = {way == cache->ways, writes && !cache->write_back, address};
    if (writes && cache->write_back)
        line |= LINE_DIRTY;
    if (!outcome.missed) {
        line = set[way] |= line;
        if (cache->replacement != REPLACE_LRU)
            return outcome;
    } else if (outcome.passes_on) {
        return outcome;
    } else {
        way = cache_victim(cache, set);
        outcome.passes_on = set[way] & LINE_DIRTY;
        outcome.address = set[way] & ~(uint64_t)(LINE_VALID | LINE_DIRTY);
    }
    for (unsigned i = 0; i <= way; i++) {
        uint64_t moved = set[i];
        set[i] = line;
        line = moved;
    }
    return outcome;
}
