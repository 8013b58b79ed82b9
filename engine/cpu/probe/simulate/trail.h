/* What a sampled run keeps of the accesses that it does not simulate in full, so that replay.c can
 * bring every cache up to date at any moment.
 *
 * The latest visits are kept in order. Of older ones only the last to each line is, which is all
 * that an LRU cache depends on (Barr and others' memory timestamp record, 2005).
 */
#pragma once
#include "events.h"

#define TRAIL_VISITS (1 << 16)
#define TRAIL_HALF (TRAIL_VISITS / 2)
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
    /* The next place in `visits`. */
    unsigned next;
    /* Whether the other half has the visits before this one's. */
    bool has_both;
    unsigned line_bits;
    /* Whether the cores keep their tracks too, which costs several times as much. */
    bool has_tracks;
    /* How many visits have gone into the regions. */
    uint64_t folded;
    Table regions;
    Visit visits[TRAIL_VISITS];
} Trail;

Trail *trail_new(void);
/* A half of `visits` is full. Goes on in the other, and moves what that has to the regions. */
void trail_fold(Trail *trail);
/* The last visit to each line of the regions, oldest first. The caller frees them. */
Visit *trail_folded(const Trail *trail, size_t *count);
/* Puts `visits` in order, and gives their number. */
size_t trail_latest(Trail *trail);
void trail_empty(Trail *trail);

static inline void trail_add(Trail *trail, Visit visit)
{
    trail->visits[trail->next++] = visit;
    if (unlikely(trail->next % TRAIL_HALF == 0))
        trail_fold(trail);
}

/* Those whose time lies furthest below 0 come first. */
void visits_sort(Visit *visits, size_t count);
