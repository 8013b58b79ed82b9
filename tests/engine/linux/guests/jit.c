/* Writes functions that return a number, and rewrites them in each way that runtimes do. */
#include "check.h"

#define RX (PROT_READ | PROT_EXEC)
#define RW (PROT_READ | PROT_WRITE)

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
    memcpy(place, code, sizeof code);
}

/* Calls the code as many times as the number that it must give. */
static int gives(char *code, int number) {
    __builtin___clear_cache(code, code + 8);
    int right = 0;
    for (int i = 0; i < number; i++) right += ((int (*)(void))code)() == number;
    return right == number;
}

int main(int count, char **arguments) {
    char *code = mmap(NULL, 4096, RW | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int number = 11; number < 14; number++) {
        emit(code, number);
        CHECK(gives(code, number));
    }
    if (count > 1) {
        sprintf(buffer, "/tmp/perf-%d.map", getpid());
        dprintf(create(buffer), "0x%016lx 0x0000000000000008 Answer::give(int)\n", (unsigned long)code);
        return finish();
    }
    CHECK(passed(CHILD(emit(code, 20); CHECK(gives(code, 20)))) && gives(code, 13));

    for (int number = 30; number < 33; number++) {
        mprotect(code, 4096, RW);
        emit(code, number);
        mprotect(code, 4096, RX);
        CHECK(gives(code, number));
    }

    int fd = memfd_create("code", 0);
    for (int number = 40; number < 43; number++) {
        emit(buffer, number);
        mprotect(code, 4096, RW | PROT_EXEC);
        CHECK(pwrite(fd, buffer, 8, 0) == 8 && pread(fd, code, 8, 0) == 8 && gives(code, number));
    }

    char *writing = mmap(NULL, 4096, RW, MAP_SHARED, fd, 0), *running = mmap(NULL, 4096, RX, MAP_SHARED, fd, 0);
    for (int number = 50; number < 53; number++) {
        emit(writing, number);
        CHECK(gives(running, number));
    }
    for (int number = 60; number < 63; number++) {
        emit(buffer, number);
        CHECK(pwrite(fd, buffer, 8, 0) == 8 && gives(running, number));
    }

    for (int number = 70; number < 73; number++) {
        munmap(code, 4096);
        emit(mmap(code, 4096, RW | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), number);
        CHECK(gives(code, number));
    }
    return finish();
}
