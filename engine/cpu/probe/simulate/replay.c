#include "replay.h"

/* So many visits for each core leave nothing older in a first level. */
#define FIRST_LEVEL_VISITS (1 << 14)
/* The latest blocks' fetches reach the second level. Code that is too large for the first, and yet
 * always recent, is in no visit.
 */
#define FOLLOWED_BLOCKS (1 << 14)

typedef struct Route {
    /* With its tag. */
    uint64_t start;
    uint32_t bytes;
    uint8_t branch;
} Route;

#define EACH_CORE(units, simulation)                                                               \
    for (Units **at_ = (simulation)->cores, *units; at_ < (simulation)->cores + MAX_CORES; at_++)  \
        if ((units = *at_))

void replay_learn(Simulation *simulation, const Block *block, uint64_t pc)
{
    if (block->id >= simulation->route_room) {
        simulation->route_room = 2 * (size_t)block->id + 1024;
        simulation->routes = reallocate(simulation->routes, simulation->route_room * sizeof(Route));
    }
    simulation->routes[block->id] = (Route){pc ^ block->tag, block->end - pc, block->branch};
}

unsigned replay_begin_trail(Simulation *simulation, bool skims_warm, bool has_tracks)
{
    Caches *first = &simulation->cores[0]->caches;
    simulation->trail->line_bits = RECENT_BITS + first->pairs;
    EACH_CORE(units, simulation) {
        Caches *caches = &units->caches;
        caches->skims_warm = skims_warm;
        if (caches->outer.set_share && has_tracks == simulation->trail->has_tracks)
            continue;
        outer_sample_sets(&caches->outer);
        /* So that the trail has all the data that is used from now on. */
        memset(caches->recent.data, 0, sizeof caches->recent.data);
        track_restart(&caches->track);
        if ((caches->track.is_whole = has_tracks))
            predictors_mirror(&units->predictors, false);
    }
    simulation->trail->has_tracks = has_tracks;
    return first->outer.set_share;
}

static Cause cause_of(const Visit *visit)
{
    return (Cause){.block_id = NO_ID,
                   .kind = visit->writes ? WRITE : SCATTERED_READ,
                   .whole_lines = visit->whole_lines};
}

static void show_inner(Caches *caches, const Visit *visit, bool reaches_cache)
{
    bool code = is_code(visit->address);
    Translations *tlbs = code ? caches->code_tlbs : caches->data_tlbs;
    if (tlbs)
        translations_see(tlbs, caches->events, cause_of(visit), visit->address);
    if (reaches_cache)
        caches_warm(caches, code ? &caches->code : &caches->data, visit->address, cause_of(visit));
}

/* The granules that a core's filter holds, by their last use. Times count back from now. */
typedef struct {
    Visit visits[RECENT_ENTRIES];
    unsigned next, count;
} Held;

static Held *held_by(const Caches *caches)
{
    Held *held = allocate(sizeof *held);
    const Track *track = &caches->track;
    for (unsigned i = 0; i < RECENT_ENTRIES && track->trail->has_tracks; i++) {
        if (!caches->recent.data[i])
            continue;
        Visit *visit = &held->visits[held->count++];
        *visit = track->held[i];
        visit->time = track->used[i] - track->now;
    }
    visits_sort(held->visits, held->count);
    return held;
}

static void show_held(Caches *caches, Held *held, uint32_t older_than)
{
    while (held->next < held->count && -held->visits[held->next].time >= older_than)
        show_inner(caches, &held->visits[held->next++], true);
}

static void replay_visits(Simulation *simulation, const Visit *visits, size_t count, Held **held)
{
    size_t recent = (size_t)FIRST_LEVEL_VISITS * simulation->core_count;
    for (size_t i = 0; i < count; i++) {
        const Visit *visit = &visits[i];
        Caches *caches = &simulation->cores[visit->core]->caches;
        /* The folded ones have no time of their core's. */
        if (held)
            show_held(caches, held[visit->core], caches->track.now - visit->time + 1);
        show_inner(caches, visit, count - i <= recent);
        outer_see_set(&caches->outer, visit->address, cause_of(visit), 0);
    }
}

static void follow_exactly(Outer *outer)
{
    outer->set_share = outer->set_mask = 0;
}

static size_t replay_blocks(Units *units)
{
    const Track *track = &units->caches.track;
    Block previous = {.id = NO_ID};
    uint64_t time = track->begun;
    size_t count = 0;
    /* What a predictor settles on depends on the order of its lessons, which samples upset. */
    if (track->is_whole)
        predictors_mirror(&units->predictors, true);
    for (unsigned i = 0; i <= track->leg_count; i++) {
        const Leg *leg = i < track->leg_count ? track->legs[i] : track->leg;
        if (time < leg->start) {
            time = leg->start;
            previous.branch = 0;
        }
        for (; time < leg->start + LEG_BLOCKS && time < track->now; time++, count++) {
            uint32_t id = leg->ids[time % LEG_BLOCKS];
            const Route *route = &units->simulation->routes[id];
            uint64_t pc = route->start % ADDRESS_LIMIT, tag = route->start ^ pc;
            Block next = {.id = id, .branch = route->branch, .end = pc + route->bytes, .tag = tag};
            if (track->now - time <= FOLLOWED_BLOCKS)
                follow_exactly(&units->caches.outer);
            units_step(units, &previous, &next, pc);
            previous = next;
        }
    }
    return count;
}

static void forget_filter(FirstLevel *first)
{
    memset(first->filter.latest, 0, sizeof first->filter.latest);
}

size_t replay_trail(Simulation *simulation)
{
    Events *events = &simulation->events;
    Trail *trail = simulation->trail;
    Held *held[MAX_CORES];
    events->weight = 0;
    events->is_muted = true;
    EACH_CORE(units, simulation)
        held[units->caches.core] = held_by(&units->caches);

    size_t count;
    Visit *folded = trail_folded(trail, &count);
    replay_visits(simulation, folded, count, NULL);
    free(folded);
    size_t latest = trail_latest(trail);
    replay_visits(simulation, trail->visits, latest, held);
    count += latest;

    EACH_CORE(units, simulation) {
        Caches *caches = &units->caches;
        show_held(caches, held[caches->core], 0);
        free(held[caches->core]);
        forget_filter(&caches->data);
        count += replay_blocks(units);
        follow_exactly(&caches->outer);
    }
    trail_empty(trail);
    trail->has_tracks = false;
    return count;
}
