/* System V shared memory, semaphores and message queues, and POSIX message queues. */
#include "check.h"
#include <mqueue.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

static void memory(void) {
    struct shmid_ds status;
    int id = shmget(IPC_PRIVATE, 5000, 0600);
    char *first = shmat(id, NULL, 0), *second = shmat(id, NULL, SHM_RDONLY);
    CHECK(first != (void *)-1 && first != second);
    CHECK(passed(CHILD(strcpy(shmat(id, NULL, 0) + 4096, "shared"))) && !strcmp(second + 4096, "shared"));
    CHECK(shmctl(id, IPC_STAT, &status) == 0 && status.shm_segsz == 5000 && status.shm_nattch == 2);
    CHECK(status.shm_cpid == getpid() && status.shm_perm.uid == geteuid() && status.shm_perm.mode == 0600);
    FAILS(read(open("/dev/zero", O_RDONLY), second, 1), EFAULT);
    CHECK(shmctl(id, IPC_RMID, NULL) == 0 && shmdt(first) == 0 && second[4096] == 's' && shmdt(second) == 0);
    FAILS(shmdt(second), EINVAL);
    FAILS(shmat(id, NULL, 0), EINVAL);

    key_t key = ftok(".", 'm');
    FAILS(shmget(key, 100, 0600), ENOENT);
    id = shmget(key, 100, IPC_CREAT | 0600);
    FAILS(shmget(key, 100, IPC_CREAT | IPC_EXCL | 0600), EEXIST);
    FAILS(shmget(key, 9000, 0), EINVAL);
    CHECK(shmget(key, 0, 0) == id && shmctl(id, IPC_RMID, NULL) == 0);
}

static void semaphores(void) {
    struct semid_ds status;
    unsigned short values[2] = {1, 0};
    struct sembuf both[] = {{0, -1, IPC_NOWAIT}, {1, -1, IPC_NOWAIT}};
    int id = semget(IPC_PRIVATE, 2, 0600);
    CHECK(semctl(id, 0, SETALL, values) == 0 && semctl(id, 0, IPC_STAT, &status) == 0 && status.sem_nsems == 2);
    FAILS(semop(id, both, 2), EAGAIN);
    CHECK(semctl(id, 0, GETVAL) == 1);
    FAILS(semtimedop(id, &(struct sembuf){1, -1}, 1, &(struct timespec){0, 1000000}), EAGAIN);
    FAILS(semop(id, &(struct sembuf){2, 1}, 1), EFBIG);
    pid_t child = CHILD(CHECK(semop(id, &(struct sembuf){1, -2}, 1) == 0));
    while (semctl(id, 1, GETNCNT) == 0) sched_yield();
    CHECK(semctl(id, 1, SETVAL, 5) == 0 && passed(child) && semctl(id, 1, GETPID) == child);
    CHECK(passed(CHILD(semop(id, &(struct sembuf){0, 4, SEM_UNDO}, 1); CHECK(semctl(id, 0, GETVAL) == 5))));
    CHECK(semctl(id, 0, GETALL, values) == 0 && values[0] == 1 && values[1] == 3);
    child = CHILD(FAILS(semop(id, &(struct sembuf){0, 0}, 1), EIDRM));
    while (semctl(id, 0, GETZCNT) == 0) sched_yield();
    CHECK(semctl(id, 0, IPC_RMID) == 0 && passed(child));
}

static void messages(void) {
    struct { long type; char text[8]; } message = {5, "five"}, other = {2, "two"};
    struct msqid_ds status;
    int id = msgget(IPC_PRIVATE, 0600);
    CHECK(msgsnd(id, &message, 5, 0) == 0 && msgsnd(id, &other, 4, 0) == 0);
    CHECK(msgctl(id, IPC_STAT, &status) == 0 && status.msg_qnum == 2 && status.msg_lspid == getpid());
    FAILS(msgrcv(id, &message, 8, 3, IPC_NOWAIT), ENOMSG);
    FAILS(msgrcv(id, &message, 2, 0, 0), E2BIG);
    CHECK(msgrcv(id, &message, 8, -9, 0) == 4 && message.type == 2 && !strcmp(message.text, "two"));
    CHECK(msgrcv(id, &message, 2, 0, MSG_NOERROR) == 2 && message.type == 5);
    pid_t child = CHILD(usleep(1000); msgsnd(id, &other, 4, 0));
    CHECK(msgrcv(id, &message, 8, 2, 0) == 4 && passed(child) && msgctl(id, IPC_RMID, NULL) == 0);
}

/* Whether the listing of /proc/sysvipc has the id. */
static int is_listed(const char *path, int id) {
    FILE *file = fopen(path, "r");
    int found = 0, key, number;
    while (file && fgets(buffer, sizeof buffer, file))
        found |= sscanf(buffer, "%d %d", &key, &number) == 2 && number == id;
    return found;
}

static void segment_status(void) {
    struct shmid_ds status;
    struct shm_info use;
    struct shminfo limits;
    int id = shmget(IPC_PRIVATE, 5000, 0600), seen = 0;
    CHECK(shmctl(id, IPC_STAT, &status) == 0 && !status.shm_atime && !status.shm_lpid);
    CHECK(shmdt(shmat(id, NULL, 0)) == 0 && shmctl(id, SHM_LOCK, NULL) == 0);
    CHECK(shmctl(id, IPC_STAT, &status) == 0 && status.shm_lpid == getpid());
    CHECK(status.shm_dtime >= status.shm_atime && status.shm_atime >= status.shm_ctime && status.shm_ctime);
    status.shm_perm.mode = 0640;
    CHECK(shmctl(id, IPC_SET, &status) == 0 && shmctl(id, IPC_STAT, &status) == 0);
    CHECK(status.shm_perm.mode == (SHM_LOCKED | 0640));
    CHECK(shmctl(0, IPC_INFO, (void *)&limits) >= 0 && limits.shmmin == 1 && limits.shmmni > 0);
    for (int index = shmctl(0, SHM_INFO, (void *)&use); index >= 0; index--)
        seen += shmctl(index, SHM_STAT, &status) == id && status.shm_segsz == 5000;
    CHECK(seen == 1 && use.used_ids >= 1 && use.shm_tot >= 2 && is_listed("/proc/sysvipc/shm", id));
    CHECK(shmctl(id, IPC_RMID, NULL) == 0 && !is_listed("/proc/sysvipc/shm", id));
    int next = shmget(IPC_PRIVATE, 1, 0600);
    FAILS(shmctl(id, IPC_STAT, &status), EINVAL);
    CHECK(shmctl(next, IPC_RMID, NULL) == 0);
}

static void waiters_are_served_at_once(void) {
    int id = semget(IPC_PRIVATE, 1, 0600);
    CHECK(semctl(id, 0, SETVAL, 1) == 0 && is_listed("/proc/sysvipc/sem", id));
    pid_t child = CHILD(CHECK(semtimedop(id, &(struct sembuf){0, 0}, 1, &(struct timespec){5}) == 0));
    while (semctl(id, 0, GETZCNT) == 0) sched_yield();
    CHECK(semop(id, &(struct sembuf){0, -1}, 1) == 0 && semop(id, &(struct sembuf){0, 1}, 1) == 0 && passed(child));
    child = CHILD(CHECK(semop(id, &(struct sembuf){0, -2}, 1) == 0));
    while (semctl(id, 0, GETNCNT) == 0) sched_yield();
    CHECK(semop(id, &(struct sembuf){0, 1}, 1) == 0 && semctl(id, 0, GETVAL) == 0 && passed(child));
    CHECK(semctl(id, 0, IPC_RMID) == 0);
}

static void queue_status(void) {
    struct { long type; char text[8]; } message = {5, "five"};
    struct msqid_ds status;
    struct msginfo use;
    int id = msgget(IPC_PRIVATE, 0600);
    CHECK(msgctl(id, IPC_STAT, &status) == 0 && !status.msg_stime);
    status.msg_qbytes = 6;
    CHECK(msgctl(id, IPC_SET, &status) == 0 && msgsnd(id, &message, 5, 0) == 0);
    FAILS(msgsnd(id, &message, 5, IPC_NOWAIT), EAGAIN);
    FAILS(msgrcv(id, &message, 8, 0, MSG_COPY), EINVAL);
    CHECK(msgctl(id, IPC_STAT, &status) == 0 && status.msg_stime && !status.msg_rtime && status.__msg_cbytes == 5);
    CHECK(msgctl(0, MSG_INFO, (void *)&use) >= 0 && use.msgpool >= 1 && use.msgtql >= 5);
    CHECK(is_listed("/proc/sysvipc/msg", id) && msgctl(id, IPC_RMID, NULL) == 0);
}

static volatile int noted;
static void note(union sigval value) { noted = value.sival_int; }

static void posix_queues(void) {
    char name[40];
    unsigned priority;
    struct mq_attr attributes = {.mq_maxmsg = 3, .mq_msgsize = 8};
    sprintf(name, "/blockwatt-test-%d", getpid());
    FAILS(mq_open(name, O_RDWR), ENOENT);
    mqd_t queue = mq_open(name, O_RDWR | O_CREAT, 0600, &attributes), reader = mq_open(name, O_RDONLY | O_NONBLOCK);
    FAILS(mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, NULL), EEXIST);
    CHECK(mq_unlink(name) == 0 && events_now(queue, POLLIN | POLLOUT) == POLLOUT);
    FAILS(mq_receive(reader, buffer, 8, NULL), EAGAIN);
    FAILS(mq_send(reader, "no", 2, 0), EBADF);
    FAILS(mq_send(queue, "too long a text", 9, 0), EMSGSIZE);

    sigset_t set;
    siginfo_t info;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value.sival_int = 77};
    sigemptyset(&set), sigaddset(&set, SIGUSR1), sigprocmask(SIG_BLOCK, &set, NULL);
    CHECK(mq_notify(queue, &event) == 0);
    FAILS(mq_notify(queue, &event), EBUSY);
    pid_t child = CHILD(mq_send(queue, "first", 5, 1); mq_send(queue, "urgent", 6, 9); mq_send(queue, "last", 4, 1));
    CHECK(passed(child) && sigtimedwait(&set, &info, &(struct timespec){0}) == SIGUSR1);
    CHECK(info.si_code == SI_MESGQ && info.si_pid == child && info.si_value.sival_int == 77);
    FAILS(mq_timedsend(queue, "more", 4, 0, &(struct timespec){1}), ETIMEDOUT);
    CHECK(mq_getattr(reader, &attributes) == 0 && attributes.mq_curmsgs == 3 && attributes.mq_flags == O_NONBLOCK);
    FAILS(mq_receive(queue, buffer, 7, NULL), EMSGSIZE);
    GIVES(mq_receive(queue, buffer, 8, &priority), "urgent");
    GIVES(mq_receive(queue, buffer, 8, NULL), "first");
    GIVES(mq_receive(queue, buffer, 8, NULL), "last");
    child = CHILD(usleep(1000); mq_send(queue, "late", 4, 0));
    GIVES(mq_receive(queue, buffer, 8, NULL), "late");
    CHECK(priority == 9 && passed(child));

    event = (struct sigevent){.sigev_notify = SIGEV_THREAD, .sigev_notify_function = note, .sigev_value.sival_int = 5};
    CHECK(mq_notify(queue, &event) == 0 && mq_send(queue, "", 0, 0) == 0);
    while (noted != 5) usleep(100);
}

int main(void) {
    memory();
    semaphores();
    messages();
    segment_status();
    waiters_are_served_at_once();
    queue_status();
    posix_queues();
    return finish();
}
