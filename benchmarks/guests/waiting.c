/* Threads that wait for each other very often, or never.
 *
 *     waiting chain THREADS WAITS     a token goes round: each thread waits on a futex for it
 *     waiting apart THREADS STEPS     the threads share that many steps, and nothing else
 *     waiting queue THREADS STEPS     they take jobs of 1,000 steps from under one mutex
 */
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MOST 64
#define JOB 1000

static long threads, amount;
static volatile unsigned sink;

static void compute(long steps)
{
    unsigned x = 1;
    while (steps--) {
        x ^= x << 13;
        x ^= x >> 17;
        x ^= x << 5;
    }
    sink = x;
}

static int tokens[MOST];
static volatile long waits;

static void *chain(void *id)
{
    int *own = &tokens[(long)id], *next = &tokens[((long)id + 1) % threads];
    for (int over = 0; !over;) {
        while (!__atomic_exchange_n(own, 0, __ATOMIC_ACQUIRE))
            if (!syscall(SYS_futex, own, FUTEX_WAIT_PRIVATE, 0, 0))
                __atomic_add_fetch(&waits, 1, __ATOMIC_RELAXED);
        compute(20);
        over = waits >= amount;
        __atomic_store_n(next, 1, __ATOMIC_RELEASE);
        syscall(SYS_futex, next, FUTEX_WAKE_PRIVATE, 1);
    }
    return 0;
}

static void *apart(void *id)
{
    compute(amount / threads);
    return 0;
}

static void *queue(void *id)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (;;) {
        pthread_mutex_lock(&mutex);
        long left = amount -= JOB;
        pthread_mutex_unlock(&mutex);
        if (left < 0)
            return 0;
        compute(JOB);
    }
}

int main(int count, char **words)
{
    void *(*body)(void *) = apart;
    if (!strcmp(words[1], "chain"))
        body = chain;
    if (!strcmp(words[1], "queue"))
        body = queue;
    threads = atol(words[2]), amount = atol(words[3]), tokens[0] = 1;
    pthread_t all[MOST];
    for (long i = 0; i < threads; i++)
        pthread_create(&all[i], 0, body, (void *)i);
    for (long i = 0; i < threads; i++)
        pthread_join(all[i], 0);
}
