/* Clocks, and timers on the CPU time of one thread. */
#include "check.h"
#include <pthread.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/timex.h>

#define MS 1000000
static volatile int hits, taker, spinner, finished;

static void hit(int number) { hits++, taker = gettid(); }

static long long read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void spin_for(long long duration_ns) {
    long long end_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) + duration_ns;
    while (read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        for (volatile int i = 0; i < 20000; i++) {}
}

static void *spin_briefly(void *unused) { return spin_for(10 * MS), NULL; }

static void *spin(void *unused) {
    spinner = gettid();
    while (!hits && !finished) {}
    return NULL;
}

static void by_thread(void) {
    pthread_t thread;
    timer_t timer;
    struct itimerspec left;
    signal(SIGALRM, hit), signal(SIGPROF, hit);
    CHECK(timer_create(CLOCK_THREAD_CPUTIME_ID, NULL, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){{0}, {0, 5 * MS}}, NULL) == 0);
    pthread_create(&thread, NULL, spin_briefly, NULL), pthread_join(thread, NULL);
    CHECK(!hits && timer_gettime(timer, &left) == 0 && left.it_value.tv_nsec > MS);
    while (!hits) {}
    CHECK(timer_delete(timer) == 0);

    hits = 0;
    CHECK(setitimer(ITIMER_PROF, &(struct itimerval){{0}, {0, 20000}}, NULL) == 0);
    pthread_create(&thread, NULL, spin, NULL), pthread_join(thread, NULL);
    CHECK(hits == 1 && taker == spinner);
}

static void sleeping_on_cpu_time(void) {
    pthread_t thread;
    struct timespec span = {0, 3 * MS}, left = {0};
    CHECK(clock_nanosleep(CLOCK_THREAD_CPUTIME_ID, 0, &span, NULL) == EINVAL);
    CHECK(clock_nanosleep(CLOCK_MONOTONIC_RAW, 0, &span, NULL) == EOPNOTSUPP);
    ualarm(20000, 20000);
    CHECK(clock_nanosleep(CLOCK_PROCESS_CPUTIME_ID, 0, &(struct timespec){2}, &left) == EINTR && left.tv_sec >= 1);
    ualarm(0, 0);

    hits = 0;
    long long start_ns = read_ns(CLOCK_PROCESS_CPUTIME_ID);
    pthread_create(&thread, NULL, spin, NULL);
    CHECK(clock_nanosleep(CLOCK_PROCESS_CPUTIME_ID, 0, &span, NULL) == 0);
    CHECK(read_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns >= span.tv_nsec);
    finished = 1, pthread_join(thread, NULL);
}

static void clocks(void) {
    timer_t timer;
    struct timespec resolution;
    struct timex state = {0};
    FAILS(clock_getres(-1, &resolution), EINVAL);
    FAILS(timer_create(CLOCK_REALTIME_COARSE, NULL, &timer), EOPNOTSUPP);
    FAILS(timerfd_create(CLOCK_MONOTONIC_RAW, 0), EINVAL);
    FAILS(clock_settime(CLOCK_MONOTONIC, &(struct timespec){1}), EINVAL);
    CHECK(adjtimex(&state) >= 0 && labs(state.time.tv_sec - time(NULL)) < 5 && labs(state.tick - 10000) <= 1000);
}

int main(void) {
    by_thread();
    sleeping_on_cpu_time();
    clocks();
    return finish();
}
