/* The functions called own_* execute the same instructions whatever libc does around them. */
#include <stdio.h>
#include <stdlib.h>

typedef unsigned int u32;
typedef unsigned long long u64;
#define OWN __attribute__((noipa))
#include "kernels.h"

OWN static int own_compare(const void *a, const void *b)
{
    u32 x = *(const u32 *)a, y = *(const u32 *)b;
    return (x > y) - (x < y);
}

OWN static void own_main(void)
{
    u32 sum = own_kernels();
    for (int i = 0; i < 100; i++)
        keys[i] = own_random() / (i + 1);
    qsort(keys, 100, sizeof *keys, own_compare);
    printf("%08x %u\n", sum, keys[50]);
}

int main(void)
{
    /* Tells the test where a position-independent build was loaded. */
    fprintf(stderr, "own_main=%p\n", (void *)own_main);
    own_main();
    return 3;
}
