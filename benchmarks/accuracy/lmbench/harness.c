/* Stands in for lmbench's timing, which reads a clock. Each loop runs a fixed number of times in
 * a traced window, after another in which the caches warm up.
 */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "blockwatt.h"

typedef void Step(unsigned long iterations, void *cookie);
void settime(unsigned long long microseconds);
void save_n(unsigned long long iterations);

static Step *clean_up;
static void *state;
static int windows;

/* The test of protection faults calls it from a signal handler. */
unsigned long benchmp_interval(void *unused)
{
    blockwatt_trace_off();
    if (windows++ == 2) {
        if (clean_up)
            clean_up(0, state);
        _exit(0);
    }
    unsigned long iterations = atol(getenv("ITERATIONS"));
    blockwatt_trace_on();
    return iterations;
}

/* As in lmbench, a child does the work. */
void benchmp(Step *initialize, Step *benchmark, Step *cleanup, int enough, int parallel, int warmup,
             int repetitions, void *cookie)
{
    int status;
    if (!fork()) {
        clean_up = cleanup;
        state = cookie;
        if (initialize)
            initialize(0, cookie);
        for (;;)
            benchmark(benchmp_interval(0), cookie);
    }
    if (wait(&status) < 0 || status)
        exit(1);
    settime(1);
    save_n(1);
}
