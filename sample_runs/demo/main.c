/* Five workers take turns at being busy, so that power rises and falls over the run. */
#include "demo.h"

enum { PHASES = 12, TICK_NS = 30000000, SECOND_NS = 1000000000, DEFAULT_SIZE = 60 };
enum { PR_SET_NAME = 15, CLOCK_MONOTONIC = 1, TIMER_ABSTIME = 1 };

/* A phase lasts SIZE ticks. In each tick a worker does as many jobs as its digit for that phase
 * says, then sleeps. Ten jobs fill a tick at 10^9 instructions a second. */
static const struct worker {
    const char *name;
    char jobs[PHASES + 1];
    bool (*job)(uint32_t *figure);
    const char *figure;
} workers[] = {
    {"fft",       "263000014201", fft_job,       "last tone found in bin "},
    {"sor",       "114400000251", sor_job,       "sweeps to converge: "},
    {"rsa",       "101480100221", rsa_job,       "low word of the last ciphertext: "},
    {"serialize", "110113620012", serialize_job, "CRC-32 of the last document: "},
    {"sort",      "210000373005", sort_job,      "median of the last keys: "},
};
enum { WORKERS = sizeof workers / sizeof workers[0] };

static void say(int stream, const char *text, const char *end)
{
    system_call(SYS_WRITE, stream, (long)text, end - text, 0);
}

static void report(const struct worker *worker, int phase, uint32_t done, uint32_t figure)
{
    char line[160], *end = put_text(line, worker->name);
    end = put_number(put_text(end, ": phase "), phase + 1);
    end = put_number(put_text(end, ", "), done);
    end = put_text(put_text(end, " jobs checked, "), worker->figure);
    say(1, line, put_text(put_number(end, figure), "\n"));
}

static int work(const struct worker *worker, uint32_t size)
{
    struct { long seconds, nanoseconds; } due;
    uint32_t done = 0, figure = 0;
    system_call(SYS_PRCTL, PR_SET_NAME, (long)worker->name, 0, 0);
    system_call(SYS_CLOCK_GETTIME, CLOCK_MONOTONIC, (long)&due, 0, 0);
    for (int phase = 0; phase < PHASES; phase++) {
        for (uint32_t tick = 0; tick < size; tick++) {
            for (char job = '0'; job < worker->jobs[phase]; job++, done++)
                if (!worker->job(&figure)) {
                    char line[80];
                    say(2, line, put_text(put_text(line, worker->name), ": WRONG RESULT\n"));
                    return 1;
                }
            if ((due.nanoseconds += TICK_NS) >= SECOND_NS)
                due.seconds++, due.nanoseconds -= SECOND_NS;
            system_call(SYS_CLOCK_NANOSLEEP, CLOCK_MONOTONIC, TIMER_ABSTIME, (long)&due, 0);
        }
        if (worker->jobs[phase] != '0')
            report(worker, phase, done, figure);
    }
    return 0;
}

static int supervise(uint32_t size)
{
    char line[80], size_text[11];
    *put_number(size_text, size) = '\0';
    say(1, line, put_text(line, "demo: starting fft, sor, rsa, serialize and sort\n"));
    for (const struct worker *worker = workers; worker < workers + WORKERS; worker++)
        if (system_call(SYS_FORK, 0, 0, 0, 0) == 0) {
            /* The exec only gives the worker a command line of its own, so it may fail. */
            const char *argv[] = {worker->name, size_text, NULL}, *environment[] = {NULL};
            system_call(SYS_EXECVE, (long)"/proc/self/exe", (long)argv, (long)environment, 0);
            return work(worker, size);
        }
    int right = 0, status;
    while (system_call(SYS_WAIT4, -1, (long)&status, 0, 0) > 0)
        right += status == 0;
    char *end = put_number(put_text(line, "demo: "), right);
    say(1, line, put_text(end, " of 5 workers got every result right\n"));
    return right != WORKERS;
}

static const struct worker *find_worker(const char *name)
{
    for (int i = 0; name && i < WORKERS; i++)
        if (same_text(name, workers[i].name))
            return &workers[i];
    return NULL;
}

int main(int argc, char **argv)
{
    const struct worker *worker = find_worker(*argv++);
    if (!worker && (worker = find_worker(*argv)))
        argv++;
    uint32_t size = DEFAULT_SIZE;
    if (*argv) {
        const char *end = take_number(*argv, &size);
        if (*end || end - *argv > 6 || !size || argv[1]) {
            char line[100];
            say(2, line, put_text(line, "usage: demo [fft|sor|rsa|serialize|sort] [1-999999]\n"));
            return 2;
        }
    }
    return worker ? work(worker, size) : supervise(size);
}
