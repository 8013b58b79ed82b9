/* What one core adds to the trail: the blocks that it ran, for its predictors and its code's cache,
 * and when it last used each granule that `Recent` keeps out of the trail.
 *
 * Blocks are kept in legs. Only so many legs of the same code are, so that a long loop does not push
 * out what the predictors learned before it.
 */
#pragma once
#include "recent.h"
#include "trail.h"

#define LEG_BLOCKS 4096
/* The short track stays in the host's caches. The long one holds several runs of a request. */
enum { SHORT_TRACK = 8, LONG_TRACK = 160 };

typedef struct {
    /* The time of its first block. */
    uint64_t start;
    /* Legs of the same code tend to have the same. */
    uint32_t kind;
    uint32_t ids[LEG_BLOCKS];
} Leg;

typedef struct {
    /* Time goes by blocks. Those before `begun` are simulated already. */
    uint64_t now, begun;
    /* The one that is being filled. */
    Leg *leg;
    Trail *trail;
    /* By entry of `Recent.data`: its last use, and the visit that filled it. */
    uint32_t used[RECENT_ENTRIES];
    Visit held[RECENT_ENTRIES];
    /* The full ones, oldest first. */
    unsigned leg_count;
    Leg *legs[LONG_TRACK];
} Track;

/* It must be all zeroes. */
void track_init(Track *track, Trail *trail);
/* Forgets the blocks so far. */
void track_restart(Track *track);
void track_end_leg(Track *track);

/* Call it after each `track_step` that gave false, and each `track_block`. */
static inline void track_settle(Track *track)
{
    if (unlikely(track->now % LEG_BLOCKS == 0))
        track_end_leg(track);
}

static inline void track_block(Track *track, const Block *block)
{
    track->leg->ids[track->now++ % LEG_BLOCKS] = block->id;
}

/* Notes a step between blocks. False if the first's data or the second's code is not all recent, or
 * the leg is full.
 */
static inline bool track_step(Track *track, const Recent *recent, const Block *previous,
                              const Block *next)
{
    track_block(track, next);
    uint32_t now = track->now;
    if (unlikely(now % LEG_BLOCKS == 0 || !recent_has_code(recent, next)))
        return false;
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

static inline void track_use(Track *track, uint64_t address)
{
    track->used[recent_key(address) % RECENT_ENTRIES] = track->now;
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
