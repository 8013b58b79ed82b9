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
/* Enough for several runs of a request. */
#define TRACK_LEGS 160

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
    /* Whether it has some of all the code since `begun`, and the predictors a mirror from then. */
    bool is_whole;
    /* The full ones, oldest first. */
    unsigned leg_count;
    Leg *legs[TRACK_LEGS];
} Track;

/* It must be all zeroes. */
void track_init(Track *track, Trail *trail);
/* Forgets the blocks so far. */
void track_restart(Track *track);
/* Call it after each `track_block`, and each `track_step` that gave false, with the block before. */
void track_settle(Track *track, const Block *previous);

static inline void track_block(Track *track, const Block *block)
{
    track->leg->ids[track->now++ % LEG_BLOCKS] = block->id;
}

/* Whether all the block's data is recent. With a track, notes its use up to the first that is not. */
INLINE bool track_has_data(Track *track, const Recent *recent, const Block *block)
{
    uint32_t now = track ? track->now : 0;
#pragma GCC unroll 2
    for (unsigned writes = 0; writes < 2; writes++)
        for (size_t i = block->access_counts[writes]; i; i--) {
            uint64_t address = access_slots[i - 1][writes];
            if (unlikely(recent_lacks(recent, address, writes)))
                return false;
            if (track)
                track->used[recent_key(address) % RECENT_ENTRIES] = now;
        }
    return true;
}

/* Notes a step between blocks. False if the first's data or the second's code is not all recent, or
 * the leg is full.
 */
INLINE bool track_step(Track *track, const Recent *recent, const Block *previous, const Block *next)
{
    track_block(track, next);
    return track->now % LEG_BLOCKS && recent_has_code(recent, next) &&
           track_has_data(track, recent, previous);
}

/* `pairs` is as in `Caches`. */
static inline void track_visit(Track *track, Visit visit, unsigned pairs)
{
    visit.time = track->now;
    trail_add(track->trail, visit);
    if (!track->trail->has_tracks || is_code(visit.address))
        return;
    uint32_t key = recent_key(visit.address);
    track->held[key % RECENT_ENTRIES] = track->held[(key ^ pairs) % RECENT_ENTRIES] = visit;
    track->used[key % RECENT_ENTRIES] = track->used[(key ^ pairs) % RECENT_ENTRIES] = visit.time;
}
