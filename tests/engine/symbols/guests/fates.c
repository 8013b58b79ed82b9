/* Runs code from files that then go or change. Each file N has a function N. */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef int Function(void);
static char bytes[1 << 20];

static int copy(const char *from, int to)
{
    long size = read(open(from, O_RDONLY), bytes, sizeof bytes);
    assert(size > 0 && pwrite(to, bytes, size, 0) == size);
    return to;
}

static void put(const char *from, const char *to)
{
    close(copy(from, open(to, O_WRONLY | O_CREAT | O_TRUNC, 0755)));
}

static void *call(void *library, const char *name)
{
    Function *function = dlsym(library, name);
    assert(library && function && !function());
    dlclose(library);
    return function;
}

static void *load_fd(int fd)
{
    char path[40];
    sprintf(path, "/proc/self/fd/%d", fd);
    return dlopen(path, RTLD_NOW);
}

static void run(const char *path, int fd)
{
    char *argv[] = {"program", NULL};
    int status;
    if (!fork())
        _exit(path ? execv(path, argv) : fexecve(fd, argv, argv + 1));
    assert(wait(&status) > 0 && !status);
}

/* The libraries' entry point is their function, and their code needs no relocation. */
static int enter(char *image) { return ((Function *)(image + ((ElfW(Ehdr) *)image)->e_entry))(); }

static char *map(int fd, long offset, long size, int flags)
{
    char *image = mmap(NULL, size, PROT_READ | PROT_EXEC, flags, fd, offset);
    assert(image != MAP_FAILED);
    return image;
}

int main(void)
{
    put("deleted", "unpacked.so");
    void *library = dlopen("./unpacked.so", RTLD_NOW);
    unlink("unpacked.so");
    call(library, "deleted");

    put("replaced", "same.so");
    library = dlopen("./same.so", RTLD_NOW);
    put("replacing", "new.so");
    rename("new.so", "same.so");
    void *first = call(library, "replaced");
    assert(call(dlopen("./same.so", RTLD_NOW), "replacing") == first);
    put("overwriting", "same.so");
    call(dlopen("./same.so", RTLD_NOW), "overwriting");
    unlink("same.so");
    put("recreated", "same.so");
    call(dlopen("./same.so", RTLD_NOW), "recreated");
    rename("same.so", "renamed.so");

    call(load_fd(copy("in_memfd", memfd_create("plugin", 0))), "in_memfd");
    call(load_fd(copy("nameless", open("/dev/shm", O_TMPFILE | O_RDWR, 0700))), "nameless");

    put("build_one", "a.out");
    run("a.out", -1);
    put("build_two", "a.out");
    run("a.out", -1);
    put("build_one", "a.out");
    run("a.out", -1);
    run(NULL, copy("by_fexecve", memfd_create("program", 0)));

    assert(!enter(map(copy("shared", memfd_create("shared", 0)), 0, 8192, MAP_SHARED)));
    int fd = copy("patched", memfd_create("patched", 0));
    char *image = map(fd, 0, 8192, MAP_PRIVATE);
    assert(!enter(image));
    copy("patching", fd);
    assert(!enter(image));

    image = map(open("moved", O_RDONLY), 0, 8192, MAP_PRIVATE);
    char *other = map(open("evicted", O_RDONLY), 0, 8192, MAP_PRIVATE);
    assert(!enter(image) && !enter(other));
    assert(!enter(mremap(image, 8192, 8192, MREMAP_MAYMOVE | MREMAP_FIXED, other)));

    /* Members lie 128 KiB apart. One mapping holds two. */
    image = map(open("app.apk", O_RDONLY), 1 << 17, 1 << 18, MAP_PRIVATE);
    assert(!enter(image + (1 << 17)) && !enter(image));
    assert(!enter(map(open("all.tar", O_RDONLY), 1 << 17, 8192, MAP_PRIVATE)));
    assert(!enter(map(open("bundle", O_RDONLY), 1 << 17, 8192, MAP_SHARED)));
}
