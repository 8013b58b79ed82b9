/* The one way in which whatever is simulated reaches Python.
 *
 * A unit is one cache, predictor or the like, of one shape. It counts one kind of event.
 */
#pragma once
#include "data.h"

#define MAX_UNITS 1024
#define MAX_SHAPE 8
#define MAX_FEEDERS 2
#define MAX_RUNGS 3
#define MAX_SIZES 63
/* Where a unit's sets are sampled they are totalled in groups, whose spread gives the error. */
#define SET_GROUPS 8

/* What Python asked for: one unit, or a stack of them with consecutive ids. */
typedef struct {
    uint32_t id;
    /* Its kind says what the numbers mean. In each array, those that Python left out are 0. */
    uint32_t shape[MAX_SHAPE];
    /* The earlier units whose misses reach this one. */
    uint32_t feeder_count, feeders[MAX_FEEDERS];
    /* Of a stack: each rung's sets and ways, and each unit's size in lines. */
    uint32_t rungs[2 * MAX_RUNGS], size_count, sizes[MAX_SIZES];
    /* What the first core made of it, if all cores share that. */
    void *shared;
} Unit;

typedef ROW {
    uint32_t tid, block_id;
    uint16_t unit_id, line;
    uint32_t data_id;
    uint64_t count;
    /* The CACHE_DETAILS of base/events.py. */
    uint64_t writes, streamed, write_backs, strided, whole_lines;
} EventRow;

typedef struct {
    /* The thread to which events are charged. */
    uint32_t tid;
    /* What one event of a sampled stretch counts for: 0 while the units warm up. */
    uint64_t weight;
    /* Nothing counts: tracing is off, or a trail is being replayed. */
    bool is_muted;
    Table rows;
    /* The load or store that is being simulated, and what it reached, or 0 until that is needed. */
    uint64_t address;
    uint32_t data_id;
    Data data;
    uint64_t totals[MAX_UNITS][SET_GROUPS];
} Events;

/* A core follows this many runs of stores at once. */
#define RUNS 4
/* From these lengths on, a run of stores to whole lines goes past a streaming cache. */
enum { PAST_FIRST_LEVEL = 4, PAST_ALL_LEVELS = 128 };

enum { SCATTERED_READ, STREAMED_READ, STRIDED_READ, WRITE };

/* An access, as far as it matters to what a miss costs. */
typedef struct {
    uint32_t block_id;
    /* The place of its instruction in the block, from 1. It is 0 for a fetch or a branch. */
    uint16_t line;
    /* Of a write: how many whole lines its run has had, up to PAST_ALL_LEVELS. */
    uint8_t whole_lines;
    uint8_t kind : 2, run : 2;
    /* The next store to its line must not be filtered out. */
    bool is_watched : 1;
} Cause;

/* What an event counts for, and in which group of sets. */
typedef struct {
    uint32_t times, group;
} Weight;

/* Comes before the events of a load or store. */
static inline void events_reach(Events *events, uint64_t address)
{
    events->address = address;
    events->data_id = 0;
}

/* `times` is `events->weight` for a unit that sees only the sampled stretches. */
static inline EventRow *events_count(Events *events, uint32_t unit_id, Cause cause, uint64_t times,
                                     unsigned group)
{
    if (cause.line && !events->data_id)
        events->data_id = data_at(&events->data, events->address, cause.kind == WRITE, times);
    EventRow *row = FIND_OR_ADD(events->rows, EventRow, events->tid, cause.block_id,
                                unit_id | cause.line << 16, cause.line ? events->data_id : 0);
    row->count += times;
    events->totals[unit_id][group] += times;
    return row;
}

static inline void events_count_access(Events *events, uint32_t unit_id, Cause cause, bool missed,
                                       bool wrote_back, Weight weight)
{
    if (!weight.times || !(missed || wrote_back))
        return;
    uint64_t misses = missed ? weight.times : 0;
    EventRow *row = events_count(events, unit_id, cause, misses, weight.group);
    row->write_backs += wrote_back ? weight.times : 0;
    row->streamed += cause.kind == STREAMED_READ ? misses : 0;
    row->strided += cause.kind == STRIDED_READ ? misses : 0;
    row->writes += cause.kind == WRITE ? misses : 0;
    row->whole_lines += cause.whole_lines >= PAST_FIRST_LEVEL ? misses : 0;
}
