/* Capabilities. With an argument, what root loses by becoming another user. */
#include "check.h"
#include <linux/capability.h>
#include <sys/fsuid.h>
#include <sys/msg.h>
#include <sys/prctl.h>

static struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
static struct __user_cap_data_struct held[2];

static unsigned effective(void) {
    CHECK(syscall(SYS_capget, &header, held) == 0);
    return held[0].effective;
}

static void giving_up(void) {
    CHECK(!geteuid() == !!(effective() & 1 << CAP_SETUID));
    CHECK(prctl(PR_CAPBSET_READ, CAP_CHOWN) == 1);
    FAILS(prctl(PR_CAPBSET_READ, 200), EINVAL);
    CHECK(prctl(PR_SET_KEEPCAPS, 1) == 0 && prctl(PR_GET_KEEPCAPS) == 1);
    memset(held, 0, sizeof held);
    CHECK(syscall(SYS_capset, &header, held) == 0 && !effective());
    held[0].permitted = 1 << CAP_KILL;
    FAILS(syscall(SYS_capset, &header, held), EPERM);
    FAILS(prctl(PR_CAPBSET_DROP, CAP_CHOWN), EPERM);
    FAILS(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_KILL, 0, 0), EPERM);
    FAILS(setuid(getuid() + 1), EPERM);
    header.pid = 0x7ffffff0;
    FAILS(syscall(SYS_capget, &header, held), ESRCH);

    int id = msgget(IPC_PRIVATE, 0400);
    FAILS(msgsnd(id, &(long){1}, 0, 0), EACCES);
    CHECK(msgctl(id, IPC_RMID, NULL) == 0);
}

static void becoming(pid_t root, int queue) {
    CHECK(setfsuid(7) == 0 && setfsuid(0) == 7);
    CHECK(seteuid(7) == 0 && !effective() && seteuid(0) == 0 && effective());
    CHECK(setresuid(7, 8, 9) == 0 && !effective() && !held[0].permitted);
    FAILS(setuid(8), EPERM);
    FAILS(setreuid(9, -1), EPERM);
    FAILS(kill(root, 0), EPERM);
    FAILS(msgctl(queue, IPC_RMID, NULL), EPERM);
    FAILS(msgrcv(queue, buffer, 1, 0, IPC_NOWAIT), EACCES);
}

int main(int argc, char **argv) {
    CHECK(passed(CHILD(giving_up())));
    if (argc > 1 && !geteuid()) {
        int queue = msgget(IPC_PRIVATE, 0600);
        CHECK(passed(CHILD(becoming(getppid(), queue))) && msgctl(queue, IPC_RMID, NULL) == 0);
    }
    return finish();
}
