/* System V shared memory, semaphores and message queues. */
#include "check.h"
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

int main(void) {
    memory();
    semaphores();
    messages();
    return finish();
}
