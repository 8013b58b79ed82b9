#include "check.h"
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

static char *text_of(const char *path) {
    int fd = open(path, O_RDONLY), done = 0;
    for (int got; (got = read(fd, buffer + done, 999)) > 0;) done += got;
    buffer[done] = 0;
    close(fd);
    return buffer;
}

static long field(const char *path, const char *name) {
    char *found = strstr(text_of(path), name);
    return found ? atol(found + strlen(name)) : -1;
}

static void memory_files(void) {
    char *pages = mmap(0, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int contents = open("/proc/self/mem", O_RDWR), map = open("/proc/self/pagemap", O_RDONLY);
    CHECK(pwrite(contents, "ab", 2, (uintptr_t)pages) == 2 && pages[1] == 'b');
    GIVES(pread(contents, buffer, 2, (uintptr_t)pages), "ab");
    FAILS(pread(contents, buffer, 1, 16), EIO);
    uint64_t entries[2];
    CHECK(pread(map, entries, 16, (uintptr_t)pages / 4096 * 8) == 16);
    CHECK(entries[0] >> 63 && !(entries[1] >> 63));
    CHECK(!mlock(pages, 4096) && field("/proc/self/status", "VmLck:") == 4);
    CHECK(field("/proc/self/smaps_rollup", "Locked:") == 4);
}

static void transfers(void) {
    char path[40];
    int fd = create("written");
    long before = field("/proc/self/io", "wchar:");
    PUT(fd, "12345");
    sprintf(path, "/proc/self/fdinfo/%d", fd);
    CHECK(field("/proc/self/io", "wchar:") == before + 5 && field(path, "pos:") == 5);
}

int main(int count, char **words) {
    char expected[4200], state;
    int pid, parent;
    struct stat one, two;
    CHECK(stat("/proc/self/exe", &one) == 0 && stat(words[0], &two) == 0 && one.st_ino == two.st_ino);
    CHECK(!strcmp(text_of("/proc/self/cmdline"), words[0]));
    CHECK(passed(CHILD(*words[0] = 'X'; CHECK(*text_of("/proc/self/cmdline") == 'X'))));
    memory_files(), transfers();
    CHECK(!strcmp(text_of("/proc/self/environ"), environ[0] ? environ[0] : ""));
    CHECK(sscanf(text_of("/proc/self/stat"), "%d %*s %c %d", &pid, &state, &parent) == 3);
    CHECK(pid == getpid() && state == 'R' && parent == getppid());
    sprintf(expected, "\nPid:\t%d\n", getpid());
    CHECK(strstr(text_of("/proc/thread-self/status"), expected));
    PUT(open("/proc/self/comm", O_WRONLY), "renamed");
    CHECK(!pthread_getname_np(pthread_self(), expected, 16) && !strcmp(expected, "renamed"));
    CHECK(passed(CHILD(sprintf(expected, "/proc/%d/comm", getppid());
                       CHECK(!strcmp(text_of(expected), "renamed\n")))));

    unsigned long *entry = (unsigned long *)text_of("/proc/self/auxv");
    while (entry[0] && entry[0] != AT_ENTRY) entry += 2;
    CHECK(entry[1] == getauxval(AT_ENTRY));

    pthread_attr_t attributes;
    char *stack;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, (void **)&stack, &size);
    CHECK(stack < &state && &state < stack + size);
    int fd = create("mapped");
    char *mapped = mmap(0, 4096, PROT_READ, MAP_SHARED, fd, 8192);
    sprintf(expected, "%08lx-%08lx r--s 00002000 ", (long)mapped, (long)mapped + 4096);
    char *line = strstr(text_of("/proc/self/maps"), expected);
    unsigned long long inode;
    CHECK(line && sscanf(line, "%*s %*s %*s %*s %llu", &inode) == 1 && !fstat(fd, &one) && inode == one.st_ino);

    sprintf(expected, "/dev/fd/%d", open(".", O_RDONLY));
    CHECK(access(strcat(expected, "/mapped"), F_OK) == 0 && access("/proc/self/cwd/mapped", F_OK) == 0);
    FAILS(access("/dev/fd/99", F_OK), ENOENT);

    struct sysinfo memory;
    struct utsname system;
    unsigned long total_kb;
    CHECK(sscanf(text_of("/proc/meminfo"), "MemTotal: %lu", &total_kb) == 1 && !sysinfo(&memory));
    CHECK(total_kb == (uint64_t)memory.totalram * memory.mem_unit / 1024 && !uname(&system));
    CHECK(!strcmp(strtok(text_of("/proc/sys/kernel/osrelease"), "\n"), system.release));
    CHECK(!strcmp(strtok(text_of("/proc/sys/kernel/hostname"), "\n"), system.nodename));
    return finish();
}
