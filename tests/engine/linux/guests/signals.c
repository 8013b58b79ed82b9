#include "check.h"
#include <setjmp.h>
#include <sys/time.h>
#include <ucontext.h>

static volatile int calls, order[8];
static siginfo_t last;
static sigset_t mask_inside, mask_saved;
static char *volatile frame;
static int wake_fd = -1;

static void note(int number, siginfo_t *info, void *context) {
    char local;
    frame = &local;
    last = *info;
    order[calls++ % 8] = info->si_value.sival_int;
    mask_saved = ((ucontext_t *)context)->uc_sigmask;
    sigprocmask(SIG_BLOCK, NULL, &mask_inside);
    if (wake_fd >= 0) PUT(wake_fd, "x");
}

static void handle(int number, int flags) {
    struct sigaction action = {.sa_sigaction = note, .sa_flags = SA_SIGINFO | flags};
    sigaddset(&action.sa_mask, SIGWINCH);
    CHECK(sigaction(number, &action, NULL) == 0);
    calls = 0;
}

static sigset_t *only(int number) {
    static sigset_t set;
    sigemptyset(&set);
    if (number) sigaddset(&set, number);
    return &set;
}

static void after_ms(int which, int ms) { setitimer(which, &(struct itimerval){.it_value.tv_usec = ms * 1000}, NULL); }

static void information(void) {
    handle(SIGUSR1, 0);
    kill(getpid(), SIGUSR1);
    CHECK(calls == 1 && last.si_signo == SIGUSR1 && last.si_code == SI_USER);
    CHECK(last.si_pid == getpid() && last.si_uid == getuid());
    CHECK(sigismember(&mask_inside, SIGUSR1) && sigismember(&mask_inside, SIGWINCH));
    CHECK(!sigismember(&mask_saved, SIGUSR1));
    raise(SIGUSR1);
    CHECK(last.si_code == SI_TKILL);
    handle(SIGUSR1, SA_NODEFER | SA_RESETHAND);
    raise(SIGUSR1);
    CHECK(!sigismember(&mask_inside, SIGUSR1) && signal(SIGUSR1, SIG_IGN) == SIG_DFL);
    FAILS(signal(SIGKILL, SIG_IGN), EINVAL);
    FAILS(kill(getpid(), 200), EINVAL);

    handle(SIGCHLD, SA_RESTART);
    pid_t child = CHILD(_exit(7));
    CHECK(waitpid(child, NULL, 0) == child && calls == 1);
    CHECK(last.si_code == CLD_EXITED && last.si_pid == child && last.si_status == 7);
    signal(SIGCHLD, SIG_DFL);
}

static void masks(void) {
    sigset_t pending;
    handle(SIGUSR1, 0);
    sigprocmask(SIG_BLOCK, only(SIGUSR1), NULL);
    raise(SIGUSR1);
    raise(SIGUSR1);
    CHECK(calls == 0 && sigpending(&pending) == 0 && sigismember(&pending, SIGUSR1));
    CHECK(passed(CHILD(sigpending(&pending); CHECK(!sigismember(&pending, SIGUSR1)))));
    FAILS(sigsuspend(only(0)), EINTR);
    CHECK(calls == 1 && sigismember(&mask_saved, SIGUSR1));
    raise(SIGUSR1);
    CHECK(calls == 1 && sigwaitinfo(only(SIGUSR1), &last) == SIGUSR1);
    FAILS(sigtimedwait(only(SIGUSR1), NULL, &(struct timespec){0, 1000000}), EAGAIN);

    handle(SIGRTMIN, 0);
    sigprocmask(SIG_SETMASK, only(SIGRTMIN), NULL);
    for (int i = 0; i < 3; i++) sigqueue(getpid(), SIGRTMIN, (union sigval){10 + i});
    sigprocmask(SIG_SETMASK, only(0), NULL);
    CHECK(calls == 3 && order[0] == 10 && order[2] == 12 && last.si_code == SI_QUEUE);
}

static sigjmp_buf escape;
static void leave(int number) { siglongjmp(escape, 1); }
static int descend(volatile char *above) {
    volatile char room[4000] = {*above};
    return room[1] ? 0 : descend(room) + room[2];
}

static void alternate_stack(void) {
    stack_t stack = {.ss_sp = buffer, .ss_size = sizeof buffer}, old;
    CHECK(sigaltstack(&stack, &old) == 0 && old.ss_flags == SS_DISABLE);
    handle(SIGUSR1, SA_ONSTACK);
    raise(SIGUSR1);
    CHECK(frame > buffer && frame < buffer + sizeof buffer);
    handle(SIGUSR1, 0);
    raise(SIGUSR1);
    CHECK(frame < buffer || frame > buffer + sizeof buffer);
    int status;
    CHECK(waitpid(CHILD(signal(SIGSEGV, leave); descend("")), &status, 0) > 0 && WTERMSIG(status) == SIGSEGV);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, NULL);
    if (!sigsetjmp(escape, 1)) CHECK(descend("") < 0);
    signal(SIGSEGV, SIG_DFL);
    stack.ss_size = 100;
    FAILS(sigaltstack(&stack, NULL), ENOMEM);
}

static void restart(void) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    handle(SIGALRM, 0);
    after_ms(ITIMER_REAL, 100);
    FAILS(read(ends[0], buffer, 1), EINTR);
    handle(SIGALRM, SA_RESTART);
    wake_fd = ends[1];
    after_ms(ITIMER_REAL, 20);
    READS(ends[0], "x");
    wake_fd = -1;
    struct timespec left;
    after_ms(ITIMER_REAL, 100);
    FAILS(nanosleep(&(struct timespec){9}, &left), EINTR);
    CHECK(left.tv_sec > 4 && left.tv_sec < 9);
}

static void timers(void) {
    CHECK(alarm(50) == 0 && alarm(0) == 50);
    /* Signals that cut into arithmetic must leave its registers alone. */
    handle(SIGVTALRM, 0);
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    double sum = 0;
    long long rounds = 0;
    for (; calls < 5; rounds++) sum += 0.5;
    after_ms(ITIMER_VIRTUAL, 0);
    CHECK(sum * 2 == rounds);

    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR2, .sigev_value.sival_int = 42};
    sigprocmask(SIG_BLOCK, only(SIGUSR2), NULL);
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL);
    usleep(20000);
    CHECK(sigwaitinfo(only(SIGUSR2), &last) == SIGUSR2 && last.si_code == SI_TIMER);
    CHECK(last.si_value.sival_int == 42 && last.si_overrun >= 10 && timer_getoverrun(timer) >= 10);
    CHECK(timer_delete(timer) == 0);
}

static void stopping(void) {
    int status;
    pid_t child = CHILD(for (;;) pause());
    kill(child, SIGSTOP);
    CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);
    kill(child, SIGCONT);
    CHECK(waitpid(child, &status, WCONTINUED) == child && WIFCONTINUED(status));
    kill(child, SIGTERM);
    CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

int main(void) {
    information();
    masks();
    alternate_stack();
    restart();
    timers();
    stopping();
    return finish();
}
