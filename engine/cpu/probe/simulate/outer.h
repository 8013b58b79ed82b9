/* The second and third levels, as one core sees them.
 *
 * They take too long to warm up for a sample in time, so in a sampled run they see all of the time,
 * but only one set in SET_SHARE.
 */
#pragma once
#include "level.h"

#define SET_SHARE 8

typedef struct Outer {
    Events *events;
    /* 0 while the caches follow their own first levels exactly. */
    unsigned set_share;
    /* The bits of an address that choose a set in every cache: a mask, after a shift. */
    unsigned set_shift, set_mask;
    /* The cores form a ring. */
    const struct Outer *next_core;
    Level second, third;
} Outer;

/* False if the shape cannot be simulated, or there is no room. */
bool outer_add_second(Outer *outer, Unit *unit);
bool outer_add_third(Outer *outer, Unit *unit);

/* From now on, sets are sampled. Gives how many each stands for. */
unsigned outer_sample_sets(Outer *outer);

/* While `set_share` is 0: an access had this outcome in a first-level cache. */
void outer_follow(Outer *outer, const Member *first, uint64_t address, Outcome outcome,
                  Cause cause);
void outer_see_set(Outer *outer, uint64_t address, Cause cause, unsigned group);

/* An access to a line that was not used of late. Stacks never see any others. */
static inline void outer_see(Outer *outer, uint64_t address, Cause cause)
{
    /* Folding makes every stride meet the chosen sets as often as the others. */
    unsigned set = address >> outer->set_shift & outer->set_mask;
    if (!((set ^ set >> 3 ^ set >> 6 ^ set >> 9 ^ set >> 12) & (SET_SHARE - 1)))
        outer_see_set(outer, address, cause, (set >> 3) % SET_GROUPS);
}
