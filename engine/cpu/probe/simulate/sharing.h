/* Coherence misses: accesses to a line that the core had, and another core has written since. */
#pragma once
#include "events.h"
#include "recent.h"

/* Cores whose numbers differ by this are taken for one. */
#define SHARERS 64
/* About as many lines as a core's own caches hold. */
#define SHARED_LINES (1 << 14)

typedef struct {
    uint64_t line;
    /* A bit for each core that has it, and for each that has lost it. */
    uint64_t holders, losers;
} SharedLine;

typedef struct {
    Recent *recent;
    Filter *filter;
} Sharer;

typedef struct {
    Events *events;
    uint32_t unit_id;
    Sharer sharers[SHARERS];
    /* Direct-mapped. */
    SharedLine lines[SHARED_LINES];
} Sharing;

/* An access has passed the core's filters. Those of other cores forget what it takes from them. */
void sharing_see(Sharing *sharing, unsigned core, uint64_t address, Cause cause);
