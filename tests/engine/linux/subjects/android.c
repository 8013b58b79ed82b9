/* Uses Android's devices as bionic and the runtimes do. With an argument it is the compiler. */
#include "check.h"
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>

#define SET_NAME _IOW(0x77, 1, char[256])
#define GET_NAME _IOR(0x77, 2, char[256])
#define SET_SIZE _IOW(0x77, 3, size_t)
#define GET_SIZE _IO(0x77, 4)
#define SET_PROTECTION _IOW(0x77, 5, unsigned long)
#define RW (PROT_READ | PROT_WRITE)

static int region(const char *name) {
    int fd = open("/dev/ashmem", O_RDWR);
    CHECK(ioctl(fd, SET_NAME, strcpy(buffer, name)) == 0);
    FAILS(mmap(NULL, 4096, RW, MAP_PRIVATE, fd, 0), EINVAL);
    CHECK(ioctl(fd, SET_SIZE, 8192) == 0 && ioctl(fd, GET_SIZE) == 8192);
    return fd;
}

static void ashmem(void) {
    int fd = region("jit-code");
    uint32_t *code = mmap(NULL, 8192, RW | PROT_EXEC, MAP_PRIVATE, fd, 0);
    FAILS(ioctl(fd, SET_SIZE, 1), EINVAL);
    close(fd);
#ifdef __aarch64__
    code[0] = 0x528000e0, code[1] = 0xd65f03c0;
#else
    code[0] = 0xe3a00007, code[1] = 0xe12fff1e;
#endif
    __builtin___clear_cache(code, code + 2);
    CHECK(((int (*)(void))code)() == 7 && madvise(code, 4096, MADV_DONTNEED) == 0 && code[0] == 0);

    fd = region("window");
    CHECK(ioctl(fd, GET_NAME, buffer + 300) == 0 && !strcmp(buffer + 300, "window"));
    char *shared = mmap(NULL, 8192, RW, MAP_SHARED, fd, 0);
    CHECK(passed(CHILD(((char *)mmap(NULL, 8192, RW, MAP_SHARED, fd, 0))[5000] = 9)) && shared[5000] == 9);
    CHECK(ioctl(fd, SET_PROTECTION, PROT_READ) == 0);
    FAILS(mmap(NULL, 4096, RW, MAP_SHARED, fd, 0), EACCES);
    FAILS(ioctl(fd, SET_PROTECTION, RW), EINVAL);
    CHECK(read(open("/proc/self/maps", O_RDONLY), buffer, 9999) > 0 && strstr(buffer, " /dev/ashmem/window\n"));
}

struct node { uint32_t length, property, left, right, children; char name[]; };

static const char *property(const char *name) {
    struct stat status;
    int fd = open("/dev/__properties__", O_RDONLY | O_NOFOLLOW);
    CHECK(fstat(fd, &status) == 0 && !status.st_uid && !status.st_gid && !(status.st_mode & 022));
    uint32_t *header = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, fd, 0);
    CHECK(header[2] == 0x504f5250 && header[3] == 0xfc6ed0ab);
    char *data = (char *)header + 128;
    struct node *node = (void *)data;
    for (char *part = strtok(strdup(name), "."); part; part = strtok(NULL, ".")) {
        for (uint32_t next = node->children;;) {
            if (!next) return "none";
            node = (void *)data + next;
            int order = (int)(strlen(part) - node->length) ?: strcmp(part, node->name);
            if (!order) break;
            next = order < 0 ? node->left : node->right;
        }
    }
    return node->property ? data + node->property + 4 : "none";
}

static void logs(void) {
    struct iovec entry[] = {{"\0" "tt" "secsnano", 11}, {"\4", 1}, {"tag", 4}, {"two\nlines", 10}};
    close(2);
    CHECK(writev(open("/dev/log/main", O_WRONLY), entry + 1, 3) == 15);
    CHECK(writev(open("/dev/log/events", O_WRONLY), entry + 1, 3) == 15);
    int fd = socket(AF_UNIX, SOCK_DGRAM, 0);
    struct sockaddr_un daemon = {AF_UNIX, "/dev/socket/logdw"};
    entry[1].iov_base = "\6", entry[3] = (struct iovec){"by socket", 10};
    CHECK(connect(fd, (void *)&daemon, sizeof daemon) == 0 && writev(fd, entry, 4) == 26);
}

int main(int count, char **arguments) {
    CHECK(chdir(getenv("ANDROID_DATA")) == 0 && chdir("dalvik-cache/arm") == 0);
    if (count > 1) return dprintf(create(arguments[1]), "compiled") < 0;
    char *files[] = {"system@framework@boot.art", "home@app.jar@classes.dex"};
    for (int i = 0; i < 2; i++)
        if (access(files[i], R_OK)) CHECK(passed(CHILD(CHECK(!execl("/system/bin/dex2oat", "dex2oat", files[i], NULL)))));
    printf("%s %s\n", getenv("ANDROID_ROOT"), getenv("BOOTCLASSPATH"));
    char *names[] = {"ro.build.id", "ro.a", "dalvik.vm.heapsize", "ro.build", "ro.b", "comment"};
    for (int i = 0; i < 6; i++) printf("%s|", property(names[i]));
    fflush(stdout);
    ashmem();
    logs();
    return finish();
}
