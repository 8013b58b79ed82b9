/* A static initializer fills a whole table, of which the program needs a few entries. */
#include "sample.h"

enum { ENTRIES = 10000, USED = 2000 };

static uint32_t table[ENTRIES];

static uint32_t entry(uint32_t state)
{
    for (int round = 0; round < 100; round++)
        state = next_random(&state) * 31 + round;
    return state;
}

/* glibc gives an initializer the arguments of main. */
__attribute__((constructor)) APART static void fill_table(int count)
{
    for (int i = 0; i < ENTRIES && count == 1; i++)
        table[i] = entry(i);
}

APART static unsigned look_up(void)
{
    unsigned sum = 0;
    for (int i = 0; i < USED; i++)
        sum += table[i];
    return sum;
}

APART static unsigned compute_on_demand(void)
{
    unsigned sum = 0;
    for (int i = 0; i < USED; i++)
        sum += entry(i);
    return sum;
}

MAIN(look_up, compute_on_demand)
