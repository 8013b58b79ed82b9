#include "caches.h"

#include "counts.h"

#define FILTER_BITS 10
#define STREAMS 64
#define STREAM_LINE_BITS 6

typedef struct {
    Cache cache;
    uint32_t id;
    /* A bit for each second-level cache that it feeds. */
    uint64_t feeds;
} Simulated;

typedef struct {
    Simulated caches[MAX_CACHES];
    unsigned count;
    /* The least and most bits within a line, and the least within a way. */
    unsigned short_line, long_line, short_way;
} Tier;

/* The granule that each class of sets saw last. Another access to it changes no cache, so most
 * accesses end here. `latest[true]` has it only if it is dirty.
 */
typedef struct {
    uint64_t latest[2][1 << FILTER_BITS];
    unsigned shift, mask, siblings;
} Filter;

typedef struct {
    uint32_t block_id;
    bool writes, streamed;
} Cause;

Table access_counts = TABLE(AccessRow, 2), misses = TABLE(MissRow, 3);
uint64_t weight, miss_totals[MAX_CACHES][SET_GROUPS];
uint32_t recent_data[2][RECENT_ENTRIES], recent_code[RECENT_ENTRIES];

static Tier tiers[3];
static Filter filters[2];
static unsigned geometry_count;
static bool writes_through;
static uint64_t space_tag;
/* 0 while the second level follows the first exactly. */
static unsigned set_share;
static bool skims_warm;
/* By page: the line that was last new there, and whether it continued a stream. */
static struct {
    uint64_t line;
    bool streamed;
} streams[STREAMS];

static unsigned least(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static void shape_filter(Filter *filter, const Tier *tier)
{
    unsigned bits = least(tier->short_way - tier->short_line, FILTER_BITS);
    filter->shift = tier->short_line;
    filter->mask = (1u << bits) - 1;
    filter->siblings = 1u << least(tier->long_line - tier->short_line, bits);
}

bool caches_add(Level level, Cache shape, uint64_t fed_by)
{
    if (geometry_count == MAX_CACHES)
        return false;
    Tier *tier = &tiers[level];
    if (!tier->count)
        tier->short_line = tier->short_way = 64;
    tier->short_line = least(tier->short_line, shape.line_bits);
    tier->long_line += shape.line_bits - least(tier->long_line, shape.line_bits);
    tier->short_way = least(tier->short_way, shape.line_bits + shape.set_bits);
    for (Level first = LEVEL_L1I; first < LEVEL_L2; first++)
        for (unsigned i = 0; i < tiers[first].count; i++)
            tiers[first].caches[i].feeds |= (fed_by >> tiers[first].caches[i].id & 1) << tier->count;
    shape.lines = allocate(sizeof *shape.lines * shape.ways << shape.set_bits);
    shape.chance = 1;
    tier->caches[tier->count++] = (Simulated){shape, geometry_count++};
    if (level != LEVEL_L2)
        shape_filter(&filters[level], tier);
    writes_through |= level == LEVEL_L1D && !shape.write_back;
    return true;
}

unsigned caches_sample_sets(bool warm)
{
    skims_warm = warm;
    const Tier *tier = &tiers[LEVEL_L2];
    return set_share = tier->short_way >= tier->long_line + 6 ? SET_SHARE : 1;
}

void caches_switch_space(uint64_t tag)
{
    if (tag != space_tag) {
        space_tag = tag;
        memset(filters[LEVEL_L1D].latest, 0, sizeof filters->latest);
        memset(recent_data, 0, sizeof recent_data);
    }
}

static inline void count(uint32_t id, Outcome outcome, Cause cause, uint64_t times, unsigned group)
{
    if (!times || !(outcome.missed || outcome.passes_on))
        return;
    MissRow *row = FIND_OR_ADD(misses, MissRow, tid, cause.block_id, id);
    row->write_backs += outcome.passes_on * times;
    if (!outcome.missed)
        return;
    miss_totals[id][group] += times;
    row->write_misses += cause.writes * times;
    row->read_misses += !cause.writes * times;
    row->streamed_misses += (!cause.writes && cause.streamed) * times;
}

static void feed_second_level(Simulated *first, uint64_t address, Outcome from, Cause cause)
{
    bool fetches = from.missed && (first->cache.write_back || !cause.writes);
    for (uint64_t feeds = first->feeds; feeds; feeds &= feeds - 1) {
        Simulated *second = &tiers[LEVEL_L2].caches[__builtin_ctzll(feeds)];
        if (fetches)
            count(second->id, cache_access(&second->cache, address, false), cause, 1, 0);
        if (from.passes_on) {
            Outcome outcome = cache_access(&second->cache, from.address, true);
            /* Nothing waits for a line that is written back. */
            outcome.missed &= !first->cache.write_back;
            count(second->id, outcome, cause, 1, 0);
        }
    }
}

static void feed_sampled_sets(uint64_t address, Cause cause)
{
    Tier *tier = &tiers[LEVEL_L2];
    if (!tier->count || !set_share)
        return;
    /* Folding makes every stride meet the chosen sets as often as the others. */
    uint64_t set = (address & ((1ull << tier->short_way) - 1)) >> tier->long_line;
    if ((set ^ set >> 3 ^ set >> 6 ^ set >> 9 ^ set >> 12) & (set_share - 1))
        return;
    for (Simulated *second = tier->caches; second < tier->caches + tier->count; second++)
        count(second->id, cache_access(&second->cache, address, cause.writes), cause, set_share,
              (set >> 3) % SET_GROUPS);
}

static bool continues_stream(uint64_t address)
{
    uint64_t line = address >> STREAM_LINE_BITS, page = address >> PAGE_BITS;
    __auto_type stream = &streams[(page ^ page >> 6 ^ page >> 12) % STREAMS];
    if (line != stream->line)
        stream->streamed = line - stream->line + 2 <= 4;
    stream->line = line;
    return stream->streamed;
}

static inline bool is_recent(uint64_t address, bool writes)
{
    return recent_data[writes][recent_key(address) % RECENT_ENTRIES] == recent_key(address);
}

/* Gives whether the access continues a stream. */
static inline bool see_data(const Counter *block, uint64_t address, bool writes)
{
    uint32_t key = recent_key(address), at = key % RECENT_ENTRIES;
    if (is_recent(address, writes))
        return false;
    bool known = recent_data[false][at] == key;
    recent_data[false][at] = key;
    recent_data[true][at] = writes ? key : 0;
    Cause cause = {block->block_id, writes, !known && continues_stream(address)};
    feed_sampled_sets(address ^ space_tag, cause);
    return cause.streamed;
}

static inline void see_code(const Counter *block, uint64_t address)
{
    uint32_t key = recent_code_key(address);
    if (recent_code[key % RECENT_ENTRIES] != key) {
        recent_code[key % RECENT_ENTRIES] = key;
        feed_sampled_sets(address, (Cause){block->block_id});
    }
}

void caches_skim_fetch(const Counter *block, uint64_t pc)
{
    for (uint64_t at = pc & -(1ull << RECENT_BITS); at < block->end; at += 1 << RECENT_BITS)
        see_code(block, at ^ block->image);
}

static void access_first_level(Level level, uint64_t address, uint64_t tag, Cause cause)
{
    Filter *filter = &filters[level];
    uint64_t granule = address >> filter->shift;
    unsigned at = granule & filter->mask, first = at & -filter->siblings;
    /* Other granules of the longest line share its sets. */
    for (unsigned i = first; i < first + filter->siblings; i++)
        if (i == at || (filter->latest[false][i] ^ granule) >= filter->siblings)
            filter->latest[false][i] = filter->latest[true][i] = 0;
    if (!(cause.writes && writes_through))
        filter->latest[false][at] = filter->latest[cause.writes][at] = granule;

    Tier *tier = &tiers[level];
    for (Simulated *one = tier->caches; one < tier->caches + tier->count; one++) {
        Outcome outcome = cache_access(&one->cache, address ^ tag, cause.writes);
        if (!outcome.missed && !outcome.passes_on)
            continue;
        count(one->id, outcome, cause, weight, 0);
        if (!set_share)
            feed_second_level(one, address ^ tag, outcome, cause);
    }
}

void caches_skim_data(const Counter *block)
{
    for (unsigned writes = 0; writes < 2; writes++)
        for (unsigned i = 0; i < block->access_counts[writes]; i++) {
            uint64_t address = access_slots[i][writes];
            if (!address || is_recent(address, writes))
                continue;
            see_data(block, address, writes);
            if (skims_warm)
                access_first_level(LEVEL_L1D, address, space_tag, (Cause){.writes = writes});
        }
}

void caches_fetch(const Counter *block, uint64_t pc)
{
    const Filter *filter = &filters[LEVEL_L1I];
    uint64_t last = ((block->end - 1) ^ block->image) >> filter->shift;
    for (uint64_t granule = (pc ^ block->image) >> filter->shift; granule <= last; granule++) {
        if (filter->latest[false][granule & filter->mask] == granule)
            continue;
        see_code(block, granule << filter->shift);
        access_first_level(LEVEL_L1I, granule << filter->shift, 0, (Cause){block->block_id});
    }
}

void caches_data(const Counter *block)
{
    const Filter *filter = &filters[LEVEL_L1D];
    unsigned made[2] = {0, 0}, passed[2] = {0, 0};
    for (unsigned i = 0; i < block->access_counts[false] + block->access_counts[true]; i++) {
        bool writes = block->accesses[i] & ACCESS_WRITES;
        uint64_t *slot = &access_slots[passed[writes]++][writes], address = *slot;
        if (!address)
            continue;
        *slot = 0;
        made[writes]++;
        uint64_t last = (address + (block->accesses[i] & ~ACCESS_WRITES)) >> filter->shift;
        for (uint64_t granule = address >> filter->shift; granule <= last; granule++) {
            if (filter->latest[writes][granule & filter->mask] == granule)
                continue;
            uint64_t at = granule << filter->shift;
            Cause cause = {block->block_id, writes, see_data(block, at, writes)};
            access_first_level(LEVEL_L1D, at, space_tag, cause);
        }
    }
    if (weight && made[false] + made[true]) {
        AccessRow *row = FIND_OR_ADD(access_counts, AccessRow, tid, block->block_id);
        row->reads += made[false] * weight;
        row->writes += made[true] * weight;
    }
}
