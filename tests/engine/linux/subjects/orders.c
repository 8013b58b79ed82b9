/* In each case one task works and then does something that another needs. That one asks for it
 * so late that it never has to wait. Each case prints its name and the two ids. */
#include "../guests/check.h"
#include <linux/futex.h>
#include <mqueue.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

static volatile unsigned sink;
static volatile int giver;

static void work(void) {
    giver = gettid();
    for (int i = 0; i < 100000; i++) sink++;
}

static void tell(const char *name, int first) { dprintf(1, "%s %d %d\n", name, first, gettid()); }

/* The giver is a child that lives on for long, so that only the case itself can order the two. */
#define CASE(name, give, take)                                                                     \
    do {                                                                                           \
        pid_t child = CHILD(work(); give; sleep(1));                                               \
        usleep(50000);                                                                             \
        take;                                                                                      \
        tell(name, child);                                                                         \
    } while (0)

static void *work_and_end(void *unused) {
    work();
    return NULL;
}

static pthread_barrier_t barrier;

static void *work_and_meet(void *unused) {
    work();
    pthread_barrier_wait(&barrier);
    sleep(1);
    return NULL;
}

static volatile int flag;

static void *work_and_set(void *unused) {
    usleep(200);
    work();
    flag = 1;
    sleep(1);
    return NULL;
}

struct {
    long before;
    int word;
} never_woken;

int main(void) {
    int ends[2], fd;
    uint64_t one = 1;
    pthread_t thread;
    pipe(ends);
    CASE("pipe", PUT(ends[1], "x"), READS(ends[0], "x"));
    write(ends[1], buffer, 65536);
    CASE("room", read(ends[0], buffer, 65536), PUT(ends[1], "x"));
    pipe(ends);
    pid_t closer = CHILD(work(); close(ends[1]); sleep(1));
    close(ends[1]);
    usleep(50000);
    READS(ends[0], "");
    tell("end", closer);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    CASE("stream", PUT(ends[1], "x"), READS(ends[0], "x"));
    while (send(ends[1], buffer, 4096, MSG_DONTWAIT) > 0) {}
    CASE("window", read(ends[0], buffer, sizeof buffer), PUT(ends[1], "x"));
    socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
    CASE("datagram", PUT(ends[1], "x"), READS(ends[0], "x"));
    struct sockaddr address = {AF_UNIX, "\0orders"};
    fd = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(!bind(fd, &address, sizeof address) && !listen(fd, 1));
    CASE("accept", connect(socket(AF_UNIX, SOCK_STREAM, 0), &address, sizeof address),
         CHECK(accept(fd, NULL, NULL) > 0));
    fd = eventfd(0, 0);
    CASE("eventfd", write(fd, &one, 8), CHECK(read(fd, &one, 8) == 8));
    fd = mq_open("/orders", O_RDWR | O_CREAT, 0600, NULL);
    CASE("mq", mq_send(fd, "x", 1, 0), GIVES(mq_receive(fd, buffer, sizeof buffer, NULL), "x"));
    fd = msgget(IPC_PRIVATE, 0600);
    long message[2] = {1};
    CASE("msg", msgsnd(fd, message, 1, 0), CHECK(msgrcv(fd, message, 1, 0, 0) == 1));
    fd = semget(IPC_PRIVATE, 1, 0600);
    struct sembuf up = {0, 1}, down = {0, -1};
    CASE("sem", semop(fd, &up, 1), CHECK(!semop(fd, &down, 1)));
    CASE("used-as-lock", (semop(fd, &up, 1), semop(fd, &down, 1), semop(fd, &up, 1)),
         CHECK(!semop(fd, &down, 1)));
    sigset_t set;
    sigemptyset(&set), sigaddset(&set, SIGUSR1), sigprocmask(SIG_BLOCK, &set, NULL);
    CASE("sigwait", kill(getppid(), SIGUSR1), CHECK(sigwaitinfo(&set, NULL) == SIGUSR1));
    fd = signalfd(-1, &set, 0);
    CASE("signalfd", kill(getppid(), SIGUSR1), CHECK(read(fd, buffer, 128) == 128));
    CASE("wait", _exit(0), CHECK(passed(child)));
    CASE("unrelated", getpid(), getpid());

    pthread_create(&thread, NULL, work_and_end, NULL);
    usleep(50000);
    pthread_join(thread, NULL);
    tell("join", giver);
    pthread_create(&thread, NULL, work_and_end, NULL);
    pthread_detach(thread);
    usleep(50000);
    tell("detached", giver);
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, work_and_meet, NULL);
    usleep(50000);
    pthread_barrier_wait(&barrier);
    tell("barrier", giver);
    pthread_create(&thread, NULL, work_and_set, NULL);
    while (!flag) sched_yield();
    tell("spin", giver);

    for (int i = 0; i < 7; i++)
        syscall(SYS_futex, &never_woken.word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){0, 1000000});
    return failures;
}
