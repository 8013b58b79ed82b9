/* A matrix is summed down its columns, and then along its rows. */
#include "sample.h"

enum { SIDE = 128, PASSES = 40 };

/* 64 KiB: more than a first-level cache, whose sets a column shares. */
static volatile unsigned matrix[SIDE][SIDE];

static void fill(void)
{
    for (int i = 0; i < SIDE; i++)
        matrix[i][i] = i;
}

APART static unsigned sum_by_columns(void)
{
    unsigned sum = 0;
    fill();
    for (int pass = 0; pass < PASSES; pass++)
        for (int column = 0; column < SIDE; column++)
            for (int row = 0; row < SIDE; row++)
                sum += matrix[row][column]; /* fault */
    return sum;
}

/* Every pass over a row is done while the row is in the cache. */
APART static unsigned sum_by_rows(void)
{
    unsigned sum = 0;
    fill();
    for (int row = 0; row < SIDE; row++)
        for (int pass = 0; pass < PASSES; pass++)
            for (int column = 0; column < SIDE; column++)
                sum += matrix[row][column];
    return sum;
}

MAIN(sum_by_columns, sum_by_rows)
