/* Makes the system calls in the file "calls": each is a number, and six picks from `value`.
 * A worker makes them. When it dies or blocks, another goes on with the next. */
#include "check.h"
#include <limits.h>
#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ipc.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/timerfd.h>
#include <sys/un.h>

static struct { uint32_t number; uint8_t picks[8]; } calls[4096];
static char *area;

static long value(uint8_t pick) {
    static const long edges[] = {-1, -100, INT_MAX, INT_MIN, LONG_MAX, LONG_MIN, 4095, 4096, 65536, 100,
                                 0x22, 0x40, 0x41, 0x80, 0x100, 0x200, 0x5401, 0x5414, 1024, 1031, 128, -4096, 16, 28};
    static const char *paths[] = {"file", "folder", "folder/", "new", "link", "", ".", "..", "/", "user.a", "/dev/ptmx",
                                  "/proc/self/fd/3", "/proc/self/fd/5", "/proc/self/maps", "/dev/zero", "\xff\n"};
    if (pick < 64) return pick % 8 < 4 ? 0 : pick % 4 + 1;
    if (pick < 128) return pick % 18;
    if (pick < 152) return edges[pick - 128];
    if (pick < 184) return (long)paths[pick % 16];
    return pick < 252 ? (long)area + 4096 * (pick % 8) : (long)area + 8 * 4096 - 2;
}

static void fill(const uint8_t *picks) {
    memset(area, 0, 8 * 4096);
    memset(area + 4096, 0xff, 4096);
    for (int i = 0; i < 16; i++) {
        ((long *)(area + 2 * 4096))[i] = value(picks[i % 8] + 37 * i);
        ((int *)(area + 3 * 4096))[i] = picks[i % 8] % 12;
        ((long *)(area + 4 * 4096))[i] = i % 2 ? picks[i % 8] % 20 : (long)area + 4096 * (picks[i % 8] % 8);
        ((long *)(area + 7 * 4096))[i] = picks[i % 8] % 2 ? LONG_MAX : 1;
    }
    *(struct sockaddr_un *)(area + 5 * 4096) = (struct sockaddr_un){AF_UNIX, "socket"};
    *(struct sockaddr_in *)(area + 6 * 4096) = (struct sockaddr_in){AF_INET, picks[7] % 2, {htonl(INADDR_LOOPBACK)}};
}

static void work(volatile int *next, int count) {
    int ends[2];
    setsid();
    dprintf(create("file"), "some text");
    CHECK(open(".", O_RDONLY) && pipe(ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    socket(AF_UNIX, SOCK_DGRAM, 0), socket(AF_INET, SOCK_STREAM, 0), socket(AF_INET, SOCK_DGRAM, 0);
    epoll_create(1), eventfd(1, 0), timerfd_create(CLOCK_MONOTONIC, 0), memfd_create("m", 2), open("/dev/ptmx", O_RDWR);
    for (int at; (at = (*next)++) < count;) {
        const uint8_t *p = calls[at].picks;
        fill(p);
        syscall(calls[at].number, value(p[0]), value(p[1]), value(p[2]), value(p[3]), value(p[4]), value(p[5]));
    }
}

int main(void) {
    int fd = open("calls", O_RDONLY), count = read(fd, calls, sizeof calls) / sizeof *calls;
    volatile int *next = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    area = mmap(NULL, 9 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(!close(fd) && !munmap(area + 8 * 4096, 4096) && !mkdir("folder", 0700) && !symlink("file", "link"));
    shmget(IPC_PRIVATE, 4096, 0600), semget(IPC_PRIVATE, 2, 0600), msgget(IPC_PRIVATE, 0600);
    while (*next < count) {
        CHILD(work(next, count));
        for (int seen = -1; seen != *next; usleep(200)) seen = *next;
        kill(-1, SIGKILL);
        while (waitpid(-1, NULL, __WALL) > 0) {}
    }
    return 0;
}
