#include "check.h"
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>

static void nothing(int number) {}

static void selecting(void) {
    int ends[2];
    fd_set reads, writes;
    struct timeval timeout = {0, 2000};
    CHECK(pipe(ends) == 0 && dup2(ends[0], 70) == 70);
    FD_ZERO(&reads);
    FD_ZERO(&writes);
    FD_SET(70, &reads);
    CHECK(select(71, &reads, 0, 0, &timeout) == 0 && !FD_ISSET(70, &reads) && !timeout.tv_usec);
    pid_t writer = CHILD(usleep(1000); PUT(ends[1], "x"));
    FD_SET(70, &reads);
    CHECK(select(71, &reads, 0, 0, 0) == 1 && passed(writer));
    FD_SET(ends[1], &writes);
    CHECK(select(71, &reads, &writes, 0, 0) == 2 && FD_ISSET(70, &reads));
    CHECK(events_now(70, POLLRDNORM) == POLLRDNORM && events_now(ends[1], POLLWRNORM) == POLLWRNORM);
    FD_SET(69, &reads);
    FAILS(select(71, &reads, 0, 0, 0), EBADF);
    CHECK(events_now(69, POLLIN) == POLLNVAL && events_now(-1, POLLIN) == 0);
    FAILS(poll(bad_pointer, 1, 0), EFAULT);
}

static void signals(void) {
    sigset_t blocked, none;
    struct signalfd_siginfo info;
    sigemptyset(&none), sigemptyset(&blocked), sigaddset(&blocked, SIGUSR1);
    signal(SIGUSR1, nothing);
    sigprocmask(SIG_BLOCK, &blocked, 0);
    raise(SIGUSR1);
    FAILS(ppoll(0, 0, 0, &none), EINTR);
    int fd = signalfd(-1, &blocked, 0);
    CHECK(events_now(fd, POLLIN) == 0);
    pid_t sender = CHILD(usleep(1000); sigqueue(getppid(), SIGUSR1, (union sigval){42}));
    CHECK(read(fd, &info, sizeof info) == sizeof info && passed(sender));
    CHECK(info.ssi_signo == SIGUSR1 && info.ssi_pid == sender && info.ssi_int == 42);
}

static int watch(int epoll, int operation, int fd, int events) {
    return epoll_ctl(epoll, operation, fd, &(struct epoll_event){events, {.u64 = 5ULL << 40 | fd}});
}

static int ready(int epoll, int timeout_ms) {
    struct epoll_event found[4];
    int count = epoll_wait(epoll, found, 4, timeout_ms);
    for (int i = 0; i < count; i++) CHECK(found[i].data.u64 >> 40 == 5);
    return count;
}

static void epolls(void) {
    int epoll = epoll_create1(EPOLL_CLOEXEC), outer = epoll_create(1), ends[2];
    CHECK(pipe(ends) == 0 && watch(epoll, EPOLL_CTL_ADD, ends[0], EPOLLIN) == 0);
    FAILS(watch(epoll, EPOLL_CTL_ADD, ends[0], EPOLLIN), EEXIST);
    FAILS(watch(epoll, EPOLL_CTL_MOD, ends[1], EPOLLIN), ENOENT);
    FAILS(watch(epoll, EPOLL_CTL_ADD, create("file"), EPOLLIN), EPERM);
    CHECK(watch(outer, EPOLL_CTL_ADD, epoll, EPOLLIN) == 0 && ready(outer, 1) == 0);
    FAILS(watch(epoll, EPOLL_CTL_ADD, outer, EPOLLIN), ELOOP);
    pid_t writer = CHILD(usleep(1000); PUT(ends[1], "abc"));
    CHECK(ready(outer, -1) == 1 && ready(epoll, 0) == 1 && ready(epoll, 0) == 1 && passed(writer));

    CHECK(watch(epoll, EPOLL_CTL_MOD, ends[0], EPOLLIN | EPOLLET) == 0 && ready(epoll, 0) == 1);
    CHECK(read(ends[0], buffer, 1) == 1 && ready(epoll, 0) == 0);
    PUT(ends[1], "d");
    CHECK(ready(epoll, 0) == 1 && ready(epoll, 0) == 0);

    CHECK(watch(epoll, EPOLL_CTL_MOD, ends[0], EPOLLIN | EPOLLONESHOT) == 0 && ready(epoll, 0) == 1);
    PUT(ends[1], "e");
    CHECK(ready(epoll, 0) == 0 && watch(epoll, EPOLL_CTL_MOD, ends[0], EPOLLIN) == 0);
    CHECK(watch(epoll, EPOLL_CTL_ADD, ends[1], EPOLLOUT) == 0 && ready(epoll, 0) == 2);
    CHECK(close(ends[0]) == 0 && ready(epoll, 0) == 1);
}

static void counters(void) {
    eventfd_t count;
    int sum = eventfd(2, EFD_NONBLOCK), single = eventfd(2, EFD_SEMAPHORE);
    CHECK(eventfd_write(sum, 3) == 0 && eventfd_read(sum, &count) == 0 && count == 5);
    FAILS(eventfd_read(sum, &count), EAGAIN);
    CHECK(eventfd_read(single, &count) == 0 && count == 1);

    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    struct itimerspec setting = {{0, 1000000}, {0, 1000000}};
    CHECK(timerfd_settime(timer, 0, &setting, 0) == 0 && eventfd_read(timer, &count) == 0);
    usleep(5000);
    CHECK(eventfd_read(timer, &count) == 0 && count >= 5);
    clock_gettime(CLOCK_MONOTONIC, &setting.it_value);
    setting.it_value.tv_sec += 100;
    CHECK(timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, 0) == 0);
    CHECK(timerfd_gettime(timer, &setting) == 0 && setting.it_value.tv_sec / 10 == 9);
    CHECK(events_now(timer, POLLIN) == 0);

    pid_t child = CHILD(usleep(1000));
    struct pollfd end = {syscall(SYS_pidfd_open, child, 0), POLLIN};
    CHECK(poll(&end, 1, 10000) == 1 && passed(child));
}

int main(void) {
    selecting(), signals(), epolls(), counters();
    return finish();
}
