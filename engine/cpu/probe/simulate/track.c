#include "track.h"

/* A leg's kind comes from this many of its blocks. */
#define PROBES 32
/* A leg that only repeats so few blocks is a plain loop, and its kind has this bit. */
#define LONGEST_ROUND 256
#define PLAIN 1u
/* Of the legs of any other kind. */
#define MOST_ALIKE 64

void track_init(Track *track, Trail *trail)
{
    track->trail = trail;
    track->leg = allocate(sizeof(Leg));
}

void track_restart(Track *track)
{
    while (track->leg_count)
        free(track->legs[--track->leg_count]);
    track->begun = track->now;
}

static bool is_plain(const uint32_t *ids)
{
    for (unsigned round = 1; round <= LONGEST_ROUND; round++)
        if (ids[round] == ids[0] && ids[LEG_BLOCKS - 1 - round] == ids[LEG_BLOCKS - 1] &&
            !memcmp(ids, ids + round, (LEG_BLOCKS - round) * sizeof *ids))
            return true;
    return false;
}

static uint32_t kind_of(const Leg *leg)
{
    uint32_t least = UINT32_MAX;
    for (unsigned i = 0; i < PROBES; i++) {
        uint32_t id = leg->ids[i * (LEG_BLOCKS / PROBES + 1)];
        least = id < least ? id : least;
    }
    /* Neighbouring ids were translated together. */
    return least / 8 * 2 | is_plain(leg->ids);
}

static void end_leg(Track *track)
{
    Leg *full = track->leg;
    full->kind = kind_of(full);
    unsigned most_alike = full->kind & PLAIN ? 1 : MOST_ALIKE;
    unsigned alike = 0, oldest = 0;
    for (unsigned i = track->leg_count; i--;)
        if (track->legs[i]->kind == full->kind)
            alike++, oldest = i;
    if (alike < most_alike && track->leg_count < TRACK_LEGS) {
        track->leg = allocate(sizeof(Leg));
    } else {
        Leg **dropped = track->legs + (alike < most_alike ? 0 : oldest);
        track->is_whole &= alike >= most_alike;
        track->leg = *dropped;
        memmove(dropped, dropped + 1, (track->legs + --track->leg_count - dropped) * sizeof full);
    }
    track->legs[track->leg_count++] = full;
    track->leg->start = track->now;
}

void track_settle(Track *track, const Block *previous)
{
    for (unsigned writes = 0; writes < 2; writes++)
        for (unsigned index = 0; index < previous->access_counts[writes]; index++)
            track->used[recent_key(access_slots[index][writes]) % RECENT_ENTRIES] = track->now;
    if (unlikely(track->now % LEG_BLOCKS == 0))
        end_leg(track);
}
