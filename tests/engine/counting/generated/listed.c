/* A JIT that lists its code in each way that runtimes do. A routine's name ends in its calls. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SIZE 8
#define ALL (PROT_READ | PROT_WRITE | PROT_EXEC)

static FILE *map, *dump;

/* Two instructions, which return the number. */
static void emit(void *place, uint32_t number) {
#if defined __aarch64__
    uint32_t code[] = {0x52800000 | number << 5, 0xd65f03c0};
#elif defined __arm__
    uint32_t code[] = {0xe3a00000 | number, 0xe12fff1e};
#elif defined __mips__
    uint32_t code[] = {0x03e00008, 0x24020000 | number};
#else
    uint32_t code[] = {0xb8 | number << 8, 0xc300};
#endif
    for (int i = 0; i < 2; i++) ((volatile uint32_t *)place)[i] = code[i];
}

static void run(char *code, int calls) {
    __builtin___clear_cache(code, code + SIZE);
    while (calls--) ((int (*)(void))code)();
}

static void hold(void *place, const char *name) {
    fprintf(map, "%lx %x %s\n", (unsigned long)place, SIZE, name);
}

static void list(void *place, const char *name) {
    hold(place, name);
    fflush(map);
}

static char *page(void) { return mmap(NULL, 4096, ALL, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

static FILE *create(const char *pattern) {
    char path[40];
    sprintf(path, pattern, getpid());
    return fopen(path, "w");
}

static void reuse(void) {
    char *p = page();
    emit(p, 1), list(p, "before 11"), run(p, 11);
    emit(p, 2), list(p, "before, other bytes 12"), run(p, 12);
    emit(p, 2), list(p, "before, same bytes 13"), run(p, 13);
    list(p, "before it is written 14"), emit(p, 3), run(p, 14);
    list(p, "renamed 15"), run(p, 15);
    emit(p, 4), list(p, "never run 0");
    emit(p, 5), list(p, "patched 16"), run(p, 10), emit(p, 6), run(p, 6);
    emit(p, 7), list(p, "after a patch 17"), run(p, 17);
    emit(p, 8), run(p, 18), list(p, "after, for once 18");

    p = page();
    emit(p, 1), run(p, 21), list(p, "after 21");
    emit(p, 2), run(p, 22), list(p, "after, other bytes 22");
    emit(p, 2), run(p, 23), list(p, "after, same bytes 23");
    emit(p, 3), run(p, 20), list(p, "meanwhile 24"), run(p, 4);

    p = page();
    emit(p, 1), run(p, 100);
    emit(p, 2), list(p, "after nameless code 25"), run(p, 25);

    p = page();
    emit(p, 1), hold(p, "buffered 31"), run(p, 31);
    emit(p, 2), hold(p, "buffered, other bytes 32"), run(p, 32);
    emit(p, 2), hold(p, "buffered, same bytes 33"), run(p, 33);
    munmap(p, 4096);
    fflush(map);
}

static void map_files(void) {
    int fd = memfd_create("code", 0);
    if (ftruncate(fd, 8192)) exit(1);
    char *writing = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    char *running = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
    emit(writing, 1), list(running, "mapped twice 41"), run(running, 41);
    emit(writing, 1), list(running, "mapped twice, same bytes 42"), run(running, 42);
    emit(writing + 4096, 2);
    running = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 4096);
    list(running, "from a memfd 43"), run(running, 43);
}

static void forks(void) {
    char *p = page(), *late = page();
    emit(p, 1), list(p, "inherited 51"), run(p, 1);
    emit(late, 1);
    if (!fork()) {
        run(late, 50);
        /* The page becomes its own. */
        emit(p + 64, 1), run(p, 40);
        emit(p, 2), list(p, "to the parent's map 52"), run(p, 52);
        map = create("/tmp/perf-%d.map");
        emit(p, 3), list(p, "to its own map 53"), run(p, 53);
        _exit(0);
    }
    wait(NULL);
    run(p, 10);
    list(late, "listed after the fork 54"), run(late, 4);
}

static void put(uint64_t value, size_t size) { fwrite(&value, size, 1, dump); }

static void record(uint32_t kind, size_t size) { put(kind, 4), put(16 + size, 4), put(0, 8); }

static void load(char *code, uint64_t index, const char *name) {
    record(0, 40 + strlen(name) + 1 + SIZE);
    put(0, 8), put((uintptr_t)code, 8), put((uintptr_t)code, 8), put(SIZE, 8), put(index, 8);
    fwrite(name, strlen(name) + 1, 1, dump);
    fwrite(code, SIZE, 1, dump);
}

/* All of it stays in the buffer until the end. */
static void jitdump(void) {
    dump = create("jit-%d.dump");
    put(0x4A695444, 4), put(1, 4), put(40, 4), put(0, 8), put(getpid(), 4), put(0, 8), put(0, 8);
    char *p = page(), *other = page();
    emit(p, 1), load(p, 1, "dumped, never run 0");
    emit(p, 2), load(p, 2, "dumped 61"), run(p, 61);

    record(2, 16 + 16 + sizeof "made.src" + 16 + 2);
    put((uintptr_t)p, 8), put(2, 8);
    put((uintptr_t)p, 8), put(7, 8), fwrite("made.src", sizeof "made.src", 1, dump);
    put((uintptr_t)p + 4, 8), put(9, 8), put(0xff, 2);
    emit(p, 3), load(p, 3, "moved 62"), run(p, 60);
    emit(other, 3), record(1, 48);
    put(0, 8), put((uintptr_t)other, 8), put((uintptr_t)p, 8), put((uintptr_t)other, 8);
    put(SIZE, 8), put(3, 8), run(other, 2);
    emit(p, 3), load(p, 4, "where it was 63"), run(p, 63);
    fclose(dump);
}

int main(void) {
    map = create("/tmp/perf-%d.map");
    reuse();
    map_files();
    forks();
    jitdump();
    map = create("perf-%d.map");
    char *p = page();
    emit(p, 1), run(p, 71), hold(p, "in another folder, at exit 71");
    return 0;
}
