/* What threads see of the cores that they run on. The first word chooses what is looked at. */
#include "../guests/check.h"
#include <pthread.h>
#include <sys/resource.h>
#include <sys/rseq.h>
#include <sys/time.h>

#define MOST 8
static int threads;
static volatile unsigned sink;

static void compute(long steps) {
    while (steps--) sink = sink * 3 + 1;
}

static long long read_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void in_threads(void *(*body)(void *)) {
    pthread_t all[MOST];
    for (long i = 0; i < threads; i++) pthread_create(&all[i], NULL, body, (void *)i);
    for (long i = 0; i < threads; i++) pthread_join(all[i], NULL);
}

static int pin(int cpu) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    return sched_setaffinity(0, sizeof set, &set);
}

static int by_proc(void) {
    char text[1024] = "";
    int fd = open("/proc/thread-self/stat", O_RDONLY);
    CHECK(read(fd, text, sizeof text - 1) > 0 && !close(fd));
    char *at = strrchr(text, ')');
    for (int field = 2; field < 39; field++) at = strchr(at + 1, ' ');
    return atoi(at);
}

/* Every way to ask gives the same core. */
static int own_core(void) {
    unsigned cpu, other;
    syscall(SYS_getcpu, &cpu, NULL, NULL);
    other = cpu;
#if defined __mips__
    __asm__ volatile("rdhwr %0, $0" : "=r"(other));
#elif defined __x86_64__
    __builtin_ia32_rdtscp(&other);
#endif
    struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
    CHECK((other & 0xFFF) == cpu && by_proc() == cpu);
    CHECK(!__rseq_size || *(volatile unsigned *)&area->cpu_id == cpu);
    return cpu;
}

static cpu_set_t allowed;

static void *visit_each(void *unused) {
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed)) {
            CHECK(!pin(cpu) && own_core() == cpu);
            compute(10000);
            CHECK(own_core() == cpu);
        }
    return NULL;
}

static long long latest_ns;

/* The threads tell each other the time through memory alone. */
static void *compare_clocks(void *unused) {
    for (int i = 0; i < 150; i++) {
        long long seen_ns = __atomic_load_n(&latest_ns, __ATOMIC_ACQUIRE);
        long long now_ns = read_ns(CLOCK_MONOTONIC);
        CHECK(now_ns >= seen_ns);
        __atomic_store_n(&latest_ns, now_ns, __ATOMIC_RELEASE);
        compute(2000);
        if (i % 50 == 49) {
            now_ns = read_ns(CLOCK_MONOTONIC);
            usleep(20);
            CHECK(read_ns(CLOCK_MONOTONIC) >= now_ns + 20000);
        }
    }
    return NULL;
}

static int jobs = 1500, jobs_on[MOST];
static long long cpu_ns_of[MOST];

static void *take_jobs(void *id) {
    while (__atomic_sub_fetch(&jobs, 1, __ATOMIC_RELAXED) >= 0) {
        compute(1000);
        jobs_on[sched_getcpu()]++;
    }
    cpu_ns_of[(long)id] = read_ns(CLOCK_THREAD_CPUTIME_ID);
    return NULL;
}

static void *take_locked_jobs(void *unused) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    for (int left = 1; left > 0; compute(1000)) {
        pthread_mutex_lock(&mutex);
        left = jobs--;
        /* So that some thread does have to wait. */
        if (left == 1400) compute(10000);
        pthread_mutex_unlock(&mutex);
    }
    return NULL;
}

static volatile long turn;

static void *spin_for_turn(void *id) {
    for (int round = 0; round < 10; round++) {
        while (turn != round * threads + (long)id) {}
        compute(5000);
        turn++;
    }
    return NULL;
}

static void *work_pinned(void *id) {
    pin((long)id);
    while (read_ns(CLOCK_THREAD_CPUTIME_ID) < ((long)id + 1) * 1000000000LL) compute(1000);
    return NULL;
}

static void note_time(int number) { latest_ns = read_ns(CLOCK_PROCESS_CPUTIME_ID); }

static void *work_until_told(void *unused) {
    while (!__atomic_load_n(&latest_ns, __ATOMIC_RELAXED)) {}
    return NULL;
}

int main(int count, char **words) {
    threads = atoi(words[2]);
    long long began_ns = read_ns(CLOCK_MONOTONIC);
    if (!strcmp(words[1], "agree")) {
        sched_getaffinity(0, sizeof allowed, &allowed);
        in_threads(visit_each);
        in_threads(compare_clocks);
        printf("%d %d\n", CPU_COUNT(&allowed), pin(0));
    }
    if (!strcmp(words[1], "queue")) {
        in_threads(take_jobs);
        long long took_ns = read_ns(CLOCK_MONOTONIC) - began_ns;
        for (int i = 0; i < threads; i++)
            printf("%d %lld ", jobs_on[i], 100 * cpu_ns_of[i] / took_ns);
    }
    if (!strcmp(words[1], "mutex")) in_threads(take_locked_jobs);
    if (!strcmp(words[1], "spin")) in_threads(spin_for_turn);
    if (!strcmp(words[1], "stat")) {
        in_threads(work_pinned);
        write(1, buffer, read(open("/proc/stat", O_RDONLY), buffer, sizeof buffer));
    }
    if (!strcmp(words[1], "profile")) {
        signal(SIGPROF, note_time);
        began_ns = read_ns(CLOCK_PROCESS_CPUTIME_ID);
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {0, 10000}}, NULL);
        in_threads(work_until_told);
        printf("%lld\n", (latest_ns - began_ns) / 1000);
    }
    return failures;
}
