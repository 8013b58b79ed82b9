#include "predictors.h"

#include "caches.h"
#include "counts.h"

#define BITS_PER_TARGET 8

typedef struct {
    PredictorShape shape;
    uint64_t history_mask, path_mask;
    /* Two-bit counters that start weakly not taken, stored less one. */
    int8_t *counters;
    uint64_t *targets;
    uint64_t returns[MAX_RETURN_ENTRIES];
    unsigned top;
} Predictor;

Table edges = TABLE(EdgeRow, 2), mispredictions = TABLE(MispredictionRow, 3);
uint64_t misprediction_totals[MAX_PREDICTORS];

static Predictor predictors[MAX_PREDICTORS];
static unsigned predictor_count;
/* The latest outcomes, and a hash of each of the latest indirect targets. */
static uint64_t history, path;

bool predictors_add(PredictorShape shape)
{
    if (predictor_count == MAX_PREDICTORS)
        return false;
    predictors[predictor_count++] = (Predictor){
        .shape = shape,
        .history_mask = (1ull << shape.history_bits) - 1,
        .path_mask = (1ull << BITS_PER_TARGET * shape.target_history) - 1,
        .counters = allocate(shape.entries),
        .targets = allocate((shape.target_entries + 1) * sizeof(uint64_t)),
    };
    return true;
}

static inline uint32_t scatter(uint64_t value)
{
    return value * 0x9e3779b97f4a7c15 >> 32;
}

static inline bool misses_condition(Predictor *predictor, uint32_t branch, bool taken)
{
    uint32_t index = branch ^ scatter(history & predictor->history_mask);
    int8_t *counter = &predictor->counters[index & (predictor->shape.entries - 1)];
    bool wrong = (*counter > 0) != taken;
    *counter += taken ? *counter < 2 : -(*counter > -1);
    return wrong;
}

static inline bool misses_target(Predictor *predictor, uint32_t branch, uint64_t pc)
{
    if (!predictor->shape.target_entries)
        return true;
    uint32_t index = branch ^ scatter(path & predictor->path_mask);
    uint64_t *target = &predictor->targets[index & (predictor->shape.target_entries - 1)];
    bool wrong = *target != pc;
    *target = pc;
    return wrong;
}

static inline bool mispredicts(Predictor *predictor, const Counter *from, uint64_t pc, bool taken)
{
    uint32_t branch = scatter(from->end);
    unsigned returns = predictor->shape.return_entries;
    bool wrong = from->branch & BRANCH_CONDITIONAL && misses_condition(predictor, branch, taken);
    if (!taken)
        return wrong;
    if (from->branch & BRANCH_RETURN && returns) {
        wrong |= predictor->returns[predictor->top] != pc;
        predictor->top = (predictor->top ?: returns) - 1;
    } else if (from->branch & (BRANCH_RETURN | BRANCH_INDIRECT)) {
        wrong |= misses_target(predictor, branch, pc);
    }
    if (from->branch & BRANCH_CALL && returns && pc != from->end) {
        predictor->top = predictor->top + 1 == returns ? 0 : predictor->top + 1;
        predictor->returns[predictor->top] = from->end;
    }
    return wrong;
}

void predictors_step(const Counter *previous, const Counter *next, uint64_t pc)
{
    if (weight && previous->block_id != NO_ID)
        FIND_OR_ADD(edges, EdgeRow, previous->block_id, next->block_id)->count += weight;
    if (!previous->branch)
        return;
    bool taken = pc != previous->end || !(previous->branch & BRANCH_CONDITIONAL);
    for (unsigned id = 0; id < predictor_count; id++) {
        if (mispredicts(&predictors[id], previous, pc, taken) && weight) {
            FIND_OR_ADD(mispredictions, MispredictionRow, tid, previous->block_id, id)->count +=
                weight;
            misprediction_totals[id] += weight;
        }
    }
    if (previous->branch & BRANCH_CONDITIONAL)
        history = history << 1 | taken;
    if (previous->branch & BRANCH_INDIRECT && taken)
        path = path << BITS_PER_TARGET | scatter(pc) >> (32 - BITS_PER_TARGET);
}
