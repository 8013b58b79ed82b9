/* One set-associative cache. */
#pragma once
#include "events.h"

/* The places of the choices in costs/devices/geometry.py. */
typedef enum { REPLACE_LRU, REPLACE_FIFO, REPLACE_RANDOM } Replacement;
typedef enum { WRITE_BACK, WRITE_THROUGH, WRITE_STREAMING } Writing;
/* The places in a cache's shape. */
enum { SHAPE_SIZE, SHAPE_WAYS, SHAPE_LINE, SHAPE_REPLACEMENT, SHAPE_WRITE, SHAPE_PRIVATE };

/* The caches of one level, and its stacks too. */
#define MAX_MEMBERS 32

typedef struct Cache {
    uint32_t unit_id;
    unsigned ways, line_bits, set_bits;
    Replacement replacement;
    Writing writing;
    uint32_t chance;
    /* Each set in order, latest first. A line is its address with these bits; 0 is empty. */
    uint64_t *lines;
    /* By run, the line that is on its way past. */
    uint64_t passing[RUNS];
    /* Of a second level, by cache of the third: its lines that came dirty from there, so that
     * memory still lacks them. Null until one has.
     */
    struct Cache *owed[MAX_MEMBERS];
} Cache;

enum { LINE_VALID = 1, LINE_DIRTY = 2, LINE_BITS = 3 };

typedef struct {
    /* The line that leaves it, with its bits, or 0. A write that goes through is a dirty line. */
    uint64_t leaves;
    bool missed;
    /* Whether it has to read the line that it missed. */
    bool fetches;
} Outcome;

/* False if the shape is out of range. */
static inline bool cache_init(Cache *cache, const Unit *unit)
{
    const uint32_t *shape = unit->shape;
    uint32_t ways = shape[SHAPE_WAYS], line_bytes = shape[SHAPE_LINE];
    uint32_t sets = ways && line_bytes >= 16 ? shape[SHAPE_SIZE] / line_bytes / ways : 0;
    if (__builtin_popcount(sets) != 1 || __builtin_popcount(line_bytes) != 1 || sets > 1 << 24 ||
        shape[SHAPE_REPLACEMENT] > REPLACE_RANDOM || shape[SHAPE_WRITE] > WRITE_STREAMING)
        return false;
    *cache = (Cache){unit->id, ways, __builtin_ctz(line_bytes), __builtin_ctz(sets),
                     shape[SHAPE_REPLACEMENT], shape[SHAPE_WRITE], .chance = 1,
                     .lines = allocate(sizeof(uint64_t) * ways * sets)};
    return true;
}

static inline Cache *cache_empty_copy(const Cache *cache)
{
    Cache *copy = allocate(sizeof *copy);
    *copy = (Cache){.ways = cache->ways, cache->line_bits, cache->set_bits,
                    .lines = allocate(sizeof(uint64_t) * cache->ways << cache->set_bits)};
    return copy;
}

static inline uint64_t *cache_set(const Cache *cache, uint64_t address)
{
    size_t set = address >> cache->line_bits & ((1u << cache->set_bits) - 1);
    return cache->lines + set * cache->ways;
}

static inline uint64_t cache_line(const Cache *cache, uint64_t address)
{
    return (address & -(1ull << cache->line_bits)) | LINE_VALID;
}

/* The line's place in its set, or `ways`. */
static inline unsigned cache_find(const Cache *cache, uint64_t address)
{
    const uint64_t *set = cache_set(cache, address), line = cache_line(cache, address);
    unsigned way = 0;
    while (way < cache->ways && (set[way] & ~LINE_DIRTY) != line)
        way++;
    return way;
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
    uint64_t *set = cache_set(cache, address), line = cache_line(cache, address);
    unsigned way = cache_find(cache, address);
    Outcome outcome = {.missed = way == cache->ways};
    if (writes && cache->writing == WRITE_THROUGH)
        outcome.leaves = (address & ~(uint64_t)LINE_BITS) | LINE_VALID | LINE_DIRTY;
    else if (writes)
        line |= LINE_DIRTY;
    if (!outcome.missed) {
        line = set[way] |= line;
        if (cache->replacement != REPLACE_LRU)
            return outcome;
    } else if (outcome.leaves) {
        return outcome;
    } else {
        way = cache_victim(cache, set);
        outcome.leaves = set[way];
        outcome.fetches = true;
    }
    for (unsigned i = 0; i <= way; i++) {
        uint64_t moved = set[i];
        set[i] = line;
        line = moved;
    }
    return outcome;
}

/* As `cache_access`, but in a streaming cache a run of `past` whole lines allocates no more. */
static inline Outcome cache_see(Cache *cache, uint64_t address, Cause cause, unsigned past)
{
    if (likely(cause.whole_lines < past) || cache->writing != WRITE_STREAMING ||
        cache_find(cache, address) < cache->ways)
        return cache_access(cache, address, cause.kind == WRITE);
    uint64_t line = cache_line(cache, address);
    if (cache->passing[cause.run] == line)
        return (Outcome){0};
    cache->passing[cause.run] = line;
    return (Outcome){line | LINE_DIRTY, .missed = true};
}

/* Gives the line with its bits, or 0. */
static inline uint64_t cache_remove(Cache *cache, uint64_t address)
{
    unsigned way = cache_find(cache, address);
    if (way == cache->ways)
        return 0;
    uint64_t *set = cache_set(cache, address), line = set[way];
    memmove(set + way, set + way + 1, (cache->ways - 1 - way) * sizeof *set);
    set[cache->ways - 1] = 0;
    return line;
}

static inline void cache_count(Events *events, const Cache *cache, Outcome outcome, Cause cause,
                               Weight weight)
{
    events_count_access(events, cache->unit_id, cause, outcome.missed, outcome.leaves & LINE_DIRTY,
                        weight);
}
