/* Equal requests with other work between them: requests MARKS LEAD COUNT SHAPE...
 *
 * MARKS is `windows`, `spans` or `threads`. LEAD million instructions come first. A shape is the
 * letters of two kinds of work, the request's and the other, and then how many million instructions
 * the other takes, roughly. Each has two requests that are not marked, and then COUNT that are.
 */
#include <pthread.h>
#include <stdlib.h>

#include "blockwatt.h"

#define LINE_WORDS 16
#define NOINLINE __attribute__((noinline))

static volatile unsigned data[2][(16 << 20) / sizeof(unsigned)], sink;

static inline unsigned next(unsigned seed)
{
    return seed * 1664525 + 1013904223;
}

/* Each load waits for the one before. The lines are a power of two, or three times one. */
static inline void walk(volatile unsigned *words, unsigned lines, unsigned steps)
{
    for (unsigned line = 0; steps--;)
        line = (line + 1237 + words[line * LINE_WORDS]) % lines;
}

#define STEP(n) if ((seed ^= (n) * 2654435761u) & (n) * 64) seed = seed * 3 + sink;
#define TIMES_4(what, n) what(n) what(n + 1) what(n + 2) what(n + 3)
#define STEPS_4(n) TIMES_4(STEP, 4 * (n))
#define STEPS_16(n) TIMES_4_(STEPS_4, 4 * (n))
#define TIMES_4_(what, n) what(n) what(n + 1) what(n + 2) what(n + 3)
#define STEPS_64(n) STEPS_16(4 * (n)) STEPS_16(4 * (n) + 1) STEPS_16(4 * (n) + 2) STEPS_16(4 * (n) + 3)
#define STEPS_256(n) STEPS_64(4 * (n)) STEPS_64(4 * (n) + 1) STEPS_64(4 * (n) + 2) STEPS_64(4 * (n) + 3)
#define PIECE(n) static NOINLINE unsigned piece_##n(unsigned seed) { STEPS_256(n) return seed; }
PIECE(1) PIECE(2) PIECE(3) PIECE(4) PIECE(5) PIECE(6) PIECE(7) PIECE(8)

static NOINLINE void shared(volatile unsigned *words, unsigned mask, unsigned steps)
{
    for (unsigned line = 0; steps--;)
        line = (line + 1237 + words[line * LINE_WORDS]) & mask;
}

/* About `size` instructions. The request and the other work each have a copy of the code. */
static inline __attribute__((always_inline)) void work(char kind, int side, unsigned size)
{
    volatile unsigned *words = data[side];
    unsigned seed = 1 + side;
    switch (kind) {
    case 'q': /* Quiet. */
        for (unsigned i = 0; i < size / 6; i++)
            sink = seed = next(seed);
        break;
    case '1': /* These fit the first level, the second, the third and none. */
        walk(words, 384, size / 10);
        break;
    case '2':
        walk(words, 3072, size / 20);
        break;
    case '3':
        walk(words, 16384, size / 12);
        break;
    case 'm':
        walk(words, 1 << 18, side ? size / 7 : size / 100);
        break;
    case 'w': /* Writes whole lines, and reads some back. */
        for (unsigned i = 0; i < size / 5; i++)
            words[i % (1 << 20)] = i;
        for (unsigned i = 0; i < size / 5; i += LINE_WORDS)
            sink = words[i % (1 << 20)], words[i % (1 << 20)] = 0;
        for (unsigned i = 0; i < size / 5; i += LINE_WORDS)
            sink = words[i % (1 << 20)];
        break;
    case 'b': /* Branches that a predictor can learn, given time. */
        for (unsigned i = 0; i < size / 12; i++) {
            seed = i % 1500 ? next(seed) : 1 + side;
            if (seed >> 31)
                sink++;
            if (seed >> 29 == 3)
                sink = i;
        }
        break;
    case 'c': /* Much code. */
        for (unsigned i = 0; i < size / 12000; i++)
            sink = piece_1(seed) + piece_2(seed) + piece_3(seed) + piece_4(seed) + piece_5(seed) +
                   piece_6(seed) + piece_7(seed) + piece_8(seed);
        break;
    case 's': /* The same code, which misses only in the request. */
        shared(words, side ? 63 : 8191, side ? size / 7 : size / 20);
        break;
    }
}

static NOINLINE void *request(void *shape)
{
    work(*(char *)shape, 0, 300000);
    return NULL;
}

static NOINLINE void other(char kind, unsigned size)
{
    work(kind, 1, size);
}

int main(int argc, char **argv)
{
    char marks = argv[1][0];
    other('q', atoi(argv[2]) * 1000000);
    for (char **shape = argv + 4; *shape; shape++)
        for (int i = -2; i < atoi(argv[3]); i++) {
            pthread_t thread;
            other((*shape)[1], atof(*shape + 2) * 1000000);
            if (i < 0) {
                request(*shape);
            } else if (marks == 't') {
                pthread_create(&thread, NULL, request, *shape);
                pthread_join(thread, NULL);
            } else {
                marks == 'w' ? blockwatt_trace_on() : blockwatt_begin(*shape);
                request(*shape);
                marks == 'w' ? blockwatt_trace_off() : blockwatt_end();
            }
        }
}
