/* The one way in which whatever is simulated reaches Python.
 *
 * A unit is one cache, predictor or the like, of one shape. It counts one kind of event.
 */
#pragma once
#include "../memory/table.h"

#define MAX_UNITS 128
#define MAX_SHAPE 8
/* Where a unit's sets are sampled they are totalled in groups, whose spread gives the error. */
#define SET_GROUPS 8

typedef struct {
    uint32_t id;
    /* Its kind says what the numbers mean. Those that Python left out are 0. */
    uint32_t shape[MAX_SHAPE];
    /* By id: the earlier units whose misses reach this one. */
    bool fed_by[MAX_UNITS];
} Unit;

typedef ROW {
    uint32_t tid, block_id, unit_id;
    uint64_t count;
    /* Of a cache: the misses that were writes, and reads in a stream; the lines passed on. */
    uint64_t writes, streamed, write_backs, strided, whole_lines;
} EventRow;

typedef struct {
    /* The thread to which events are charged. */
    uint32_t tid;
    /* What one event of a sampled stretch counts for: 0 while the units warm up. */
    uint64_t weight;
    Table rows;
    uint64_t totals[MAX_UNITS][SET_GROUPS];
} Events;

/* `times` is `events->weight` for a unit that sees only the sampled stretches. */
static inline EventRow *events_count(Events *events, uint32_t unit_id, uint32_t block_id,
                                     uint64_t times, unsigned group)
{
    EventRow *row = FIND_OR_ADD(events->rows, EventRow, events->tid, block_id, unit_id);
    row->count += times;
    events->totals[unit_id][group] += times;
    return row;
}
