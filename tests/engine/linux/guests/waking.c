/* Who is woken, and what is said: futexes, epoll, locks, and the finer points of signals. */
#include "check.h"
#include <linux/futex.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/uio.h>

#define SS_AUTODISARM (1U << 31)
#define SA_UNSUPPORTED 0x400
static unsigned words[2];
static stack_t in_handler;

static void *wake_second(void *unused) {
    while (syscall(SYS_futex, &words[1], FUTEX_WAKE_PRIVATE, 1) == 0) usleep(100);
    return NULL;
}

static void futexes(void) {
    pthread_t thread;
    struct futex_waitv waits[2];
    for (int i = 0; i < 2; i++) waits[i] = (struct futex_waitv){0, (uintptr_t)&words[i], FUTEX_32 | FUTEX_PRIVATE_FLAG};
    FAILS(syscall(SYS_futex, bad_pointer, FUTEX_WAKE, 1), EFAULT);
    CHECK(syscall(SYS_futex, bad_pointer, FUTEX_WAKE_PRIVATE, 1) == 0);
    FAILS(syscall(SYS_futex, words, FUTEX_CMP_REQUEUE, 1, -1L, words + 1, 0), EINVAL);
    FAILS(syscall(SYS_futex_waitv, waits, 2, 0, (long long[]){1, 0}, CLOCK_REALTIME), ETIMEDOUT);
    pthread_create(&thread, NULL, wake_second, NULL);
    CHECK(syscall(SYS_futex_waitv, waits, 2, 0, NULL, 0) == 1 && pthread_join(thread, NULL) == 0);
    words[1] = 1;
    FAILS(syscall(SYS_futex_waitv, waits, 2, 0, NULL, 0), EAGAIN);
}

static void await_sleep(pid_t pid) {
    char path[40], state = 0;
    sprintf(path, "/proc/%d/stat", pid);
    while (state != 'S') {
        FILE *file = fopen(path, "r");
        CHECK(fscanf(file, "%*d %*s %c", &state) == 1 && fclose(file) == 0 && usleep(100) == 0);
    }
}

static void exclusive_waiters(void) {
    int ends[2], status;
    pid_t waiters[2];
    struct epoll_event event = {EPOLLIN | EPOLLET | EPOLLEXCLUSIVE};
    CHECK(pipe(ends) == 0);
    for (int i = 0; i < 2; i++) {
        int epoll = epoll_create1(0);
        CHECK(epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &event) == 0);
        FAILS(epoll_ctl(epoll, EPOLL_CTL_MOD, ends[0], &(struct epoll_event){EPOLLIN}), EINVAL);
        await_sleep(waiters[i] = CHILD(epoll_wait(epoll, &event, 1, -1)));
    }
    PUT(ends[1], "x");
    pid_t first = wait(&status), other = waiters[first == waiters[0]];
    usleep(20000);
    CHECK(waitpid(other, &status, WNOHANG) == 0 && kill(other, SIGKILL) == 0 && wait(&status) == other);

    /* It gives what fits, where `write` would wait. */
    READS(ends[0], "x");
    long moved = vmsplice(ends[1], &(struct iovec){buffer, sizeof buffer}, 1, 0);
    CHECK(moved > 0 && moved < sizeof buffer);
}

static int lock(int fd, int command, int start, int length) {
    return fcntl(fd, command, &(struct flock){F_WRLCK, SEEK_SET, start, length});
}

static void locks(void) {
    int fd = create("locked"), status;
    struct flock found = {F_WRLCK};
    CHECK(lock(fd, F_SETLK, 20, 1) == 0 && lock(fd, F_SETLK, 10, 1) == 0);
    CHECK(passed(CHILD(CHECK(fcntl(fd, F_GETLK, &found) == 0 && found.l_start == 10))));

    /* The circle closes only once the first lock in the way is gone. */
    pid_t wide = CHILD(lock(fd, F_SETLK, 40, 1); raise(SIGSTOP); FAILS(lock(fd, F_SETLKW, 0, 35), EDEADLK));
    CHECK(waitpid(wide, &status, WUNTRACED) == wide);
    pid_t narrow = CHILD(lock(fd, F_SETLK, 30, 1); CHECK(lock(fd, F_SETLKW, 40, 1) == 0));
    await_sleep(narrow), kill(wide, SIGCONT), await_sleep(wide);
    CHECK(close(fd) == 0 && passed(wide) && passed(narrow));
}

static void look_at_stack(int number) { sigaltstack(NULL, &in_handler); }

static void signals(void) {
    stack_t stack = {.ss_sp = buffer, .ss_size = sizeof buffer, .ss_flags = SS_AUTODISARM};
    struct sigaction action = {.sa_handler = look_at_stack, .sa_flags = SA_ONSTACK | SA_SIGINFO | SA_UNSUPPORTED};
    sigfillset(&action.sa_mask);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR1, NULL, &action) == 0);
    CHECK(!(action.sa_flags & SA_UNSUPPORTED) && !sigismember(&action.sa_mask, SIGKILL));
    CHECK(sigaltstack(&stack, NULL) == 0 && raise(SIGUSR1) == 0 && in_handler.ss_flags == SS_DISABLE);
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == buffer && stack.ss_flags == (int)SS_AUTODISARM);
    siginfo_t forged = {.si_code = SI_USER};
    CHECK(passed(CHILD(FAILS(syscall(SYS_rt_sigqueueinfo, getppid(), SIGUSR1, &forged), EPERM))));
}

int main(void) {
    futexes();
    exclusive_waiters();
    locks();
    signals();
    return finish();
}
