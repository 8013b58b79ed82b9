#include "check.h"
#include <sys/file.h>

static int broken;
static void on_broken_pipe(int number) { broken++; }

static void pipes(void) {
    int ends[2], waiting;
    CHECK(pipe2(ends, O_NONBLOCK) == 0);
    FAILS(read(ends[0], buffer, 1), EAGAIN);
    FAILS(lseek(ends[0], 0, SEEK_CUR), ESPIPE);
    CHECK(write(ends[1], buffer, sizeof buffer) == fcntl(ends[1], F_GETPIPE_SZ));
    FAILS(write(ends[1], buffer, 1), EAGAIN);
    CHECK(ioctl(ends[0], FIONREAD, &waiting) == 0 && waiting == 65536);
    CHECK(events_now(ends[1], POLLOUT) == 0 && close(ends[0]) == 0);
    signal(SIGPIPE, on_broken_pipe);
    FAILS(write(ends[1], buffer, 1), EPIPE);
    CHECK(broken == 1 && events_now(ends[1], POLLOUT) & POLLERR);

    CHECK(pipe(ends) == 0);
    pid_t writer = CHILD(CHECK(write(ends[1], buffer, sizeof buffer) == sizeof buffer));
    close(ends[1]);
    long total = 0;
    for (long got; (got = read(ends[0], buffer, 10000)) > 0;) total += got;
    CHECK(total == sizeof buffer && passed(writer) && events_now(ends[0], POLLIN) == POLLHUP);
}

static void fifos(void) {
    CHECK(mkfifo("fifo", 0600) == 0);
    FAILS(open("fifo", O_WRONLY | O_NONBLOCK), ENXIO);
    pid_t writer = CHILD(PUT(open("fifo", O_WRONLY), "through"));
    int fd = open("fifo", O_RDONLY);
    CHECK(passed(writer));
    READS(fd, "through");
    READS(fd, "");
}

static int lock(int fd, int command, int type, off_t start, off_t length) {
    return fcntl(fd, command, &(struct flock){.l_type = type, .l_start = start, .l_len = length});
}

static void posix_locks(void) {
    int fd = create("locked"), ends[2];
    CHECK(lock(fd, F_SETLK, F_WRLCK, 0, 6LL << 30) == 0 && lock(fd, F_SETLK, F_UNLCK, 10, 10) == 0);
    CHECK(passed(CHILD(
        struct flock asked = {.l_type = F_RDLCK, .l_start = 15};
        CHECK(fcntl(fd, F_GETLK, &asked) == 0 && asked.l_type == F_WRLCK && asked.l_pid == getppid());
        CHECK(asked.l_start == 20 && asked.l_len == (6LL << 30) - 20);
        FAILS(lock(fd, F_SETLK, F_RDLCK, 9, 2), EAGAIN);
        CHECK(lock(fd, F_SETLK, F_WRLCK, 10, 10) == 0))));
    pid_t waiter = CHILD(CHECK(lock(fd, F_SETLKW, F_WRLCK, 0, 0) == 0));
    usleep(1000);
    CHECK(waitpid(waiter, 0, WNOHANG) == 0);
    close(open("locked", O_RDONLY));
    CHECK(passed(waiter));

    /* Each holds what the other wants: whoever asks second is refused. */
    CHECK(pipe(ends) == 0 && lock(fd, F_SETLK, F_WRLCK, 0, 1) == 0);
    waiter = CHILD(lock(fd, F_SETLK, F_WRLCK, 1, 1); PUT(ends[1], "x");
                   failures = lock(fd, F_SETLKW, F_WRLCK, 0, 1) && errno == EDEADLK);
    READS(ends[0], "x");
    int refused = lock(fd, F_SETLKW, F_WRLCK, 1, 1) && errno == EDEADLK;
    close(fd);
    CHECK(refused == passed(waiter));
}

static void locks_of_open_files(void) {
    int one = create("locked"), two = create("locked"), copy = dup(one);
    CHECK(lock(one, F_OFD_SETLK, F_WRLCK, 0, 0) == 0 && flock(one, LOCK_SH) == 0);
    CHECK(flock(two, LOCK_SH) == 0 && close(one) == 0);
    FAILS(lock(two, F_OFD_SETLK, F_RDLCK, 0, 1), EAGAIN);
    FAILS(flock(two, LOCK_EX | LOCK_NB), EWOULDBLOCK);
    pid_t waiter = CHILD(close(copy); CHECK(flock(two, LOCK_EX) == 0));
    usleep(1000);
    CHECK(waitpid(waiter, 0, WNOHANG) == 0 && close(copy) == 0 && passed(waiter));
    CHECK(lock(two, F_OFD_SETLK, F_RDLCK, 0, 1) == 0);
}

int main(void) {
    pipes(), fifos(), posix_locks(), locks_of_open_files();
    return finish();
}
