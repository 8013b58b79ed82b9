/* The caches and stacks that see the same accesses. */
#pragma once
#include "lru.h"

typedef struct {
    Cache *cache;
    /* A bit for each cache of the next level that it feeds. */
    uint32_t feeds;
} Member;

typedef struct {
    unsigned count, stack_count;
    /* The least and most bits within a line, and the least within a way. 0 while it is empty. */
    unsigned short_line, long_line, short_way;
    Member members[MAX_MEMBERS];
    LruStack *stacks[MAX_MEMBERS];
} Level;

/* False if the shape cannot be simulated, or there is no room. A unit that `is_shared` is made
 * once, for all cores.
 */
bool level_add(Level *level, Unit *unit, bool is_shared);
/* Lets those of `level` that `unit` names feed the latest cache of `next`, which is that unit. */
void level_connect(Level *level, const Level *next, const Unit *unit);

#define EACH_MEMBER(one, level)                                                                    \
    for (const Member *one = (level)->members; one < (level)->members + (level)->count; one++)
/* Those of `next` that `member` feeds. */
#define EACH_FED(one, member, next)                                                                \
    for (const Member *one = (next)->members; one < (next)->members + (next)->count; one++)        \
        if ((member)->feeds >> (one - (next)->members) & 1)

static inline unsigned least(unsigned a, unsigned b)
{
    return a < b ? a : b;
}
