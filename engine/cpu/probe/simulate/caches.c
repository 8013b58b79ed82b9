#include "caches.h"

#define MANY_WAYS 8

static void choose_granule(Caches *caches)
{
    unsigned line_bits = caches->outer.second.short_line ?: caches->data.level.short_line;
    caches->pairs = line_bits > RECENT_BITS;
}

bool caches_add_first(Caches *caches, FirstLevel *first, Unit *unit)
{
    Level *level = &first->level;
    if (!unit->shape[SHAPE_WAYS] || !level_add(level, unit, false))
        return false;
    /* Another device's cache of many ways would narrow the filter for all. It is taken to have
     * more sets instead, and misses the few accesses that would have changed its order.
     */
    unsigned ways = unit->shape[SHAPE_WAYS];
    unsigned way_bits = __builtin_ctz(unit->shape[SHAPE_SIZE] / ways);
    way_bits += unit->size_count && ways > MANY_WAYS;
    first->way_bits = least(first->way_bits ?: way_bits, way_bits);
    unsigned bits = least(first->way_bits - level->short_line, FILTER_BITS);
    first->filter.shift = level->short_line;
    first->filter.mask = (1u << bits) - 1;
    first->filter.siblings = 1u << least(level->long_line - level->short_line, bits);
    first->writes_through |= unit->shape[SHAPE_WRITE] == WRITE_THROUGH;
    first->streams |= unit->shape[SHAPE_WRITE] == WRITE_STREAMING;
    choose_granule(caches);
    return true;
}

bool caches_add_second(Caches *caches, Unit *unit)
{
    if (!outer_add_second(&caches->outer, unit))
        return false;
    level_connect(&caches->code.level, &caches->outer.second, unit);
    level_connect(&caches->data.level, &caches->outer.second, unit);
    choose_granule(caches);
    return true;
}

void caches_forget_data(Caches *caches)
{
    Filter *filter = &caches->data.filter;
    for (unsigned writes = 0; writes < 2; writes++)
        memset(filter->latest[writes], 0, (filter->mask + 1) * sizeof **filter->latest);
    memset(caches->recent.data, 0, sizeof caches->recent.data);
}

static inline Cause classify(Caches *caches, const Block *block, unsigned index, uint64_t address,
                             bool writes)
{
    bool is_new = recent_lacks(&caches->recent, address, false);
    Cause cause = writes ? patterns_write(&caches->patterns, block, index, address, is_new)
                         : patterns_read(&caches->patterns, block, index, address, is_new);
    cause.line = block_line(block, index, writes);
    events_reach(caches->events, address);
    return cause;
}

static inline void see_outer(Caches *caches, uint64_t address, Cause cause)
{
    if (caches->outer.set_share) {
        Visit visit = {address, 0, caches->core, cause.whole_lines, cause.kind == WRITE};
        track_visit(&caches->track, visit, caches->pairs);
        /* A replay comes before anything counts again. */
        if (caches->events->is_muted)
            return;
    }
    outer_see(&caches->outer, address, cause);
}

/* For an access that is not recent. */
static inline void see_data(Caches *caches, uint64_t address, Cause cause)
{
    uint32_t key = recent_key(address), other = key ^ caches->pairs;
    bool written = cause.kind == WRITE && !cause.is_watched;
    caches->recent.data[key % RECENT_ENTRIES] = 2 * key + written;
    caches->recent.data[other % RECENT_ENTRIES] = 2 * other + written;
    if (caches->sharing)
        sharing_see(caches->sharing, caches->core, address ^ caches->data_tag, cause);
    see_outer(caches, address ^ caches->data_tag, cause);
}

static inline void see_code(Caches *caches, const Block *block, uint64_t address)
{
    Recent *recent = &caches->recent;
    uint32_t key = recent_code_key(address), other = key ^ caches->pairs;
    if (recent->code[key % RECENT_ENTRIES] == key)
        return;
    recent->code[key % RECENT_ENTRIES] = key;
    recent->code[other % RECENT_ENTRIES] = other;
    see_outer(caches, address, (Cause){block->id});
}

static inline void filter_note(FirstLevel *first, uint64_t address, Cause cause)
{
    Filter *filter = &first->filter;
    uint64_t granule = address >> filter->shift;
    unsigned at = granule & filter->mask, eldest = at & -filter->siblings;
    /* Other granules of the longest line share its sets. */
    for (unsigned i = eldest; i < eldest + filter->siblings; i++)
        if (i == at || (filter->latest[false][i] ^ granule) >= filter->siblings)
            filter->latest[false][i] = filter->latest[true][i] = 0;
    bool writes = cause.kind == WRITE;
    if (writes && first->writes_through)
        return;
    if (!(first->streams && cause.whole_lines >= PAST_FIRST_LEVEL))
        filter->latest[false][at] = granule;
    if (writes && !cause.is_watched)
        filter->latest[true][at] = granule;
}

static void access_first_level(Caches *caches, FirstLevel *first, uint64_t address, uint64_t tag,
                               Cause cause)
{
    filter_note(first, address, cause);
    address = (address & -(1ull << first->filter.shift)) ^ tag;
    const Level *level = &first->level;
    Weight weight = {caches->events->weight};
    for (unsigned i = 0; i < level->stack_count; i++)
        lru_see(level->stacks[i], caches->events, address, cause, PAST_FIRST_LEVEL, weight);
    EACH_MEMBER(one, level) {
        Outcome outcome = cache_see(one->cache, address, cause, PAST_FIRST_LEVEL);
        if (!outcome.missed && !outcome.leaves)
            continue;
        cache_count(caches->events, one->cache, outcome, cause, weight);
        if (!caches->outer.set_share)
            outer_follow(&caches->outer, one, address, outcome, cause);
    }
}

void caches_warm(Caches *caches, FirstLevel *first, uint64_t address, Cause cause)
{
    access_first_level(caches, first, address, 0, cause);
}

void caches_skim_fetch(Caches *caches, const Block *block, uint64_t pc)
{
    for (uint64_t at = pc & -(1ull << RECENT_BITS); at < block->end; at += 1 << RECENT_BITS)
        see_code(caches, block, at ^ block->tag);
}

static inline void skim(Caches *caches, const Block *block, unsigned index, uint64_t address,
                        bool writes)
{
    Cause cause = classify(caches, block, index, address, writes);
    see_data(caches, address, cause);
    if (caches->data_tlbs)
        translations_skim(caches->data_tlbs, caches->events, cause, address ^ caches->data_tag);
    if (caches->skims_warm)
        access_first_level(caches, &caches->data, address, caches->data_tag, cause);
}

void caches_skim_data(Caches *caches, const Block *block)
{
#pragma GCC unroll 2
    for (unsigned writes = 0; writes < 2; writes++) {
        unsigned count = block->access_counts[writes];
        for (unsigned index = 0; index < count; index++) {
            uint64_t address = untagged(access_slots[index][writes]);
            if (recent_lacks(&caches->recent, address, writes) && address)
                skim(caches, block, index, address, writes);
        }
    }
}

void caches_fetch(Caches *caches, const Block *block, uint64_t pc)
{
    const Filter *filter = &caches->code.filter;
    uint64_t last = ((block->end - 1) ^ block->tag) >> filter->shift;
    for (uint64_t granule = (pc ^ block->tag) >> filter->shift; granule <= last; granule++) {
        if (filter->latest[false][granule & filter->mask] == granule)
            continue;
        see_code(caches, block, granule << filter->shift);
        access_first_level(caches, &caches->code, granule << filter->shift, 0, (Cause){block->id});
    }
}

void caches_touch(Caches *caches, const Block *block, unsigned index, uint64_t address, bool writes)
{
    Cause cause = classify(caches, block, index, address, writes);
    if (recent_lacks(&caches->recent, address, writes))
        see_data(caches, address, cause);
    access_first_level(caches, &caches->data, address, caches->data_tag, cause);
}
