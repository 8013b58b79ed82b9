/* Threads that compete for the processor, and processes that outlive the first. */
#include "check.h"
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/time.h>

static volatile int running = 1;
static volatile long rounds[2];

static void burn(long count) {
    for (volatile long left = count; left; left--) {}
}

static long now_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static void *poll_until_told(void *call) {
    while (running) syscall((long)call), rounds[0]++;
    return NULL;
}

static void *spin(void *nice) {
    setpriority(PRIO_PROCESS, 0, (long)nice);
    while (running) rounds[!!nice]++;
    return NULL;
}

static void *nothing(void *unused) { return NULL; }

static pthread_t start(void *(*function)(void *), long argument) {
    pthread_t thread;
    pthread_create(&thread, NULL, function, (void *)argument);
    return thread;
}

static void beside_poller(long call) {
    start(poll_until_told, call);
    for (int i = 0; i < 2; i++) pthread_join(start(nothing, 0), NULL);
    printf("%ld ", rounds[0]);
    usleep(10000);
    printf("%ld\n", rounds[0]);
}

static void beside_spinners(void) {
    long latest = 0;
    for (int i = 0; i < 4; i++) start(spin, 0);
    for (int i = 0; i < 10; i++) {
        long before = now_us();
        usleep(3000);
        long late = now_us() - before - 3000;
        if (i > 2 && late > latest) latest = late;
    }
    printf("%ld\n", latest);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* It lets go of the lock only round a call, as Python does with its own. */
static void *hog_lock(void *work) {
    pthread_mutex_lock(&lock);
    while (running) burn((long)work), pthread_mutex_unlock(&lock), getppid(), pthread_mutex_lock(&lock), rounds[0]++;
    pthread_mutex_unlock(&lock);
    return NULL;
}

static void beside_hogs(void) {
    for (long work = 500; work < 1500; work += 250) {
        running = 1;
        pthread_t hog = start(hog_lock, work);
        usleep(100);
        pthread_mutex_lock(&lock);
        running = 0;
        pthread_mutex_unlock(&lock);
        pthread_join(hog, NULL);
    }
    printf("%ld\n", rounds[0]);
}

static void over_limit(int number) { dprintf(1, "%ld ", (long)(clock() / CLOCKS_PER_SEC)); }
static void tick(int number) {}

static void *keep_house(void *unused) {
    for (;;) usleep(50000), burn(300);
}

static void outlive(const char *manner) {
    if (!strcmp(manner, "forks"))
        for (;;) passed(CHILD(burn(40000); usleep(10000)));
    if (!strcmp(manner, "polls"))
        for (;;) usleep(1);
    if (!strcmp(manner, "ticks")) {
        signal(SIGALRM, tick);
        setitimer(ITIMER_REAL, &(struct itimerval){{1}, {1}}, NULL);
        for (;;) pause();
    }
    if (!strcmp(manner, "late")) sleep(86400), burn(1000);
    if (!strcmp(manner, "housekeeping")) start(keep_house, 0), sleep(60), burn(1000);
    if (!strcmp(manner, "bursts"))
        for (int i = 0; i < 20; i++) sleep(5), passed(CHILD(burn(700000)));
    if (!strcmp(manner, "steady"))
        for (int i = 0; i < 600; i++) usleep(5000), burn(20000);
    puts("done");
    exit(0);
}

static void ask_too_much(void) {
    syscall(SYS_userfaultfd, 0);
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1});
    unshare(CLONE_NEWNET);
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    prctl(PR_SET_MM, 0, 0, 0, 0);
    mmap(NULL, 2 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
}

int main(int count, char **words) {
    if (!strcmp(words[1], "getppid")) beside_poller(SYS_getppid);
    if (!strcmp(words[1], "yield")) beside_poller(SYS_sched_yield);
    if (!strcmp(words[1], "refused")) ask_too_much();
    if (!strcmp(words[1], "hogs")) beside_hogs();
    if (!strcmp(words[1], "sleeper")) beside_spinners();
    if (!strcmp(words[1], "nice")) {
        start(spin, 0), start(spin, 5);
        usleep(60000);
        printf("%ld %ld\n", rounds[0], rounds[1]);
    }
    if (!strcmp(words[1], "limit")) {
        signal(SIGXCPU, over_limit);
        setrlimit(RLIMIT_CPU, &(struct rlimit){2, 4});
        spin(0);
    }
    if (!strcmp(words[1], "outlive")) {
        CHILD(outlive(words[2]));
        return 3;
    }
}
