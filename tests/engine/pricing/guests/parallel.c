/* Parallel programs whose elapsed time is known: parallel THREADS SHAPE...
 *
 * All their work is `compute`. `begins` and `ends` are called around each shape.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The steps of one shape, all threads together. */
#ifndef STEPS
#define STEPS 6720000L
#endif
#define MOST 64
#define ROUNDS 12
#define ITEMS 96
#define STAGES 4

static long threads;
static volatile unsigned sink, divisor = 3;

__attribute__((noipa)) void begins(void) {}
__attribute__((noipa)) void ends(void) {}

__attribute__((noipa)) static void compute(long steps)
{
    unsigned x = 1, by = divisor;
    while (steps--)
        x = ~(~(x / by) / by);
    sink = x;
}

static void in_threads(long count, void *(*body)(void *))
{
    pthread_t all[MOST];
    for (long i = 0; i < count; i++)
        pthread_create(&all[i], 0, body, (void *)i);
    for (long i = 0; i < count; i++)
        pthread_join(all[i], 0);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static void *own_share(void *id) { compute(STEPS / threads); return 0; }
static void independent(void) { in_threads(threads, own_share); }

/* One thread more than cores. */
static void *crowded_share(void *id) { compute(STEPS / (threads + 1)); return 0; }
static void crowd(void) { in_threads(threads + 1, crowded_share); }

static void *half_share(void *id) { compute(STEPS / 2 / threads); return 0; }
static void half(void)
{
    compute(STEPS / 4);
    in_threads(threads, half_share);
    compute(STEPS / 4);
}

/* Jobs of three sizes. */
static long next_job;
static void *take_jobs(void *id)
{
    for (;;) {
        pthread_mutex_lock(&mutex);
        long job = next_job++;
        pthread_mutex_unlock(&mutex);
        if (job >= 600)
            return 0;
        compute(STEPS / 1200 * (1 + job % 3));
    }
}
static void queue(void) { next_job = 0; in_threads(threads, take_jobs); }

static void *all_locked(void *id)
{
    for (long i = 0; i < ITEMS / threads; i++) {
        pthread_mutex_lock(&mutex);
        compute(STEPS / ITEMS);
        pthread_mutex_unlock(&mutex);
    }
    return 0;
}
static void lock(void) { in_threads(threads, all_locked); }

/* Half of the work holds the lock. */
static void *half_locked(void *id)
{
    for (long i = 0; i < ITEMS / threads; i++) {
        compute(STEPS / ITEMS / 2);
        pthread_mutex_lock(&mutex);
        compute(STEPS / ITEMS / 2);
        pthread_mutex_unlock(&mutex);
    }
    return 0;
}
static void contended(void) { in_threads(threads, half_locked); }

static pthread_spinlock_t spinlock;
static void *spin_locked(void *id)
{
    for (long i = 0; i < ITEMS / threads; i++) {
        pthread_spin_lock(&spinlock);
        compute(STEPS / ITEMS / 4);
        pthread_spin_unlock(&spinlock);
    }
    return 0;
}
static void spin(void)
{
    pthread_spin_init(&spinlock, 0);
    in_threads(threads, spin_locked);
}

/* A token goes round. */
static sem_t turns[MOST];
static void *pass_on(void *id)
{
    for (long i = 0; i < ITEMS / threads; i++) {
        sem_wait(&turns[(long)id]);
        compute(STEPS / ITEMS);
        sem_post(&turns[((long)id + 1) % threads]);
    }
    return 0;
}
static void chain(void)
{
    for (long i = 0; i < threads; i++)
        sem_init(&turns[i], 0, i == 0);
    in_threads(threads, pass_on);
}

/* In each round, another thread has twice the work of the rest. */
static pthread_barrier_t meeting;
static void *meet(void *id)
{
    for (long round = 0; round < ROUNDS; round++) {
        compute(STEPS / ROUNDS / (threads + 1) * (1 + (round % threads == (long)id)));
        pthread_barrier_wait(&meeting);
    }
    return 0;
}
static void barrier(void)
{
    pthread_barrier_init(&meeting, 0, threads);
    in_threads(threads, meet);
}

/* A producer has a third of the work and a consumer the rest, with four places between them. */
static int stored;
static void *produce_or_consume(void *consumes)
{
    for (int i = 0; i < ITEMS; i++) {
        if (!consumes)
            compute(STEPS / ITEMS / 3);
        pthread_mutex_lock(&mutex);
        while (stored == (consumes ? 0 : 4))
            pthread_cond_wait(&changed, &mutex);
        stored += consumes ? -1 : 1;
        pthread_cond_signal(&changed);
        pthread_mutex_unlock(&mutex);
        if (consumes)
            compute(STEPS / ITEMS / 3 * 2);
    }
    return 0;
}
static void producer(void) { in_threads(2, produce_or_consume); }

/* The same work on the first core and on the last, by way of two functions. */
__attribute__((noipa)) void on_first(void) { compute(STEPS / 2); sink++; }
__attribute__((noipa)) void on_last(void) { compute(STEPS / 2); sink++; }
static void *pin(void *last)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(last ? threads - 1 : 0, &one);
    sched_setaffinity(0, sizeof one, &one);
    (last ? on_last : on_first)();
    return 0;
}
static void pinned(void) { in_threads(2, pin); }

static void forks(void)
{
    for (long i = 0; i < threads; i++)
        if (!fork()) {
            compute(STEPS / 2 / threads);
            _exit(0);
        }
    while (wait(0) > 0) {}
    compute(STEPS / 2);
}

/* For a shell's pipeline of STAGES: works on each record of its input, and passes it on. */
static void stage(void)
{
    char record[4096];
    for (int i = 0; i < ITEMS && fread(record, sizeof record, 1, stdin); i++) {
        compute(STEPS / ITEMS / STAGES);
        fwrite(record, sizeof record, 1, stdout);
        fflush(stdout);
    }
}

#ifdef _OPENMP
static void openmp(void)
{
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel for num_threads(threads)
        for (int i = 0; i < 8; i++)
            compute(STEPS / ROUNDS / 8);
    }
}
#endif

#define SHAPE(name) {#name, name}
static const struct { const char *name; void (*run)(void); } shapes[] = {
    SHAPE(independent), SHAPE(crowd), SHAPE(half), SHAPE(queue), SHAPE(lock), SHAPE(contended),
    SHAPE(spin), SHAPE(chain), SHAPE(barrier), SHAPE(producer), SHAPE(forks), SHAPE(stage),
    SHAPE(pinned),
#ifdef _OPENMP
    SHAPE(openmp),
#endif
    {0, 0},
};

int main(int argc, char **argv)
{
    threads = atoi(argv[1]);
    for (int arg = 2; arg < argc; arg++) {
        int i = 0;
        while (shapes[i].name && strcmp(shapes[i].name, argv[arg]))
            i++;
        if (!shapes[i].name)
            return 2;
        begins();
        shapes[i].run();
        ends();
    }
    return 0;
}
