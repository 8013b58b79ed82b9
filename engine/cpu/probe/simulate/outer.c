#include "outer.h"

/* Fewer sets than 2^6 do not fill the groups. */
#define LEAST_SET_BITS 6

bool outer_add_second(Outer *outer, Unit *unit)
{
    return level_add(&outer->second, unit, !unit->shape[SHAPE_PRIVATE]);
}

bool outer_add_third(Outer *outer, Unit *unit)
{
    if (unit->size_count || !level_add(&outer->third, unit, true))
        return false;
    level_connect(&outer->second, &outer->third, unit);
    return true;
}

unsigned outer_sample_sets(Outer *outer)
{
    const Level *second = &outer->second, *third = &outer->third;
    unsigned way_bits = least(second->short_way, third->short_way ?: second->short_way);
    if (way_bits < second->long_line + LEAST_SET_BITS)
        return outer->set_share = 1;
    outer->set_shift = second->long_line;
    outer->set_mask = (1u << (way_bits - second->long_line)) - 1;
    return outer->set_share = SET_SHARE;
}

static bool another_core_has(const Outer *outer, const Member *second, uint64_t address)
{
    for (const Outer *other = outer->next_core; other != outer; other = other->next_core) {
        const Cache *cache = other->second.members[second - outer->second.members].cache;
        if (cache == second->cache)
            return false;
        if (cache_find(cache, address) < cache->ways)
            return true;
    }
    return false;
}

/* The third level holds the second's victims, and gives up a line that goes back there. */
static void pass_to_third(Outer *outer, const Member *second, const Member *member,
                          uint64_t address, Outcome from, Cause cause, Weight weight)
{
    Cache *third = member->cache, **owed = &second->cache->owed[member - outer->third.members];
    Outcome outcome = {0};
    if (from.fetches) {
        if (from.leaves && *owed && cache_remove(*owed, from.leaves))
            from.leaves |= LINE_DIRTY;
        uint64_t line = cache_remove(third, address);
        if (line & LINE_DIRTY)
            cache_access(*owed = *owed ?: cache_empty_copy(second->cache), address, false);
        outcome.missed = from.missed && !line && !another_core_has(outer, second, address);
    } else if (from.missed) {
        outcome.missed = cache_find(third, address) == third->ways;
    }
    if (outcome.missed && !from.fetches && second->cache->writing == WRITE_STREAMING) {
        outcome.leaves = from.leaves;
    } else if (from.leaves) {
        outcome.leaves = cache_access(third, from.leaves, from.leaves & LINE_DIRTY).leaves;
    }
    cache_count(outer->events, third, outcome, cause, weight);
}

static void settle(Outer *outer, const Member *second, uint64_t address, Outcome outcome,
                   Cause cause, Weight weight)
{
    if (!outcome.missed && !outcome.leaves && !outcome.fetches)
        return;
    cache_count(outer->events, second->cache, outcome, cause, weight);
    EACH_FED(third, second, &outer->third)
        pass_to_third(outer, second, third, address, outcome, cause, weight);
}

void outer_follow(Outer *outer, const Member *first, uint64_t address, Outcome from, Cause cause)
{
    const Weight once = {!outer->events->is_muted};
    EACH_FED(second, first, &outer->second) {
        if (from.fetches)
            settle(outer, second, address, cache_access(second->cache, address, false), cause,
                   once);
        if (!(from.leaves & LINE_DIRTY))
            continue;
        Outcome outcome;
        if (from.fetches) {
            outcome = cache_access(second->cache, from.leaves, true);
            /* Nothing waits for a line that is written back. */
            outcome.missed = false;
        } else {
            outcome = cache_see(second->cache, address, cause, PAST_ALL_LEVELS);
        }
        settle(outer, second, from.leaves, outcome, cause, once);
    }
}

void outer_see_set(Outer *outer, uint64_t address, Cause cause, unsigned group)
{
    const Level *level = &outer->second;
    Weight weight = {outer->events->is_muted ? 0 : outer->set_share ?: 1, group};
    for (unsigned i = 0; i < level->stack_count; i++)
        lru_see(level->stacks[i], outer->events, address, cause, PAST_ALL_LEVELS, weight);
    if (outer->set_share)
        EACH_MEMBER(second, level)
            settle(outer, second, address,
                   cache_see(second->cache, address, cause, PAST_ALL_LEVELS), cause, weight);
}
