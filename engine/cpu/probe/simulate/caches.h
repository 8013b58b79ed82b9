/* Feeds one core's accesses to the caches and TLBs of every device at once.
 *
 * In a sampled run the first level sees stretches of time. Between them accesses are only skimmed,
 * chiefly for the outer levels.
 */
#pragma once
#include "outer.h"
#include "patterns.h"
#include "sharing.h"
#include "track.h"
#include "translations.h"

typedef struct {
    Filter filter;
    Level level;
    /* The bits of an address that choose a granule of the filter. */
    unsigned way_bits;
    bool writes_through, streams;
} FirstLevel;

typedef struct {
    Recent recent;
    Events *events;
    /* Null until a second core runs. */
    Sharing *sharing;
    unsigned core;
    uint64_t data_tag;
    /* 1 if no line is shorter than two of `recent`'s granules, which then come in pairs; else 0. */
    unsigned pairs;
    /* Whether skimmed data is loaded into the first level too. */
    bool skims_warm;
    /* Either may be null. */
    Translations *code_tlbs, *data_tlbs;
    Outer outer;
    Patterns patterns;
    FirstLevel code, data;
    Track track;
} Caches;

/* False if the shape cannot be simulated, or there is no room. */
bool caches_add_first(Caches *caches, FirstLevel *first, Unit *unit);
bool caches_add_second(Caches *caches, Unit *unit);

/* Lets the next access to any data past the filters. */
void caches_forget_data(Caches *caches);

void caches_fetch(Caches *caches, const Block *block, uint64_t pc);
/* `index` is the access's among the block's loads, or among its stores. */
void caches_touch(Caches *caches, const Block *block, unsigned index, uint64_t address,
                  bool writes);

static inline void caches_access(Caches *caches, const Block *block, unsigned index, uint64_t first,
                                 uint64_t last, bool writes)
{
    const Filter *filter = &caches->data.filter;
    uint64_t granule = first >> filter->shift;
    if (unlikely(filter->latest[writes][granule & filter->mask] != granule))
        caches_touch(caches, block, index, first, writes);
    while (unlikely(granule++ < last >> filter->shift))
        if (filter->latest[writes][granule & filter->mask] != granule)
            caches_touch(caches, block, index, granule << filter->shift, writes);
}

/* Loads a tagged address into a first level, as a replay does. */
void caches_warm(Caches *caches, FirstLevel *first, uint64_t address, Cause cause);

/* These leave the slots as they are: what a skipped access leaves there has just been seen. */
void caches_skim_fetch(Caches *caches, const Block *block, uint64_t pc);
void caches_skim_data(Caches *caches, const Block *block);
