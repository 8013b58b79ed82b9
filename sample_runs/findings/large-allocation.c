/* A table of 256 KiB is allocated and cleared for every query, which touches little of it. */
#include "sample.h"

enum { QUERIES = 100, CELLS = 1 << 18, TOUCHED = 500 };

APART static unsigned mark(unsigned char *seen, uint32_t state, unsigned char value)
{
    unsigned changed = 0;
    for (int i = 0; i < TOUCHED; i++) {
        unsigned char *cell = &seen[next_random(&state) % CELLS];
        changed += *cell != value;
        *cell = value;
    }
    return changed;
}

APART static unsigned table_each(void)
{
    unsigned sum = 0;
    for (int query = 0; query < QUERIES; query++) {
        unsigned char *seen = calloc(CELLS, 1); /* fault */
        sum += mark(seen, query, 1);
        free(seen);
    }
    return sum;
}

APART static unsigned one_table(void)
{
    unsigned char *seen = calloc(CELLS, 1);
    unsigned sum = 0;
    for (int query = 0; query < QUERIES; query++)
        sum += mark(seen, query, query + 1);
    free(seen);
    return sum;
}

MAIN(table_each, one_table)
