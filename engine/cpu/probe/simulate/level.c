#include "level.h"

static void take_in(Level *level, unsigned line_bits, unsigned way_bits)
{
    level->short_line = least(level->short_line ?: line_bits, line_bits);
    level->long_line += line_bits - least(level->long_line, line_bits);
    level->short_way = least(level->short_way ?: way_bits, way_bits);
}

static void *make(const Unit *unit)
{
    void *made = allocate(unit->size_count ? sizeof(LruStack) : sizeof(Cache));
    if (unit->size_count ? lru_init(made, unit, unit->shape[SHAPE_LINE]) : cache_init(made, unit))
        return made;
    free(made);
    return NULL;
}

bool level_add(Level *level, Unit *unit, bool is_shared)
{
    if ((unit->size_count ? level->stack_count : level->count) == MAX_MEMBERS)
        return false;
    void *made = unit->shared ?: make(unit);
    if (!made)
        return false;
    if (is_shared)
        unit->shared = made;
    if (unit->size_count) {
        LruStack *stack = level->stacks[level->stack_count++] = made;
        take_in(level, stack->line_bits, lru_way_bits(stack));
    } else {
        Cache *cache = level->members[level->count++].cache = made;
        take_in(level, cache->line_bits, cache->line_bits + cache->set_bits);
    }
    return true;
}

void level_connect(Level *level, const Level *next, const Unit *unit)
{
    for (Member *one = level->members; one < level->members + level->count; one++)
        for (unsigned i = 0; i < unit->feeder_count; i++)
            if (one->cache->unit_id == unit->feeders[i])
                one->feeds |= 1u << (next->count - 1);
}
