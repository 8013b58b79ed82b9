/* A scratch buffer comes from the heap for every record. */
#include "sample.h"

enum { RECORDS = 20000, SIZE = 24 };

APART static unsigned checksum(unsigned char *scratch, unsigned record)
{
    unsigned sum = 0;
    for (int i = 0; i < SIZE; i++)
        sum += scratch[i] = record >> i;
    return sum;
}

APART static unsigned allocate_each(void)
{
    unsigned sum = 0;
    for (unsigned record = 0; record < RECORDS; record++) {
        unsigned char *scratch = malloc(SIZE); /* fault */
        sum += checksum(scratch, record);
        free(scratch);
    }
    return sum;
}

APART static unsigned reuse_one(void)
{
    unsigned char scratch[SIZE];
    unsigned sum = 0;
    for (unsigned record = 0; record < RECORDS; record++)
        sum += checksum(scratch, record);
    return sum;
}

MAIN(allocate_each, reuse_one)
