/* The branch predictors of every device. */
#pragma once
#include "block.h"
#include "events.h"
#include "tage.h"

#define MAX_PREDICTORS 16
#define MAX_RETURN_ENTRIES 64

typedef struct {
    uint32_t unit_id;
    unsigned entries, target_entries, return_entries, top;
    uint64_t history_mask, path_mask;
    /* If it has one, that takes the place of the next two. */
    Tage *tage;
    /* Two-bit counters that start weakly not taken, stored less one. */
    int8_t *counters;
    uint64_t *targets;
    uint64_t returns[MAX_RETURN_ENTRIES];
} Predictor;

/* One core's. */
typedef struct {
    Events *events;
    /* The latest outcomes, and a hash of each of the latest indirect targets. */
    uint64_t history, path;
    unsigned count;
    Predictor members[MAX_PREDICTORS];
} Predictors;

/* False if the shape cannot be simulated, or there is no room. It is the figures of a device's
 * `[predictor]`, in the order of costs/devices/figures.py.
 */
bool predictors_add(Predictors *predictors, const Unit *unit);
/* Keeps what their tables have learned, or goes `back` to that. */
void predictors_mirror(Predictors *predictors, bool back);
/* The block's branch has led to `pc`. */
void predictors_branch(Predictors *predictors, const Block *from, uint64_t pc);
