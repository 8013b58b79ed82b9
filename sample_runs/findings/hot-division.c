/* A ring's position wraps by a remainder, and then by a comparison. */
#include "sample.h"

enum { STEPS = 200000 };

static volatile unsigned ring_size = 1021;

APART static unsigned wrap_by_remainder(void)
{
    unsigned size = ring_size, at = 0, sum = 0;
    for (int step = 0; step < STEPS; step++)
        sum += at = (at + 7) % size; /* fault */
    return sum;
}

APART static unsigned wrap_by_comparison(void)
{
    unsigned size = ring_size, at = 0, sum = 0;
    for (int step = 0; step < STEPS; step++) {
        at += 7;
        sum += at -= at >= size ? size : 0;
    }
    return sum;
}

MAIN(wrap_by_remainder, wrap_by_comparison)
