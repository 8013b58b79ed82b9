/* One LRU cache at many sizes (Mattson and others, 1970).
 *
 * Lines are kept in the order of their last use, so the depth at which an access finds its line
 * says which sizes it misses. It is counted once, in the unit of the largest of them. A deep stack
 * is several rungs: each holds what fell out of the one before, in more sets, so that none is long
 * to search.
 */
#pragma once
#include "cache.h"

#define MAX_RUNG_WAYS 64

typedef struct {
    unsigned set_mask, set_bits, ways;
    /* Each set in order, latest first; null until something falls this far. 0 is empty. */
    uint64_t *entries;
    /* By way: how many of the sizes do not reach it. */
    uint8_t missed[MAX_RUNG_WAYS];
} Rung;

typedef struct {
    uint32_t first_unit_id;
    unsigned line_bits, size_count, rung_count;
    bool streams;
    /* By run, the line that is on its way past. */
    uint64_t passing[RUNS];
    Rung rungs[MAX_RUNGS];
} LruStack;

/* False if the unit's rungs or sizes are out of range. */
bool lru_init(LruStack *stack, const Unit *unit, uint32_t line_bytes);

/* The bits of an address that choose a line of the first rung's way. */
static inline unsigned lru_way_bits(const LruStack *stack)
{
    return stack->line_bits + stack->rungs[0].set_bits;
}

/* Takes out one line, by number, and puts another of the same set on top, or none for 0. Gives how
 * many sizes lacked the first.
 */
unsigned lru_exchange(LruStack *stack, uint64_t wanted, uint64_t incoming);

/* As `cache_see`, and counts. A line is counted as written back when it becomes dirty. */
void lru_see(LruStack *stack, Events *events, uint64_t address, Cause cause, unsigned past,
             Weight weight);
