/* Any lost update shows in a total. */
#include "check.h"
#include <pthread.h>

enum { THREADS = 3, ROUNDS = 1500 };
static int added, swapped, spun, locked, spin;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;

static void *work(void *unused) {
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < ROUNDS; i++) {
        __atomic_fetch_add(&added, 1, __ATOMIC_SEQ_CST);
        int old = swapped;
        while (!__atomic_compare_exchange_n(&swapped, &old, old + 1, 1, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {}
        while (__atomic_exchange_n(&spin, 1, __ATOMIC_ACQUIRE)) {}
        spun++;
        __atomic_store_n(&spin, 0, __ATOMIC_RELEASE);
        pthread_mutex_lock(&lock);
        locked++;
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    CHECK(added == THREADS * ROUNDS && swapped == added && spun == added && locked == added);
    return finish();
}
