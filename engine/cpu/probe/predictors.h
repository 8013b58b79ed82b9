/* The branch predictors of every device, and the edges between blocks. */
#pragma once
#include "counter.h"

#define MAX_PREDICTORS 16
#define MAX_RETURN_ENTRIES 64

/* As `Predictor` in costs/geometry.py. */
typedef struct {
    unsigned entries, history_bits, target_entries, target_history, return_entries;
} PredictorShape;

typedef ROW { uint32_t from_block_id, to_block_id; uint64_t count; } EdgeRow;
typedef ROW { uint32_t tid, block_id, geometry_id; uint64_t count; } MispredictionRow;

extern Table edges, mispredictions;
extern uint64_t misprediction_totals[MAX_PREDICTORS];

/* Ids count up. False if there is no room. */
bool predictors_add(PredictorShape shape);
void predictors_step(const Counter *previous, const Counter *next, uint64_t pc);
