#include "totals.h"

#include <stdlib.h>
#include <string.h>

static Total *totals;
static size_t length;
/* Open addressing; holds a position in `totals` plus one. */
static uint32_t *table;
static size_t capacity;

static uint32_t *find(uint32_t tid, uint32_t block_id)
{
    size_t at = ((uint64_t)tid << 32 | block_id) * 0x9e3779b97f4a7c15 >> 32;
    for (;; at++) {
        uint32_t *cell = &table[at & (capacity - 1)];
        if (!*cell || (totals[*cell - 1].tid == tid && totals[*cell - 1].block_id == block_id))
            return cell;
    }
}

static void grow(void)
{
    capacity = capacity ? 2 * capacity : 4096;
    free(table);
    table = calloc(capacity, sizeof *table);
    totals = realloc(totals, capacity / 2 * sizeof *totals);
    if (!table || !totals)
        abort();
    for (size_t i = 0; i < length; i++)
        *find(totals[i].tid, totals[i].block_id) = i + 1;
}

void totals_add(uint32_t tid, uint32_t block_id, int64_t count)
{
    if (length == capacity / 2)
        grow();
    uint32_t *cell = find(tid, block_id);
    if (!*cell) {
        totals[length] = (Total){tid, block_id, 0};
        *cell = ++length;
    }
    totals[*cell - 1].count += count;
}

const Total *totals_take(size_t *taken)
{
    *taken = 0;
    for (size_t i = 0; i < length; i++)
        if (totals[i].count)
            totals[(*taken)++] = totals[i];
    if (length)
        memset(table, 0, capacity * sizeof *table);
    length = 0;
    return totals;
}
