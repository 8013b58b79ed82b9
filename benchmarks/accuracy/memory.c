/* What tinymembench's memcpy and memset, and ramlat's chases of pointers, do to memory.

   Each chase is a function of its own, named for its chains and its KiB, that follows every chain
   for STEPS steps. Another function has warmed the caches before. */

#include <stdlib.h>
#include <string.h>

#define LINE 64
#define STEPS 65536
#define COPIED (32L << 20)
#define APART __attribute__((noipa))

static char *area;
static void *volatile sink;

/* ramlat counts through the buffer with the bits of the address reversed, over and over. */
static APART void link_lines(unsigned lines)
{
    for (unsigned i = 0, at = 0; i < lines; i++) {
        unsigned next = at, bit = lines / 2;
        for (; next & bit; bit /= 2)
            next ^= bit;
        next |= bit;
        *(void **)(area + at * LINE) = area + next * LINE;
        at = next;
    }
}

static APART void warm(unsigned steps)
{
    void **at = (void **)area;
    while (steps--)
        at = *at;
    sink = at;
}

#define UNROLLED _Pragma("GCC unroll 16")
#define CHASE(chains, kib)                                                \
    static APART void chase_##chains##_##kib(void)                        \
    {                                                                     \
        void **at[chains];                                                \
        UNROLLED for (int n = 0; n < chains; n++)                         \
            at[n] = (void **)(area + 512 * n);                            \
        for (int left = STEPS; left; left -= 16)                          \
            UNROLLED for (int step = 0; step < 16; step++)                \
                UNROLLED for (int n = 0; n < chains; n++)                 \
                    __asm__ volatile("" : "=r"(at[n]) : "0"(*at[n]));     \
    }
#define RUN(chains, kib) link_lines(kib * 1024 / LINE), warm(kib * 1024 / LINE), chase_##chains##_##kib();
#define ALL(DO) \
    DO(1, 4) DO(1, 128) DO(1, 256) DO(1, 1024) DO(1, 4096) DO(1, 16384) DO(2, 16384) DO(4, 16384)

ALL(CHASE)

/* These two leave the caches as the last round of a repeated test does. */
static APART void as_if_filled(char *to)
{
    for (long at = 0; at < COPIED; at += LINE)
        to[at] = 1;
}

static APART void as_if_copied(char *from, char *to)
{
    for (long at = 0; at < COPIED; at += LINE)
        to[at] = from[at];
}

static APART void copy_and_fill(char *from, char *to, long size)
{
    as_if_filled(from);
    memset(to, 0xcc, size);
    as_if_copied(from, to);
    memcpy(to, from, size);
}

int main(void)
{
    area = aligned_alloc(1 << 22, 2 * COPIED);
    if (!area)
        return 1;
    ALL(RUN)
    copy_and_fill(area, area + COPIED, COPIED);
    return 0;
}
