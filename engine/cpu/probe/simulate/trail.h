/* What a sampled run keeps of the accesses that it does not simulate in full, so that replay.c can
 * bring every cache up to date at any moment.
 *
 * The latest visits are kept in order. Of older ones only the last to each line is, which is all
 * that an LRU cache depends on (Barr and others' memory timestamp record, 2005).
 */
#pragma once
#include "events.h"

/* Without tracks, it keeps only as many as stay in the host's caches. */
#define TRAIL_VISITS (1 << 16)
#define FEW_VISITS (1 << 12)
#define REGION_LINES 64

/* An access to a granule that its core had not used of late. */
typedef struct {
    /* With its tag. */
    uint64_t address;
    /* As its core's `Track` counts it. */
    uint32_t time;
    uint16_t core;
    uint8_t whole_lines;
    bool writes;
} Visit;

/* Neighbouring lines, as one core used them. */
typedef struct {
    uint32_t low, high, core;
    uint32_t latest;
    /* By line: when it was last visited, and how. 0 for never. */
    uint32_t marks[REGION_LINES];
} Region;

typedef struct {
    unsigned length, room, line_bits;
    /* Whether the cores keep their tracks too, which costs several times as much. */
    bool has_tracks;
    /* How many visits have gone into the regions. */
    uint64_t folded;
    Table regions;
    Visit visits[TRAIL_VISITS];
} Trail;

Trail *trail_new(void);
/* Moves the older half of the visits to the regions, or all where it has no tracks. */
void trail_fold(Trail *trail);
/* The last visit to each line of the regions, oldest first. The caller frees them. */
Visit *trail_folded(const Trail *trail, size_t *count);
void trail_empty(Trail *trail);

static inline void trail_add(Trail *trail, Visit visit)
{
    trail->visits[trail->length++] = visit;
    if (unlikely(trail->length >= trail->room))
        trail_fold(trail);
}

/* Those whose time lies furthest below 0 come first. */
void visits_sort(Visit *visits, size_t count);
