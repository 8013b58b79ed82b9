/* Random values are filtered by a branch, and then by arithmetic. */
#include "sample.h"

enum { VALUES = 200000, HALF = 1 << 23 };

static volatile unsigned kept[256];

APART static unsigned filter_by_branch(void)
{
    uint32_t state = 1, count = 0;
    for (int i = 0; i < VALUES; i++) {
        uint32_t value = next_random(&state);
        if (value < HALF) { /* fault */
            kept[count++ % 256] = value;
            /* Keeps 32-bit ARM from running the body under a condition. */
            __asm__ volatile("");
        }
    }
    return count;
}

APART static unsigned filter_by_arithmetic(void)
{
    uint32_t state = 1, count = 0;
    for (int i = 0; i < VALUES; i++) {
        uint32_t value = next_random(&state);
        kept[count % 256] = value;
        count += value < HALF;
    }
    return count;
}

MAIN(filter_by_branch, filter_by_arithmetic)
