/* Load-exclusive loops. With one thread none may retry, however often it is preempted. */
#include "bare.h"

static u32 fresh[40][PAGE / 4];

static u32 run(void)
{
    u32 sum = 0;
    for (u32 i = 0; i < 1000; i++) {
        u32 *word = fresh[i % 40], seen = __atomic_fetch_add(word, i, __ATOMIC_SEQ_CST);
        /* Succeeds one time in two, and has a branch between its load and its store. */
        u32 guess = seen + i + (i & 1);
        sum += __atomic_compare_exchange_n(word, &guess, sum, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
        sum += __atomic_exchange_n(word + 1, seen, __ATOMIC_SEQ_CST);
    }
    return sum;
}
