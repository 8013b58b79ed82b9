#include "check.h"
#include <linux/openat2.h>
#include <sys/resource.h>
#include <termios.h>

static int top;
static volatile sig_atomic_t too_large;

static int confined(const char *path, int rules) {
    struct open_how how = {O_RDONLY, 0, rules};
    return syscall(SYS_openat2, top, path, &how, sizeof how);
}

static void resolving(void) {
    CHECK(!mkdir("top", 0777) && !mkdir("top/sub", 0777) && !close(create("outside")));
    PUT(create("top/file"), "inside");
    CHECK(!symlink("/file", "top/absolute") && !symlink("../file", "top/sub/up"));
    top = open("top", O_PATH);
    READS(confined("sub/up", RESOLVE_BENEATH), "inside");
    FAILS(confined("../outside", RESOLVE_BENEATH), EXDEV);
    FAILS(confined("absolute", RESOLVE_BENEATH), EXDEV);
    READS(confined("../../absolute", RESOLVE_IN_ROOT), "inside");
    READS(confined("/file", RESOLVE_IN_ROOT), "inside");
    FAILS(confined("sub/up", RESOLVE_NO_SYMLINKS), ELOOP);
    FAILS(confined("file/", RESOLVE_NO_SYMLINKS), ENOTDIR);
    FAILS(confined("/proc/self/exe", RESOLVE_NO_MAGICLINKS), ELOOP);
    CHECK(confined("/proc/self/stat", RESOLVE_NO_MAGICLINKS) > 0);
    FAILS(confined("/proc/version", RESOLVE_NO_XDEV), EXDEV);
    FAILS(confined("file", RESOLVE_BENEATH | RESOLVE_IN_ROOT), EINVAL);
}

static void on_too_large(int number) { too_large++; }

static void file_size(void) {
    int fd = create("limited");
    signal(SIGXFSZ, on_too_large);
    CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, 10}));
    CHECK(write(fd, buffer, 100) == 10 && pwrite(fd, buffer, 100, 4) == 6 && !too_large);
    FAILS(write(fd, buffer, 1), EFBIG);
    FAILS(ftruncate(fd, 11), EFBIG);
    CHECK(too_large == 2);
}

static void packets(void) {
    int ends[2];
    CHECK(!pipe2(ends, O_DIRECT) && write(ends[1], buffer, 5000) == 5000);
    PUT(ends[1], "first");
    PUT(ends[1], "second");
    CHECK(read(ends[0], buffer, 9999) == 4096 && read(ends[0], buffer, 9999) == 904);
    GIVES(read(ends[0], buffer, 2), "fi");
    READS(ends[0], "second");
}

static void stores_to_a_mapping(void) {
    int fd = create("mapped");
    struct stat status;
    CHECK(!ftruncate(fd, 1) && !futimens(fd, (struct timespec[]){{1}, {1}}));
    char *page = mmap(0, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(!fstat(fd, &status) && status.st_mtime == 1);
    *page = 1;
    CHECK(!msync(page, 1, MS_SYNC) && !fstat(fd, &status) && labs(status.st_mtime - time(0)) < 5);
}

static void stopped_terminal(void) {
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    CHECK(!unlockpt(master));
    int slave = open(ptsname(master), O_RDWR | O_NOCTTY | O_NONBLOCK);
    struct termio old;
    CHECK(!ioctl(slave, TCGETA, &old) && old.c_lflag & ICANON && old.c_cc[VINTR] == 3);
    CHECK(!tcflow(slave, TCOOFF));
    FAILS(write(slave, "x", 1), EAGAIN);
    CHECK(!tcflow(slave, TCOON));
    PUT(slave, "x");
}

int main(void) {
    resolving(), packets(), stores_to_a_mapping(), stopped_terminal();
    CHECK(passed(CHILD(file_size())));
    return finish();
}
