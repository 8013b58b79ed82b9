/* Loops that make the system calls of UnixBench's tests, which Debian does not package. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

typedef void Step(unsigned long iterations, void *cookie);
void benchmp(Step *, Step *, Step *, int, int, int, int, void *);

static char buffer[4096], *self;
static int there[2], back[2];

static void calls(unsigned long n, void *unused)
{
    while (n--) {
        close(dup(0));
        syscall(SYS_getpid);
        getuid();
        umask(022);
    }
}

static void through_pipe(unsigned long n, void *unused)
{
    while (n--)
        write(there[1], buffer, 512), read(there[0], buffer, 512);
}

static void start_echo(unsigned long n, void *unused)
{
    if (fork())
        return;
    close(there[1]);
    while (read(there[0], buffer, sizeof(long)) > 0)
        write(back[1], buffer, sizeof(long));
    _exit(0);
}

static void round_trips(unsigned long n, void *unused)
{
    while (n--)
        write(there[1], buffer, sizeof(long)), read(back[0], buffer, sizeof(long));
}

/* Each child runs this program that many times, by its argument's length. */
static void spawn(unsigned long n, void *programs)
{
    for (; n--; wait(0)) {
        if (fork())
            continue;
        if (programs)
            execl(self, self, "again", programs, NULL);
        exit(0);
    }
}

static void copy(unsigned long n, void *size)
{
    static int from, to;
    from = from ?: open("a/b/c/file", O_RDONLY);
    to = to ?: creat("copy", 0600);
    while (n--)
        write(to, buffer, read(from, buffer, (long)size));
}

int main(int argc, char **argv)
{
    self = argv[0];
    if (!strcmp(argv[1], "again"))
        return argv[2][1] ? execl(self, self, "again", argv[2] + 1, NULL) : 0;
    pipe(there), pipe(back);
    if (!strcmp(argv[1], "calls"))
        benchmp(0, calls, 0, 0, 0, 0, 0, 0);
    if (!strcmp(argv[1], "pipe"))
        benchmp(0, through_pipe, 0, 0, 0, 0, 0, 0);
    if (!strcmp(argv[1], "switch"))
        benchmp(start_echo, round_trips, 0, 0, 0, 0, 0, 0);
    if (!strcmp(argv[1], "spawn"))
        benchmp(0, spawn, 0, 0, 0, 0, 0, 0);
    if (!strcmp(argv[1], "copy"))
        benchmp(0, copy, 0, 0, 0, 0, 0, (void *)atol(argv[2]));
    if (!strcmp(argv[1], "execl")) {
        benchmp(0, spawn, 0, 0, 0, 0, 0, ".");
        benchmp(0, spawn, 0, 0, 0, 0, 0, "..");
    }
}
