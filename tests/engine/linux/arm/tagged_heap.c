/* Allocates, walks and frees memory: under ever other tags if its argument is 1. */
#include <stddef.h>
#include <stdint.h>

static char arena[1 << 22] __attribute__((aligned(16)));
static uintptr_t used, tag, step;

static void *retag(void *pointer) {
    return (void *)((uintptr_t)pointer << 8 >> 8 | (tag += step) << 56);
}

__attribute__((noipa)) void *malloc(size_t size) {
    used += (size + 15) & -16;
    return retag(arena + sizeof arena - used);
}

__attribute__((noipa)) void free(void *pointer) {}
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void *realloc(void *old, size_t size) { return NULL; }

int main(int argc, char **argv) {
    step = argv[1][0] - '0';
    for (int i = 0; i < 100; i++) {
        char *bytes = malloc(10000);
        for (int at = 0; at < 10000; at += 8) *(volatile char *)retag(bytes + at) = 1;
        free(retag(bytes));
    }
}
