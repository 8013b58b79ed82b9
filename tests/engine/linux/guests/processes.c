/* What threads and processes set for themselves, inherit, and may do to each other. */
#include "check.h"
#include <elf.h>
#include <linux/kcmp.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/rseq.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <ucontext.h>

static void in_thread(void *(*function)(void *)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void give_up_root(void) {
    uint32_t header[2] = {0x20080522}, no_capabilities[6] = {0};
    CHECK(getuid() != 0 || setresuid(65534, -1, -1) == 0);
    CHECK(syscall(SYS_capset, header, no_capabilities) == 0);
}

static cpu_set_t affinity(void) {
    cpu_set_t set;
    CHECK(sched_getaffinity(0, sizeof set, &set) == 0);
    return set;
}

static int last_cpu;

static void *is_humble(void *unused) {
    cpu_set_t set = affinity();
    int cpu;
    CHECK(CPU_COUNT(&set) == 1 && sched_getcpu() == last_cpu);
    CHECK(syscall(SYS_getcpu, &cpu, NULL, NULL) == 0 && cpu == last_cpu);
    CHECK(getpriority(PRIO_PROCESS, 0) == 19 && sched_getscheduler(0) == SCHED_BATCH);
    CHECK(prctl(PR_GET_TIMERSLACK) == 777 && syscall(SYS_ioprio_get, 1, 0) == (2 << 13 | 7));
    return NULL;
}

static void *humble_itself(void *unused) {
    cpu_set_t set = affinity();
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &set)) last_cpu = cpu;
    CPU_ZERO(&set);
    CPU_SET(last_cpu, &set);
    CHECK(sched_setaffinity(0, sizeof set, &set) == 0 && setpriority(PRIO_PROCESS, 0, 99) == 0);
    CHECK(sched_setscheduler(0, SCHED_BATCH | SCHED_RESET_ON_FORK, &(struct sched_param){0}) == 0);
    CHECK(sched_getscheduler(0) == (SCHED_BATCH | SCHED_RESET_ON_FORK));
    CHECK(prctl(PR_SET_TIMERSLACK, 777) == 0 && syscall(SYS_ioprio_set, 1, 0, 2 << 13 | 7) == 0);
    int attributes[14];
    CHECK(syscall(SYS_sched_getattr, 0, attributes, sizeof attributes, 0) == 0);
    CHECK(attributes[1] == SCHED_BATCH && attributes[2] == 1 && attributes[4] == 19);
    in_thread(is_humble);
    CHECK(passed(CHILD(is_humble(NULL))));
    return NULL;
}

static void scheduling(void) {
    cpu_set_t before = affinity(), after;
    int nice = getpriority(PRIO_PROCESS, 0), policy = sched_getscheduler(0);
    in_thread(humble_itself);
    after = affinity();
    CHECK(CPU_EQUAL(&before, &after) && getpriority(PRIO_PROCESS, 0) == nice && sched_getscheduler(0) == policy);
    FAILS(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){1}), EINVAL);
    CHECK(setpgid(0, 0) == 0 && setpriority(PRIO_PGRP, 0, 19) == 0 && getpriority(PRIO_PROCESS, 0) == 19);
    setrlimit(RLIMIT_NICE, &(struct rlimit){0, 0});
    give_up_root();
    FAILS(setpriority(PRIO_PROCESS, 0, 18), EACCES);
    setrlimit(RLIMIT_NPROC, &(struct rlimit){1, 1});
    FAILS(CHILD(), EAGAIN);
}

static void settings(void) {
    int status, is_reaper;
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    FAILS(prctl(PR_SET_DUMPABLE, 2), EINVAL);
    FAILS(prctl(PR_SET_NO_NEW_PRIVS, 0, 0, 0, 0), EINVAL);
    CHECK(passed(CHILD(CHECK(!prctl(PR_GET_DUMPABLE) && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)))));
    pid_t self = getpid();
    CHECK(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 && prctl(PR_GET_CHILD_SUBREAPER, &is_reaper) == 0 && is_reaper);
    CHECK(passed(CHILD(pid_t middle = getpid(); CHILD(while (getppid() == middle) usleep(99); _exit(getppid() == self ? 7 : 1)))));
    CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 7);
}

static void nothing(int number) {}

static void cloning(void) {
    int fd = -1;
    siginfo_t info;
    signal(SIGUSR1, nothing);
    signal(SIGUSR2, SIG_IGN);
    struct { struct clone_args known; uint64_t later[9]; } all = {{CLONE_PIDFD | CLONE_CLEAR_SIGHAND, (size_t)&fd, .exit_signal = SIGCHLD}};
    long child = syscall(SYS_clone3, &all, sizeof all);
    /* Containers often hide it. */
    if (child < 0 && errno == ENOSYS) return;
    if (!child) _exit(signal(SIGUSR1, SIG_DFL) == SIG_DFL && signal(SIGUSR2, SIG_DFL) == SIG_IGN ? 5 : 1);
    CHECK(fcntl(fd, F_GETFD) == FD_CLOEXEC && waitid(P_PIDFD, fd, &info, WEXITED) == 0 && info.si_status == 5);
    all.later[8] = 1;
    FAILS(syscall(SYS_clone3, &all, sizeof all), E2BIG);
    all.known.stack_size = 4096;
    FAILS(syscall(SYS_clone3, &all, sizeof all.known), EINVAL);
    int copy = dup(fd);
    CHECK(syscall(SYS_kcmp, getpid(), getpid(), KCMP_FILE, fd, copy) == 0);
    CHECK(syscall(SYS_kcmp, getpid(), getpid(), KCMP_FILE, fd, 1) > 0);
}

static volatile long counter, word = 41;

static void tracing(void) {
    /* The place of the stack pointer among the registers. */
#if defined __x86_64__
    enum { SP = 19, WORDS = 27 };
#elif defined __i386__
    enum { SP = 15, WORDS = 17 };
#elif defined __aarch64__
    enum { SP = 31, WORDS = 34 };
#elif defined __arm__
    enum { SP = 13, WORDS = 18 };
#else
    enum { SP = 35, WORDS = 45 };
#endif
    unsigned long registers[64];
    struct iovec vector = {registers, sizeof registers};
    int status;
    pid_t child = CHILD(while (word == 41) counter++; _exit(word));
    FAILS(ptrace(PTRACE_PEEKDATA, child, &word, 0), ESRCH);
    CHECK(ptrace(PTRACE_ATTACH, child, 0, 0) == 0);
    CHECK(waitpid(child, &status, __WALL) == child && WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP);
    CHECK(ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &vector) == 0 && vector.iov_len == WORDS * sizeof(long));
    CHECK((unsigned long)registers - registers[SP] < 1024);
    long seen = ptrace(PTRACE_PEEKDATA, child, &counter, 0);
    usleep(2000);
    CHECK(ptrace(PTRACE_PEEKDATA, child, &counter, 0) == seen && ptrace(PTRACE_POKEDATA, child, &word, 42) == 0);
    CHECK(ptrace(PTRACE_DETACH, child, 0, 0) == 0 && waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 42);
    child = CHILD(for (;;) counter++);
    CHECK(ptrace(PTRACE_ATTACH, child, 0, 0) == 0 && waitpid(child, &status, 0) == child);
    usleep(1000);
    kill(child, SIGKILL);
    CHECK(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
}

/* A sequence that never ends is aborted to data, where it faults. */
static uint32_t landing[2] = {RSEQ_SIG};
extern char __start_sequence[], __stop_sequence[];

static __attribute__((noinline, section("sequence"))) void endless(volatile __u64 *current, size_t section) {
    *current = section;
    for (;;) {}
}

static void landed(int number, siginfo_t *info, void *context) {
#ifdef __thumb__
    CHECK(((ucontext_t *)context)->uc_mcontext.arm_cpsr & 0x20);
#endif
    _exit(failures || info->si_addr != &landing[1]);
}

static void *wake_often(void *unused) {
    for (;;) usleep(100);
}

static void abort_once(int by_signal) {
    struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);
    struct rseq_cs section = {0, 0, (size_t)__start_sequence, __stop_sequence - __start_sequence, (size_t)&landing[1]};
    cpu_set_t one;
    pthread_t rival;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(__rseq_size && sched_setaffinity(0, sizeof one, &one) == 0 && CPU_ISSET(area->cpu_id, &one));
    FAILS(syscall(SYS_rseq, area, 32, 0, RSEQ_SIG), EBUSY);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = landed, .sa_flags = SA_SIGINFO}, NULL);
    signal(SIGVTALRM, nothing);
    alarm(5);
    if (by_signal) setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    else pthread_create(&rival, NULL, wake_often, NULL);
    endless((__u64 *)&area->rseq_cs, (size_t)&section);
}

static char *volatile handler_frame;

static void note_frame(int number) { handler_frame = __builtin_frame_address(0); }

static void signal_frame(void) {
    char *top = buffer + sizeof buffer;
    sigaltstack(&(stack_t){.ss_sp = buffer, .ss_size = sizeof buffer}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_frame, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
#if !defined __arm__ && !defined __mips__
    CHECK(handler_frame < top && top - handler_frame <= getauxval(AT_MINSIGSTKSZ) + 32);
#endif
}

static void busy_program(void) {
    int fd = open("script", O_WRONLY | O_CREAT, 0700);
    PUT(fd, "#!/none\n");
    FAILS(execl("script", "script", NULL), ETXTBSY);
    close(fd);
    FAILS(execl("script", "script", NULL), ENOENT);
    FAILS(syscall(SYS_execveat, AT_FDCWD, "script", NULL, NULL, 1), EINVAL);
}

int main(void) {
    CHECK(passed(CHILD(scheduling())));
    CHECK(passed(CHILD(settings())));
    cloning();
    tracing();
    CHECK(passed(CHILD(abort_once(0))) && passed(CHILD(abort_once(1))));
    signal_frame();
    busy_program();
    return finish();
}
