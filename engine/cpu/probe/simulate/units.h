/* Shows each block to all that is simulated. A new kind of unit takes this file and units.c. */
#pragma once
#include "caches.h"
#include "predictors.h"

#define MAX_CORES 1024

typedef ROW { uint32_t tid, block_id; uint64_t reads, writes; } AccessRow;
typedef ROW { uint32_t from_block_id, to_block_id; uint64_t count; } EdgeRow;

/* One core's. */
typedef struct {
    Caches caches;
    struct Simulation *simulation;
    Predictors predictors;
} Units;

/* What all cores share. */
typedef struct Simulation {
    Table accesses, edges;
    Events events;
    /* What each core is made from. */
    struct Request *requests;
    unsigned request_count, unit_count;
    Sharing *sharing;
    Trail *trail;
    /* By block id, for replay.c. */
    struct Route *routes;
    size_t route_room;
    /* By number; null until the core first runs, but for core 0. */
    Units *cores[MAX_CORES];
    unsigned core_count;
} Simulation;

/* It must be all zeroes. */
void simulation_init(Simulation *simulation);
/* Gives the unit its id. Returns null, or why it cannot be simulated. */
const char *simulation_add(Simulation *simulation, const char *kind, Unit *unit);
/* The number is below MAX_CORES. */
Units *simulation_core(Simulation *simulation, unsigned number);
/* Each unit's events by group of sets. Those of a stack's unit include the larger sizes'. */
void simulation_totals(const Simulation *simulation, uint64_t (*totals)[SET_GROUPS]);

/* A thread is about to run, whose process has this `data_tag`. */
void units_resume(Units *units, uint32_t tid, uint64_t tag);

/* The block has ended: simulates its loads and stores, and empties their slots. */
void units_access(Units *units, const Block *block);
/* Simulates the step from a block to the next, which begins at `pc`, and the fetch of that one. */
void units_step(Units *units, const Block *previous, const Block *next, uint64_t pc);
