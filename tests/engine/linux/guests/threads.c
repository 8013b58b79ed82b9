#include "check.h"
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>

static __thread int own = 5;
static pthread_mutex_t lock;
static pthread_barrier_t barrier;
static sem_t ready;
static int word;
static volatile pid_t handled_by;

static pthread_t start(void *(*function)(void *), long argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, (void *)argument) == 0);
    return thread;
}

static long join(pthread_t thread) {
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return (long)result;
}

static long long now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000LL + time.tv_nsec / 1000000;
}

static void *keep_own(void *value) {
    own += (long)value;
    pthread_barrier_wait(&barrier);
    return (void *)(long)own;
}

static void *named(void *unused) {
    pthread_setname_np(pthread_self(), "grinder");
    GIVES(read(open("/proc/thread-self/comm", O_RDONLY), buffer, 99), "grinder\n");
    return (void *)(long)(gettid() != getpid());
}

static void *wait_on_word(void *unused) {
    sem_post(&ready);
    return (void *)syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
}

static void futexes(void) {
    long long before = now_ms();
    FAILS(syscall(SYS_futex, &word, FUTEX_WAIT, 0, &(struct timespec){0, 30000000}), ETIMEDOUT);
    CHECK(now_ms() - before >= 30);
    FAILS(syscall(SYS_futex, &word, FUTEX_WAIT, 1, NULL), EAGAIN);
    FAILS(syscall(SYS_futex, (char *)&word + 1, FUTEX_WAIT, 0, NULL), EINVAL);
    FAILS(sem_timedwait(&ready, &(struct timespec){time(NULL) - 1}), ETIMEDOUT);
    pthread_t thread = start(wait_on_word, 0);
    sem_wait(&ready);
    while (!syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1)) sched_yield();
    CHECK(join(thread) == 0);

    sem_t *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(shared, 1, 0);
    pid_t child = CHILD(usleep(1000); sem_post(shared));
    CHECK(sem_wait(shared) == 0 && passed(child));
}

static void *die_holding(void *unused) {
    pthread_mutex_lock(&lock);
    sem_post(&ready);
    usleep(5000);
    return NULL;
}

static void robust(int protocol) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    CHECK(pthread_mutex_init(&lock, &attributes) == 0);
    pthread_t thread = start(die_holding, 0);
    sem_wait(&ready);
    CHECK(pthread_mutex_lock(&lock) == EOWNERDEAD && pthread_mutex_consistent(&lock) == 0);
    CHECK(pthread_mutex_unlock(&lock) == 0 && join(thread) == 0);
}

static void note_thread(int number) { handled_by = gettid(); }

static void *await_signal(void *unused) {
    while (!handled_by) usleep(1000);
    return (void *)(long)gettid();
}

static void *sleep_for_ever(void *unused) {
    for (;;) pause();
}

static void *outlive(void *first) {
    pthread_join((pthread_t)first, NULL);
    exit(0);
}

int main(void) {
    sem_init(&ready, 0, 0);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t first = start(keep_own, 1), second = start(keep_own, 2);
    CHECK(join(first) == 6 && join(second) == 7 && own == 5);
    CHECK(join(start(named, 0)) == 1);
    futexes();
    robust(PTHREAD_PRIO_NONE);
    robust(PTHREAD_PRIO_INHERIT);

    signal(SIGUSR1, note_thread);
    first = start(await_signal, 0);
    pthread_kill(first, SIGUSR1);
    long tid = join(first);
    CHECK(tid == handled_by);
    first = start(sleep_for_ever, 0);
    CHECK(pthread_cancel(first) == 0 && join(first) == (long)PTHREAD_CANCELED);
    CHECK(passed(CHILD(start(outlive, (long)pthread_self()); pthread_exit(NULL))));
    start(sleep_for_ever, 0);
    return finish();
}
