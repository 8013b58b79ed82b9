/* Each child holds 40 files open and locked, and 40 more only mapped. None has a name any more. */
#include "guests/check.h"
#include <sys/file.h>

enum { CHILDREN = 6, FILES = 40 };

static int nameless(int number) {
    int fd = create("file");
    CHECK(unlink("file") == 0 && dprintf(fd, "%4d", number) == 4);
    return fd;
}

static void hold(int first, int ready, int go) {
    int fds[FILES];
    char *maps[FILES];
    for (int i = 0; i < FILES; i++) {
        fds[i] = nameless(first + i);
        CHECK(flock(fds[i], LOCK_EX) == 0 && lseek(fds[i], 1, SEEK_SET) == 1);
        int mapped = nameless(first + i);
        maps[i] = mmap(0, 4, PROT_READ, MAP_SHARED, mapped, 0);
        CHECK(maps[i] != MAP_FAILED && close(mapped) == 0);
    }
    PUT(ready, "x");
    READS(go, "");
    for (int i = 0; i < FILES; i++) {
        CHECK(read(fds[i], buffer, 9) == 3 && atoi(buffer) == first + i);
        CHECK(atoi(maps[i]) == first + i);
    }
}

int main(void) {
    int ready[2], go[2];
    pid_t children[CHILDREN];
    CHECK(pipe(ready) == 0 && pipe(go) == 0);
    for (int i = 0; i < CHILDREN; i++) {
        children[i] = CHILD(close(go[1]); hold(100 * i, ready[1], go[0]));
        CHECK(read(ready[0], buffer, 1) == 1);
    }
    close(go[1]);
    for (int i = 0; i < CHILDREN; i++) CHECK(passed(children[i]));
    return finish();
}
