/* What one core adds to the trail: the blocks that it ran last, for its predictors and its code's
 * cache, and when it last used each granule that `Recent` keeps out of the trail.
 */
#pragma once
#include "recent.h"
#include "trail.h"

/* The short track stays in the host's caches. The long one holds several runs of a request. */
#define SHORT_TRACK (1 << 14)
#define LONG_TRACK (1 << 18)

typedef struct {
    /* Time goes by blocks. Those before `begun` are simulated already, or lost. */
    uint64_t now, begun;
    /* Its length less one. */
    uint64_t mask;
    Trail *trail;
    /* By entry of `Recent.data`: its last use, and the visit that filled it. */
    uint32_t used[RECENT_ENTRIES];
    Visit held[RECENT_ENTRIES];
    /* A ring of ids. */
    uint32_t blocks[LONG_TRACK];
} Track;

static inline void track_block(Track *track, const Block *block)
{
    track->blocks[track->now++ & track->mask] = block->id;
}

static inline void track_use(Track *track, uint64_t address)
{
    track->used[recent_key(address) % RECENT_ENTRIES] = track->now;
}

/* Notes a step between blocks. False if the first's data or the second's code is not all recent. */
static inline bool track_step(Track *track, const Recent *recent, const Block *previous,
                              const Block *next)
{
    track_block(track, next);
    if (unlikely(!recent_has_code(recent, next)))
        return false;
    uint32_t now = track->now;
#pragma GCC unroll 2
    for (unsigned writes = 0; writes < 2; writes++)
        for (size_t i = previous->access_counts[writes]; i; i--) {
            uint64_t address = access_slots[i - 1][writes];
            if (unlikely(recent_lacks(recent, address, writes)))
                return false;
            track->used[recent_key(address) % RECENT_ENTRIES] = now;
        }
    return true;
}

/* `pairs` is as in `Caches`. */
static inline void track_visit(Track *track, Visit visit, unsigned pairs)
{
    visit.time = track->now;
    trail_add(track->trail, visit);
    if (is_code(visit.address))
        return;
    uint32_t key = recent_key(visit.address);
    track->held[key % RECENT_ENTRIES] = track->held[(key ^ pairs) % RECENT_ENTRIES] = visit;
    track->used[key % RECENT_ENTRIES] = track->used[(key ^ pairs) % RECENT_ENTRIES] = visit.time;
}
