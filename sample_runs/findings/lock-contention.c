/* Threads do their work under one lock, and then take it only to add up. Record with --cpus 4. */
#include "sample.h"
#include <pthread.h>

enum { THREADS = 4, JOBS = 200, STEPS = 4000 };

static pthread_mutex_t total_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned total;

APART static unsigned job(uint32_t state)
{
    for (int step = 0; step < STEPS; step++)
        next_random(&state);
    return state;
}

APART static void *add_each(void *unused)
{
    for (int i = 0; i < JOBS; i++) {
        pthread_mutex_lock(&total_lock); /* fault */
        total += job(i);
        pthread_mutex_unlock(&total_lock);
        job(i);
    }
    return NULL;
}

APART static void *add_once(void *unused)
{
    unsigned own = 0;
    for (int i = 0; i < JOBS; i++) {
        own += job(i);
        job(i);
    }
    pthread_mutex_lock(&total_lock);
    total += own;
    pthread_mutex_unlock(&total_lock);
    return NULL;
}

static unsigned in_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return total;
}

static unsigned queueing(void)
{
    return in_threads(add_each);
}

static unsigned apart(void)
{
    return in_threads(add_once);
}

MAIN(queueing, apart)
