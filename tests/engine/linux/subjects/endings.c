/* Misbehaves in the way that its first argument names. */
#include "check.h"
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *want_lock(void *unused) {
    pthread_setname_np(pthread_self(), "locker");
    pthread_mutex_lock(&lock);
    return NULL;
}

static char *touched(size_t size) {
    char *area = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t at = 0; at < size; at += 4096) area[at] = 1;
    return area;
}

__attribute__((noinline)) void stumble(void) { *(volatile int *)bad_pointer = 1; }

int main(int count, char **arguments) {
    int ends[2];
    pthread_t thread;
#define WHEN(name) if (!strcmp(arguments[1], name))
    WHEN("deadlock") {
        CHECK(pipe(ends) == 0);
        pid_t child = CHILD(READS(ends[0], ""));
        pthread_mutex_lock(&lock);
        pthread_create(&thread, NULL, want_lock, NULL);
        passed(child);
    }
    WHEN("forks") for (;;) CHECK(fork() >= 0);
    WHEN("hoard") for (;;) touched(1 << 20);
    WHEN("churn") for (int i = 0; i < 24; i++) {
        char *area = touched(16 << 20);
        if (i % 3 == 0) munmap(area, 16 << 20);
        else if (i % 3 == 1) madvise(area, 16 << 20, MADV_DONTNEED);
        else mmap(area, 16 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    }
    WHEN("share") {
        touched(32 << 20);
        for (int i = 0; i < 20; i++) CHILD(sleep(1));
    }
    WHEN("crash") stumble();
    WHEN("unknown") FAILS(syscall(SYS_swapoff, bad_pointer), ENOSYS), FAILS(syscall(9999), ENOSYS);
    WHEN("open") FAILS(open("a \"b\"\n", O_RDONLY), ENOENT);
    WHEN("exec") CHECK(execv(arguments[2], arguments + 2) < 0), puts(strerror(errno));
#if defined __x86_64__ || defined __i386__
    WHEN("avx") __asm__ volatile("vpaddd %xmm2, %xmm1, %xmm0");
#endif
    return finish();
}
