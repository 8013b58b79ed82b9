/* Guests here print each claim that fails, and "ok" if none does. Linux itself must pass them. */
#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int failures;
static char buffer[1 << 17];
static void *volatile bad_pointer = (void *)16;

static inline void report(int holds, const char *claim, int line) {
    if (!holds) {
        dprintf(1, "line %d: %s (errno %d)\n", line, claim, errno);
        failures++;
    }
}

#define CHECK(claim) report(!!(claim), #claim, __LINE__)
#define FAILS(call, code) report((long)(call) == -1 && errno == (code), #call " gives " #code, __LINE__)
#define PUT(fd, text) CHECK(write(fd, text, sizeof text - 1) == sizeof text - 1)
#define GIVES(call, text) CHECK((call) == sizeof text - 1 && !memcmp(buffer, text, sizeof text - 1))
#define READS(fd, text) GIVES(read(fd, buffer, sizeof buffer), text)
/* Runs the statements in a child, and gives its PID. */
#define CHILD(...) ({ pid_t pid_ = fork(); if (!pid_) { failures = 0; __VA_ARGS__; _exit(failures); } pid_; })

static inline int passed(pid_t child) {
    int status;
    return waitpid(child, &status, 0) == child && status == 0;
}

static inline int create(const char *name) { return open(name, O_RDWR | O_CREAT | O_TRUNC, 0666); }

static inline int events_now(int fd, int events) {
    struct pollfd entry = {fd, events};
    return poll(&entry, 1, 0) < 0 ? -1 : entry.revents;
}

static inline int finish(void) {
    if (!failures) puts("ok");
    return failures;
}
