#include "check.h"
#include <sys/inotify.h>
#include <sys/socket.h>

static int watcher;
static uint32_t cookie;

static int next_is(int watch, uint32_t mask, const char *name) {
    static char events[4096] __attribute__((aligned(8)));
    static int start, end;
    if (start >= end) start = 0, end = read(watcher, events, sizeof events);
    if (end < 0) return !mask;
    struct inotify_event *event = (void *)(events + start);
    start += sizeof *event + event->len;
    cookie = event->cookie;
    return event->wd == watch && event->mask == mask && !strcmp(event->len ? event->name : "", name);
}

#define NEXT(...) CHECK(next_is(__VA_ARGS__))
#define NO_MORE() NEXT(0, 0, "")

static void in_a_folder(void) {
    CHECK(!mkdir("d", 0777));
    int d = inotify_add_watch(watcher, "d", IN_ALL_EVENTS), fd = create("d/a"), size;
    PUT(fd, "x");
    PUT(fd, "y");
    CHECK(events_now(watcher, POLLIN) && !ioctl(watcher, FIONREAD, &size) && size == 3 * 32);
    FAILS(read(watcher, buffer, 31), EINVAL);
    CHECK(pread(fd, buffer, 1, 0) == 1 && !fchmod(fd, 0600) && !rename("d/a", "d/b") && !close(fd));
    NEXT(d, IN_CREATE, "a"), NEXT(d, IN_OPEN, "a"), NEXT(d, IN_MODIFY, "a");
    NEXT(d, IN_ACCESS, "a"), NEXT(d, IN_ATTRIB, "a"), NEXT(d, IN_MOVED_FROM, "a");
    uint32_t first = cookie;
    NEXT(d, IN_MOVED_TO, "b");
    CHECK(cookie && cookie == first);
    NEXT(d, IN_CLOSE_WRITE, "b"), NO_MORE();

    CHECK(!mkdir("d/e", 0777) && !rmdir("d/e") && !truncate("d/b", 1) && !unlink("d/b"));
    NEXT(d, IN_CREATE | IN_ISDIR, "e"), NEXT(d, IN_DELETE | IN_ISDIR, "e");
    NEXT(d, IN_MODIFY, "b"), NEXT(d, IN_DELETE, "b");
    CHECK(!rename("d", "moved") && !close(open("moved", O_RDONLY)) && !rmdir("moved"));
    NEXT(d, IN_MOVE_SELF, ""), NEXT(d, IN_OPEN | IN_ISDIR, "");
    NEXT(d, IN_CLOSE_NOWRITE | IN_ISDIR, ""), NEXT(d, IN_DELETE_SELF, ""), NEXT(d, IN_IGNORED, "");
    FAILS(inotify_rm_watch(watcher, d), EINVAL);
}

static void one_file(void) {
    int fd = create("f"), f = inotify_add_watch(watcher, "f", IN_ATTRIB);
    FAILS(inotify_add_watch(watcher, "f", IN_OPEN | IN_MASK_CREATE), EEXIST);
    FAILS(inotify_add_watch(watcher, "f", IN_OPEN | IN_ONLYDIR), ENOTDIR);
    CHECK(inotify_add_watch(watcher, "f", IN_DELETE_SELF | IN_MASK_ADD) == f && !unlink("f"));
    NEXT(f, IN_ATTRIB, ""), NO_MORE();
    close(fd);
    NEXT(f, IN_DELETE_SELF, ""), NEXT(f, IN_IGNORED, "");

    fd = create("g"), f = inotify_add_watch(watcher, "g", IN_MODIFY | IN_ONESHOT);
    CHECK(passed(CHILD(PUT(fd, "x"); PUT(fd, "y"))));
    NEXT(f, IN_MODIFY, ""), NEXT(f, IN_IGNORED, ""), NO_MORE();
}

static int signalled(int fd, int code) {
    sigset_t set;
    siginfo_t info;
    sigemptyset(&set), sigaddset(&set, SIGRTMIN);
    return sigtimedwait(&set, &info, &(struct timespec){2}) > 0 && info.si_fd == fd && info.si_code == code;
}

static void signals(void) {
    sigset_t set;
    sigemptyset(&set), sigaddset(&set, SIGRTMIN), sigprocmask(SIG_BLOCK, &set, 0);
    int ends[2], pair[2], folder = open(".", O_RDONLY);
    CHECK(!pipe(ends) && !socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    for (int i = 0; i < 2; i++) {
        int *two = i ? pair : ends;
        CHECK(!fcntl(two[0], F_SETOWN, getpid()) && !fcntl(two[0], F_SETSIG, SIGRTMIN));
        CHECK(!fcntl(two[0], F_SETFL, O_ASYNC) && write(two[1], "x", 1) == 1);
        CHECK(signalled(two[0], POLL_IN) && !fcntl(two[0], F_SETFL, 0));
    }
    CHECK(!fcntl(folder, F_SETSIG, SIGRTMIN) && !fcntl(folder, F_NOTIFY, DN_CREATE));
    CHECK(!close(create("leased")) && signalled(folder, POLL_MSG) && !close(create("unheard")));

    int fd = open("leased", O_RDONLY);
    FAILS(fcntl(open("g", O_RDONLY), F_SETLEASE, F_RDLCK), EAGAIN);
    CHECK(!fcntl(fd, F_SETSIG, SIGRTMIN) && !fcntl(fd, F_SETLEASE, F_RDLCK));
    pid_t writer = CHILD(PUT(open("leased", O_WRONLY), "late"));
    CHECK(signalled(fd, POLL_MSG) && fcntl(fd, F_GETLEASE) == F_UNLCK && !usleep(1000));
    READS(fd, "");
    CHECK(!fcntl(fd, F_SETLEASE, F_UNLCK) && passed(writer));
    READS(fd, "late");
    CHECK(!sigpending(&set) && !sigismember(&set, SIGRTMIN));
}

int main(void) {
    watcher = inotify_init1(IN_NONBLOCK);
    in_a_folder(), one_file(), signals();
    return finish();
}
