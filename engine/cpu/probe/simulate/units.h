/* Shows each block to all that is simulated. A new kind of unit takes this file and units.c. */
#pragma once
#include "caches.h"
#include "predictors.h"

typedef ROW { uint32_t tid, block_id; uint64_t reads, writes; } AccessRow;
typedef ROW { uint32_t from_block_id, to_block_id; uint64_t count; } EdgeRow;

/* What all cores share. */
typedef struct {
    Table accesses, edges;
    unsigned unit_count;
    Events events;
    SecondLevel second_level;
} Simulation;

/* One core's. */
typedef struct {
    Simulation *simulation;
    Caches caches;
    Predictors predictors;
} Units;

/* Both must be all zeroes. */
void simulation_init(Simulation *simulation);
void units_init(Units *units, Simulation *simulation);

/* Gives the unit its id. Returns null, or why it cannot be simulated. */
const char *units_add(Units *units, const char *kind, Unit *unit);

/* A thread is about to run, whose process has this `data_tag`. */
void units_resume(Units *units, uint32_t tid, uint64_t tag);

/* The block has ended: simulates its loads and stores, and empties their slots. */
void units_access(Units *units, const Block *block);
/* Simulates the step from a block to the next, which begins at `pc`, and the fetch of that one. */
void units_step(Units *units, const Block *previous, const Block *next, uint64_t pc);
