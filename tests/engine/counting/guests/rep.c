/* String instructions of no, one and many iterations, some of them into untouched pages. */
#include "bare.h"

static char from[3 * PAGE], to[7][3 * PAGE];

static u32 run(void)
{
    static const u32 lengths[] = {0, 1, 2, 3, 100, PAGE, 2 * PAGE + 5};
    u32 sum = 0;
    for (int i = 0; i < 7; i++) {
        char *source, *target = from;
        unsigned long n = lengths[i] / 4;
        __asm__ volatile("rep stosl" : "+D"(target), "+c"(n) : "a"(0x01010101 * i) : "memory");
        source = from, target = to[i], n = lengths[i];
        __asm__ volatile("rep movsb" : "+S"(source), "+D"(target), "+c"(n) : : "memory");
        to[i][lengths[i] / 2] = 99;
        source = from, target = to[i], n = lengths[i];
        __asm__ volatile("repe cmpsb" : "+S"(source), "+D"(target), "+c"(n) : : "memory", "cc");
        sum = sum * 31 + n;
        target = to[i], n = lengths[i];
        __asm__ volatile("repne scasb" : "+D"(target), "+c"(n) : "a"(i & 1 ? 99 : 98) : "memory", "cc");
        sum = sum * 31 + n;
    }
    return sum;
}
