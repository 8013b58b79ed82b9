/* Each sample has its rule's fault, unless it is given an argument. Both ways print the same. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Keeps a function whole, as if it were in a file of its own. */
#define APART __attribute__((noipa))

static inline uint32_t next_random(uint32_t *state)
{
    *state = *state * 1664525 + 1013904223;
    return *state >> 8;
}

#define MAIN(faulty, fixed)                                                                        \
    int main(int count, char **words)                                                              \
    {                                                                                              \
        printf("%u\n", (unsigned)(count > 1 ? fixed() : faulty()));                                \
    }
