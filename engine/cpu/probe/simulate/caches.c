#include "caches.h"

#define STREAM_LINE_BITS 6

typedef struct {
    uint32_t block_id;
    bool writes, streamed;
} Cause;

static unsigned least(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static bool join(Level *level, const Unit *unit)
{
    Cache cache;
    if (level->count == MAX_CACHES || !cache_init(&cache, unit->shape))
        return false;
    if (!level->count)
        level->short_line = level->short_way = 64;
    level->short_line = least(level->short_line, cache.line_bits);
    level->long_line += cache.line_bits - least(level->long_line, cache.line_bits);
    level->short_way = least(level->short_way, cache.line_bits + cache.set_bits);
    level->members[level->count++] = (Member){cache, unit->id};
    return true;
}

bool caches_add_first(FirstLevel *first, const Unit *unit)
{
    Level *level = &first->level;
    if (!join(level, unit))
        return false;
    unsigned bits = least(level->short_way - level->short_line, FILTER_BITS);
    first->filter.shift = level->short_line;
    first->filter.mask = (1u << bits) - 1;
    first->filter.siblings = 1u << least(level->long_line - level->short_line, bits);
    first->writes_through |= !level->members[level->count - 1].cache.write_back;
    return true;
}

static void connect(Level *first, const Unit *second, unsigned place)
{
    for (Member *one = first->members; one < first->members + first->count; one++)
        one->feeds |= (uint64_t)second->fed_by[one->unit_id] << place;
}

bool caches_add_second(Caches *caches, const Unit *unit)
{
    Level *level = &caches->second->level;
    if (!join(level, unit))
        return false;
    connect(&caches->code.level, unit, level->count - 1);
    connect(&caches->data.level, unit, level->count - 1);
    return true;
}

unsigned caches_sample_sets(SecondLevel *second, bool skims_warm)
{
    second->skims_warm = skims_warm;
    const Level *level = &second->level;
    return second->set_share = level->short_way >= level->long_line + 6 ? SET_SHARE : 1;
}

void caches_switch_space(Caches *caches, uint64_t tag)
{
    if (tag != caches->data_tag) {
        caches->data_tag = tag;
        memset(caches->data.filter.latest, 0, sizeof caches->data.filter.latest);
        memset(caches->recent_data, 0, sizeof caches->recent_data);
    }
}

static inline void count(Events *events, const Member *member, Outcome outcome, Cause cause,
                         uint64_t times, unsigned group)
{
    if (!times || !(outcome.missed || outcome.passes_on))
        return;
    uint64_t misses = outcome.missed ? times : 0;
    EventRow *row = events_count(events, member->unit_id, cause.block_id, misses, group);
    row->write_backs += outcome.passes_on * times;
    if (cause.writes)
        row->writes += misses;
    else if (cause.streamed)
        row->streamed += misses;
}

static void feed_second_level(Caches *caches, const Member *first, uint64_t address, Outcome from,
                              Cause cause)
{
    bool fetches = from.missed && (first->cache.write_back || !cause.writes);
    for (uint64_t feeds = first->feeds; feeds; feeds &= feeds - 1) {
        Member *second = &caches->second->level.members[__builtin_ctzll(feeds)];
        if (fetches) {
            Outcome outcome = cache_access(&second->cache, address, false);
            count(caches->events, second, outcome, cause, 1, 0);
        }
        if (from.passes_on) {
            Outcome outcome = cache_access(&second->cache, from.address, true);
            /* Nothing waits for a line that is written back. */
            outcome.missed &= !first->cache.write_back;
            count(caches->events, second, outcome, cause, 1, 0);
        }
    }
}

static __attribute__((noinline)) void feed_set(Caches *caches, uint64_t address, Cause cause,
                                               unsigned group)
{
    Level *level = &caches->second->level;
    for (Member *one = level->members; one < level->members + level->count; one++)
        count(caches->events, one, cache_access(&one->cache, address, cause.writes), cause,
              caches->second->set_share, group);
}

static inline void feed_sampled_sets(Caches *caches, uint64_t address, Cause cause)
{
    const Level *level = &caches->second->level;
    unsigned share = caches->second->set_share;
    if (!level->count || !share)
        return;
    /* Folding makes every stride meet the chosen sets as often as the others. */
    uint64_t set = (address & ((1ull << level->short_way) - 1)) >> level->long_line;
    if (!((set ^ set >> 3 ^ set >> 6 ^ set >> 9 ^ set >> 12) & (share - 1)))
        feed_set(caches, address, cause, (set >> 3) % SET_GROUPS);
}

static inline bool continues_stream(Caches *caches, uint64_t address)
{
    uint64_t line = address >> STREAM_LINE_BITS, page = address >> PAGE_BITS;
    Stream *stream = &caches->streams[(page ^ page >> 6 ^ page >> 12) % STREAMS];
    if (line != stream->line)
        stream->streamed = line - stream->line + 2 <= 4;
    stream->line = line;
    return stream->streamed;
}

/* Gives whether the access continues a stream. */
static inline bool see_data(Caches *caches, const Block *block, uint64_t address, bool writes)
{
    uint32_t key = recent_key(address), at = key % RECENT_ENTRIES;
    if (caches_is_recent(caches, address, writes))
        return false;
    bool known = caches->recent_data[false][at] == key;
    caches->recent_data[false][at] = key;
    caches->recent_data[true][at] = writes ? key : 0;
    Cause cause = {block->id, writes, !known && continues_stream(caches, address)};
    feed_sampled_sets(caches, address ^ caches->data_tag, cause);
    return cause.streamed;
}

static inline void see_code(Caches *caches, const Block *block, uint64_t address)
{
    uint32_t key = recent_code_key(address);
    if (caches->recent_code[key % RECENT_ENTRIES] != key) {
        caches->recent_code[key % RECENT_ENTRIES] = key;
        feed_sampled_sets(caches, address, (Cause){block->id});
    }
}

static void access_first_level(Caches *caches, FirstLevel *first, uint64_t address, uint64_t tag,
                               Cause cause)
{
    Filter *filter = &first->filter;
    uint64_t granule = address >> filter->shift;
    unsigned at = granule & filter->mask, eldest = at & -filter->siblings;
    /* Other granules of the longest line share its sets. */
    for (unsigned i = eldest; i < eldest + filter->siblings; i++)
        if (i == at || (filter->latest[false][i] ^ granule) >= filter->siblings)
            filter->latest[false][i] = filter->latest[true][i] = 0;
    if (!(cause.writes && first->writes_through))
        filter->latest[false][at] = filter->latest[cause.writes][at] = granule;

    Member *one = first->level.members;
    for (const Member *end = one + first->level.count; one < end; one++) {
        Outcome outcome = cache_access(&one->cache, address ^ tag, cause.writes);
        if (!outcome.missed && !outcome.passes_on)
            continue;
        count(caches->events, one, outcome, cause, caches->events->weight, 0);
        if (!caches->second->set_share)
            feed_second_level(caches, one, address ^ tag, outcome, cause);
    }
}

void caches_skim_fetch(Caches *caches, const Block *block, uint64_t pc)
{
    for (uint64_t at = pc & -(1ull << RECENT_BITS); at < block->end; at += 1 << RECENT_BITS)
        see_code(caches, block, at ^ block->tag);
}

void caches_skim_data(Caches *caches, const Block *block)
{
#pragma GCC unroll 2
    for (unsigned writes = 0; writes < 2; writes++)
        for (unsigned i = 0; i < block->access_counts[writes]; i++) {
            uint64_t address = untagged(access_slots[i][writes]);
            if (!address || caches_is_recent(caches, address, writes))
                continue;
            see_data(caches, block, address, writes);
            if (caches->second->skims_warm)
                access_first_level(caches, &caches->data, address, caches->data_tag,
                                   (Cause){.writes = writes});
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

void caches_touch_granule(Caches *caches, const Block *block, uint64_t granule, bool writes)
{
    uint64_t address = granule << caches->data.filter.shift;
    Cause cause = {block->id, writes, see_data(caches, block, address, writes)};
    access_first_level(caches, &caches->data, address, caches->data_tag, cause);
}
