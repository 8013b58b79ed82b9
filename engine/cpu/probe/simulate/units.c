#include "units.h"

void simulation_init(Simulation *simulation)
{
    simulation->accesses = TABLE(AccessRow, 2);
    simulation->edges = TABLE(EdgeRow, 2);
    simulation->events.rows = TABLE(EventRow, 3);
}

void units_init(Units *units, Simulation *simulation)
{
    units->simulation = simulation;
    units->caches.events = units->predictors.events = &simulation->events;
    units->caches.second = &simulation->second_level;
}

/* The kinds are those of the registry in base/events.py. */
const char *units_add(Units *units, const char *kind, Unit *unit)
{
    unit->id = units->simulation->unit_count;
    bool fits = unit->id < MAX_UNITS;
    if (!strcmp(kind, "l1i"))
        fits = fits && caches_add_first(&units->caches.code, unit);
    else if (!strcmp(kind, "l1d"))
        fits = fits && caches_add_first(&units->caches.data, unit);
    else if (!strcmp(kind, "l2"))
        fits = fits && caches_add_second(&units->caches, unit);
    else if (!strcmp(kind, "predictor"))
        fits = fits && predictors_add(&units->predictors, unit);
    else
        return "the probes have no such kind of unit";
    units->simulation->unit_count += fits;
    return fits ? NULL : "its shape is out of range, or there are too many";
}

void units_resume(Units *units, uint32_t tid, uint64_t tag)
{
    units->simulation->events.tid = tid;
    caches_switch_space(&units->caches, tag);
}

void units_access(Units *units, const Block *block)
{
    unsigned made[2] = {0, 0}, passed[2] = {0, 0};
    unsigned count = block->access_counts[false] + block->access_counts[true];
    for (unsigned i = 0; i < count; i++) {
        bool writes = block->accesses[i] & ACCESS_WRITES;
        uint64_t *slot = &access_slots[passed[writes]++][writes], first = untagged(*slot);
        if (!first)
            continue;
        *slot = 0;
        made[writes]++;
        uint64_t last = first + (block->accesses[i] & ~ACCESS_WRITES);
        caches_access(&units->caches, block, first, last, writes);
    }
    Simulation *simulation = units->simulation;
    uint64_t weight = simulation->events.weight;
    if (weight && made[false] + made[true]) {
        AccessRow *row =
            FIND_OR_ADD(simulation->accesses, AccessRow, simulation->events.tid, block->id);
        row->reads += made[false] * weight;
        row->writes += made[true] * weight;
    }
}

void units_step(Units *units, const Block *previous, const Block *next, uint64_t pc)
{
    Simulation *simulation = units->simulation;
    uint64_t weight = simulation->events.weight;
    if (weight && previous->id != NO_ID)
        FIND_OR_ADD(simulation->edges, EdgeRow, previous->id, next->id)->count += weight;
    if (previous->branch)
        predictors_branch(&units->predictors, previous, pc);
    caches_fetch(&units->caches, next, pc);
}
