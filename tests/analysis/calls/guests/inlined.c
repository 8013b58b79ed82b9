/* Two inlined functions call one that is not, 30 times and 10. mix is both inlined and called. */
#include <stdlib.h>

#define INLINED static inline __attribute__((always_inline))
static volatile unsigned sink;

__attribute__((noipa)) void burn(void)
{
    for (int i = 0; i < 100; i++)
        sink += i;
}

INLINED void mix(void)
{
    sink = sink * 31 + 7;
}

INLINED void often(void)
{
    for (volatile int i = 0; i < 30; i++)
        burn();
    mix();
}

INLINED void seldom(void)
{
    for (volatile int i = 0; i < 10; i++)
        burn();
    sink = rand();
}

INLINED void both(void)
{
    often(); /* calls often */
    seldom();
}

int main(void)
{
    void (*volatile by_pointer)(void) = mix;
    both(); /* calls both */
    by_pointer();
}
