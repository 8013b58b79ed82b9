#include "units.h"

/* Gives a core the unit. False if its shape is out of range, or there is no room. */
typedef bool Adder(Units *units, Unit *unit);

typedef struct Request {
    Adder *add;
    Unit unit;
} Request;

static bool add_l1i(Units *units, Unit *unit)
{
    return caches_add_first(&units->caches, &units->caches.code, unit);
}

static bool add_l1d(Units *units, Unit *unit)
{
    return caches_add_first(&units->caches, &units->caches.data, unit);
}

static bool add_l2(Units *units, Unit *unit)
{
    return caches_add_second(&units->caches, unit);
}

static bool add_l3(Units *units, Unit *unit)
{
    return outer_add_third(&units->caches.outer, unit);
}

static bool add_itlb(Units *units, Unit *unit)
{
    return translations_add(&units->caches.code_tlbs, unit);
}

static bool add_dtlb(Units *units, Unit *unit)
{
    return translations_add(&units->caches.data_tlbs, unit);
}

static bool add_predictor(Units *units, Unit *unit)
{
    return predictors_add(&units->predictors, unit);
}

static bool add_sharing(Units *units, Unit *unit)
{
    Simulation *simulation = units->simulation;
    Sharing *sharing = simulation->sharing = simulation->sharing ?: allocate(sizeof *sharing);
    sharing->events = &simulation->events;
    sharing->unit_id = unit->id;
    Caches *caches = &units->caches;
    sharing->sharers[caches->core % SHARERS] = (Sharer){&caches->recent, &caches->data.filter};
    return true;
}

/* The kinds are those of the registry in base/events.py. */
static const struct {
    const char *kind;
    Adder *add;
} ADDERS[] = {
    {"l1i", add_l1i},   {"l1d", add_l1d},   {"l2", add_l2},
    {"l3", add_l3},     {"itlb", add_itlb}, {"dtlb", add_dtlb},
    {"predictor", add_predictor}, {"sharing", add_sharing},
};

static Units *new_core(Simulation *simulation, unsigned number)
{
    Units *units = simulation->cores[number] = allocate(sizeof *units);
    Caches *caches = &units->caches;
    units->simulation = simulation;
    caches->events = caches->outer.events = units->predictors.events = &simulation->events;
    caches->core = number;
    track_init(&caches->track, simulation->trail);
    caches->outer.next_core = &caches->outer;
    simulation->core_count++;
    return units;
}

void simulation_init(Simulation *simulation)
{
    simulation->accesses = TABLE(AccessRow, 2);
    simulation->edges = TABLE(EdgeRow, 2);
    simulation->events.rows = TABLE(EventRow, 4);
    data_init(&simulation->events.data);
    simulation->trail = trail_new();
    new_core(simulation, 0);
}

const char *simulation_add(Simulation *simulation, const char *kind, Unit *unit)
{
    Request request = {NULL, *unit};
    for (unsigned i = 0; i < LENGTH(ADDERS); i++)
        request.add = strcmp(kind, ADDERS[i].kind) ? request.add : ADDERS[i].add;
    if (!request.add)
        return "the probes have no such kind of unit";
    if (simulation->core_count > 1)
        return "a second core has run already";
    unit->id = request.unit.id = simulation->unit_count;
    unsigned end = unit->id + (unit->size_count ?: 1), count = simulation->request_count;
    if (end > MAX_UNITS || !request.add(simulation->cores[0], &request.unit))
        return "its shape is out of range, or there are too many";
    simulation->unit_count = end;
    simulation->requests = reallocate(simulation->requests, (count + 1) * sizeof request);
    simulation->requests[simulation->request_count++] = request;
    return NULL;
}

Units *simulation_core(Simulation *simulation, unsigned number)
{
    if (simulation->cores[number])
        return simulation->cores[number];
    Units *units = new_core(simulation, number);
    for (unsigned i = 0; i < simulation->request_count; i++)
        simulation->requests[i].add(units, &simulation->requests[i].unit);
    Caches *caches = &units->caches, *first = &simulation->cores[0]->caches;
    caches->outer.next_core = first->outer.next_core;
    first->outer.next_core = &caches->outer;
    caches->skims_warm = first->skims_warm;
    if (first->outer.set_share)
        outer_sample_sets(&caches->outer);
    /* Nothing has noted which lines the first core holds. */
    if (!first->sharing)
        caches_forget_data(first);
    caches->sharing = first->sharing = simulation->sharing;
    return units;
}

void simulation_totals(const Simulation *simulation, uint64_t (*totals)[SET_GROUPS])
{
    memcpy(totals, simulation->events.totals, simulation->unit_count * sizeof *totals);
    for (unsigned i = 0; i < simulation->request_count; i++) {
        const Unit *unit = &simulation->requests[i].unit;
        for (unsigned size = unit->size_count; size > 1; size--)
            for (unsigned group = 0; group < SET_GROUPS; group++)
                totals[unit->id + size - 2][group] += totals[unit->id + size - 1][group];
    }
}

void units_resume(Units *units, uint32_t tid, uint64_t tag)
{
    units->simulation->events.tid = tid;
    if (tag != units->caches.data_tag) {
        units->caches.data_tag = tag;
        caches_forget_data(&units->caches);
    }
}

void units_access(Units *units, const Block *block)
{
    Caches *caches = &units->caches;
    Translations *tlbs = caches->data_tlbs;
    const uint8_t *kinds = block_accesses(block);
    unsigned made = 0, written = 0, stores = 0;
    for (unsigned place = 0, count = block_access_count(block); place < count; place++) {
        uint8_t kind = kinds[place];
        unsigned writes = kind / ACCESS_WRITES, index = writes ? stores : place - stores;
        stores += writes;
        uint64_t *slot = &access_slots[index][writes], first = untagged(*slot);
        if (unlikely(!first))
            continue;
        *slot = 0;
        made++;
        written += writes;
        first = access_start(kind, first);
        if (tlbs && unlikely(!translations_hit(tlbs, first ^ caches->data_tag))) {
            Cause cause = {block->id, block_line(block, index, writes), .kind = writes ? WRITE : 0};
            events_reach(caches->events, first);
            translations_find(tlbs, caches->events, cause, first ^ caches->data_tag);
        }
        caches_access(caches, block, index, first, first + access_size(kind) - 1, writes);
    }
    Simulation *simulation = units->simulation;
    uint64_t weight = simulation->events.weight;
    if (weight && made) {
        AccessRow *row =
            FIND_OR_ADD(simulation->accesses, AccessRow, simulation->events.tid, block->id);
        row->reads += (made - written) * weight;
        row->writes += written * weight;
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
    if (units->caches.code_tlbs)
        translations_see(units->caches.code_tlbs, &simulation->events, (Cause){next->id},
                         pc ^ next->tag);
    caches_fetch(&units->caches, next, pc);
}
