/* Each function has the kernel do one kind of work, a known number of times. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "blockwatt.h"

#define PHASE __attribute__((noinline, noclone)) void
#define TIMES(n) for (int i = 0; i < (n); i++)

static char buffer[1000];

PHASE ask_pid(void) { TIMES(1000) getpid(); }

PHASE touch_pages(void)
{
    volatile char *pages = mmap(0, 200 << 12, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    TIMES(200) pages[i << 12] = 1;
    munmap((void *)pages, 200 << 12);
}

PHASE write_bytes(int fd) { TIMES(2000) write(fd, buffer, 1); }
PHASE read_back(int fd) { TIMES(2) pread(fd, buffer, 1000, 0); }

PHASE walk_path(void)
{
    struct stat status;
    TIMES(10) stat("no/such/file", &status);
}

PHASE read_clocks(void)
{
    struct timespec now;
    TIMES(100) clock_gettime(CLOCK_MONOTONIC, &now);
    TIMES(7) clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
}

static void handler(int number) {}
PHASE take_signals(void) { TIMES(5) raise(SIGUSR1); }

PHASE pass_token(int to, int from) { TIMES(50) write(to, buffer, 1), read(from, buffer, 1); }

PHASE echo(int to, int from)
{
    TIMES(50) read(from, buffer, 1), write(to, buffer, 1);
    _exit(0);
}

int main(int argc, char **argv)
{
    int fd = open(argv[1], O_RDWR | O_CREAT | O_TRUNC, 0600), there[2], back[2];
    blockwatt_begin("asking");
    ask_pid();
    blockwatt_end();
    touch_pages(), write_bytes(fd), read_back(fd), walk_path(), read_clocks();
    signal(SIGUSR1, handler);
    take_signals();
    pipe(there), pipe(back);
    if (!fork())
        echo(back[1], there[0]);
    pass_token(there[1], back[0]);
    wait(0);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld %ld\n", usage.ru_minflt, usage.ru_stime.tv_usec);
}
