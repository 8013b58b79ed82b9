/* Tries the flags and options that Linux 6.1 defines, one in each child, and prints the errno of each.
 * Every call touches only the child itself, or a file, pipe, terminal or loopback socket of its own. */
#include "../guests/check.h"
#include <linux/futex.h>
#include <netinet/in.h>
#include <pty.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/uio.h>

static int file, ends[2], pair[2], master, terminal, one = 1;
static char *page;
static struct iovec byte = {buffer, 1};

static void tell(const char *call, unsigned value, long result) {
    int code = result == -1 ? errno : 0;
    _exit(dprintf(1, "%s with v = %#x: %d\n", call, value, code) < 0);
}

#define TRY(...) if (!passed(CHILD(alarm(5); tell(#__VA_ARGS__, v, (long)(__VA_ARGS__))))) dprintf(1, "%s with v = %#x: -1\n", #__VA_ARGS__, v);
#define BITS(mask, ...) for (unsigned v = 1; v; v <<= 1) if (v & (mask)) { TRY(__VA_ARGS__) }
#define RANGE(first, last, ...) for (unsigned v = first; v <= last; v++) { TRY(__VA_ARGS__) }
#define SIZE(bytes) &(socklen_t){bytes}

static void files(void) {
    BITS(0x7FFFC3, open("file", v, 0600))
    BITS(0x84800, pipe2(ends, v))
    BITS(0x7F00, syscall(SYS_statx, AT_FDCWD, "file", v, 0, buffer))
    BITS(0x1F, pwritev2(file, &byte, 1, 0, v))
    BITS(0x1F, preadv2(file, &byte, 1, 0, v))
    BITS(0x7F, fallocate(create("spare"), v, 0, 4096))
    BITS(0x7, renameat2(AT_FDCWD, (create("a"), "a"), AT_FDCWD, (unlink("b"), "b"), v))
    BITS(0x7, sync_file_range(file, 0, 0, v))
    BITS(0x7, memfd_create("name", v))
    BITS(0xF, vmsplice(ends[1], &byte, 1, v))
    BITS(0x2F, flock(file, v))
    BITS(0xF00027DF, epoll_ctl(epoll_create1(0), EPOLL_CTL_ADD, ends[0], &(struct epoll_event){v}))
    BITS(0xF700EFFF, syscall(SYS_inotify_add_watch, syscall(SYS_inotify_init1, 0), ".", v | 1))
    BITS(0x3F, syscall(SYS_openat2, AT_FDCWD, "file", (uint64_t[]){0, 0, v}, 24))
    RANGE(0, 4, lseek(file, 0, v))
    RANGE(0, 5, syscall(SYS_fadvise64, file, 0, 0, v))
    RANGE(0, 17, fcntl(file, v, v >= 5 && v != 8 && v != 10 ? buffer : 0))
    RANGE(1024, 1038, fcntl(v == 1031 || v == 1032 ? ends[0] : file, v, v >= 1035 ? buffer : 0))
    /* Not those that type on a terminal, or make it the console. */
    RANGE(0x5401, 0x5411, ioctl(terminal, v, v >= 0x5409 && v <= 0x540E ? (void *)1 : buffer))
    RANGE(0x5413, 0x541B, ioctl(terminal, v, buffer))
    RANGE(0x5420, 0x5424, ioctl(master, v, buffer))
    RANGE(1, 2, ioctl(file, v == 1 ? FIONREAD : 0x5460, buffer))
    RANGE(0, 1, ioctl(file, v ? 0x80086601 : 2, buffer))
    RANGE(0, 0, syscall(SYS_name_to_handle_at, AT_FDCWD, "file", (int[40]){128}, buffer, 0))
}

static void sockets(void) {
    RANGE(1, 6, socket(AF_UNIX, v, 0))
    RANGE(1, 3, socket(AF_INET, v, 0))
    RANGE(0, 17, socket(AF_INET, SOCK_DGRAM, v))
    RANGE(1, 75, getsockopt(pair[0], SOL_SOCKET, v, buffer, SIZE(64)))
    RANGE(1, 75, setsockopt(socket(AF_INET, SOCK_DGRAM, 0), SOL_SOCKET, v, &one, 4))
    RANGE(1, 26, getsockopt(socket(AF_INET, SOCK_DGRAM, 0), IPPROTO_IP, v, buffer, SIZE(64)))
    RANGE(1, 26, setsockopt(socket(AF_INET, SOCK_DGRAM, 0), IPPROTO_IP, v, &one, 4))
    RANGE(1, 37, getsockopt(socket(AF_INET, SOCK_STREAM, 0), IPPROTO_TCP, v, buffer, SIZE(64)))
    RANGE(1, 37, setsockopt(socket(AF_INET, SOCK_STREAM, 0), IPPROTO_TCP, v, &one, 4))
    RANGE(100, 104, setsockopt(socket(AF_INET, SOCK_DGRAM, 0), IPPROTO_UDP, v, &one, 4))
    BITS(0x6404C8C5, send(pair[0], "x", 1, v))
    BITS(0x40002163, recv(pair[1], buffer, send(pair[0], "x", 1, 0), v | MSG_DONTWAIT))
}

static void memory(void) {
    BITS(0x1FF970, mmap(v == MAP_FIXED ? page : NULL, 4096, PROT_READ, v | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))
    BITS(0x300000F, mprotect(page, 4096, v))
    BITS(0x7, mremap(page, 4096, 4096, v | MREMAP_MAYMOVE, page + 4096))
    BITS(0x7, msync(page, 4096, v))
    BITS(0x7, mlockall(v == MCL_CURRENT ? MCL_CURRENT | MCL_ONFAULT : v))
    BITS(0x1FF, syscall(SYS_membarrier, v, 0, 0))
    RANGE(0, 25, madvise(page, 4096, v))
    RANGE(0, 5, syscall(SYS_set_mempolicy, v, v % 4 ? &(long){1} : NULL, 2))
    RANGE(0, 5, syscall(SYS_mbind, page, 4096, v, v % 4 ? &(long){1} : NULL, 2, 0))
    RANGE(0, 4, syscall(SYS_get_mempolicy, buffer, NULL, 0, v & 2 ? page : NULL, v))
}

static long cloned(unsigned flags) {
    long child = syscall(SYS_clone, flags | SIGCHLD, 0, buffer, buffer, buffer);
    return child ? child : syscall(SYS_exit, 0);
}

static void processes(void) {
    BITS(0x81F43600, cloned(v))
    BITS(0x40600, unshare(v))
    BITS(0xE100000F, waitid(P_ALL, 0, (siginfo_t *)buffer, (CHILD(), v | WEXITED)))
    BITS(0x7, syscall(SYS_getrandom, buffer, 1, v))
    RANGE(1, 64, prctl(v, buffer, 0, 0, 0))
    RANGE(1, 64, prctl(v, 0, 0, 0, 0))
    RANGE(0, 6, sched_setscheduler(0, v, &(struct sched_param){0}))
    RANGE(0, 15, getrlimit(v, (struct rlimit *)buffer))
    RANGE(0, 2, getrusage(v - 1, (struct rusage *)buffer))
    RANGE(0, 11, syscall(SYS_clock_gettime, v, buffer))
    RANGE(0, 7, syscall(SYS_timer_create, v, NULL, buffer))
    RANGE(0, 13, syscall(SYS_futex, page, v, 1, NULL, page + 4, 0))
}

static void ipc(void) {
    int segment = shmget(IPC_PRIVATE, 1, 0700), set = semget(IPC_PRIVATE, 1, 0600);
    RANGE(2, 15, shmctl(segment, v, (void *)buffer))
    RANGE(2, 20, semctl(set, 0, v, v == SETVAL ? NULL : buffer))
    BITS(0xB000, shmat(segment, NULL, v))
    shmctl(segment, IPC_RMID, NULL), semctl(set, 0, IPC_RMID);
}

int main(void) {
    page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    PUT(file = create("file"), "text");
    CHECK(!pipe(ends) && !socketpair(AF_UNIX, SOCK_STREAM, 0, pair) && !openpty(&master, &terminal, 0, 0, 0));
    files(), sockets(), memory(), processes(), ipc();
    return failures;
}
