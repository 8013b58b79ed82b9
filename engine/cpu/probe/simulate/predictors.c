#include "predictors.h"

#define BITS_PER_TARGET 8

bool predictors_add(Predictors *predictors, const Unit *unit)
{
    unsigned entries = unit->shape[0], history_bits = unit->shape[1], targets = unit->shape[2];
    unsigned target_history = unit->shape[3], returns = unit->shape[4], is_tage = unit->shape[5];
    if (predictors->count == MAX_PREDICTORS || !entries || entries > 1 << 20 || targets > 1 << 20 ||
        history_bits > LONGEST_PATH || target_history > 4 || returns > MAX_RETURN_ENTRIES)
        return false;
    Predictor *predictor = &predictors->members[predictors->count++];
    *predictor = (Predictor){
        .unit_id = unit->id,
        .entries = entries,
        .target_entries = targets,
        .return_entries = returns,
        .history_mask = history_bits ? UINT64_MAX >> (64 - history_bits) : 0,
        .path_mask = (1ull << BITS_PER_TARGET * target_history) - 1,
    };
    if (is_tage) {
        predictor->tage = tage_new(entries, history_bits, targets);
    } else {
        predictor->counters = allocate(2 * entries);
        predictor->targets = allocate(2 * (targets + 1ull) * sizeof(uint64_t));
    }
    return true;
}

void predictors_mirror(Predictors *all, bool back)
{
    for (Predictor *one = all->members; one < all->members + all->count; one++)
        if (one->tage) {
            tage_mirror(one->tage, back);
        } else {
            mirror(one->counters, one->entries, back);
            mirror(one->targets, (one->target_entries + 1ull) * sizeof *one->targets, back);
        }
}

static inline uint32_t scatter(uint64_t value)
{
    return value * 0x9e3779b97f4a7c15 >> 32;
}

static inline bool misses_condition(Predictor *predictor, uint64_t history, uint32_t branch,
                                    bool taken)
{
    if (predictor->tage)
        return tage_misses_condition(predictor->tage, branch, taken);
    uint32_t index = branch ^ scatter(history & predictor->history_mask);
    int8_t *counter = &predictor->counters[index & (predictor->entries - 1)];
    bool wrong = (*counter > 0) != taken;
    *counter += (taken & (*counter < 2)) - (!taken & (*counter > -1));
    return wrong;
}

static inline bool misses_target(Predictor *predictor, uint64_t path, uint32_t branch, uint64_t pc)
{
    if (predictor->tage)
        return tage_misses_target(predictor->tage, branch, pc);
    if (!predictor->target_entries)
        return true;
    uint32_t index = branch ^ scatter(path & predictor->path_mask);
    uint64_t *target = &predictor->targets[index & (predictor->target_entries - 1)];
    bool wrong = *target != pc;
    *target = pc;
    return wrong;
}

static inline bool mispredicts(const Predictors *all, Predictor *predictor, const Block *from,
                               uint64_t pc, bool taken)
{
    uint32_t branch = scatter(from->end);
    unsigned returns = predictor->return_entries;
    bool wrong = from->branch & BRANCH_CONDITIONAL &&
                 misses_condition(predictor, all->history, branch, taken);
    if (!taken)
        return wrong;
    if (from->branch & BRANCH_RETURN && returns) {
        wrong |= predictor->returns[predictor->top] != pc;
        predictor->top = (predictor->top ?: returns) - 1;
    } else if (from->branch & (BRANCH_RETURN | BRANCH_INDIRECT)) {
        wrong |= misses_target(predictor, all->path, branch, pc);
    }
    if (from->branch & BRANCH_CALL && returns && pc != from->end) {
        predictor->top = predictor->top + 1 == returns ? 0 : predictor->top + 1;
        predictor->returns[predictor->top] = from->end;
    }
    if (predictor->tage)
        tage_follow(predictor->tage, branch, pc);
    return wrong;
}

void predictors_branch(Predictors *all, const Block *from, uint64_t pc)
{
    bool taken = pc != from->end || !(from->branch & BRANCH_CONDITIONAL);
    for (Predictor *one = all->members, *end = one + all->count; one < end; one++)
        if (mispredicts(all, one, from, pc, taken) && all->events->weight)
            events_count(all->events, one->unit_id, (Cause){from->id}, all->events->weight, 0);
    if (from->branch & BRANCH_CONDITIONAL)
        all->history = all->history << 1 | taken;
    if (from->branch & BRANCH_INDIRECT && taken)
        all->path = all->path << BITS_PER_TARGET | scatter(pc) >> (32 - BITS_PER_TARGET);
}
