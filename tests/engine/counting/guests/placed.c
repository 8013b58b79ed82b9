/* Its loops take as long as the places of its data make them. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static volatile unsigned long sum;

__attribute__((noinline)) void own_walk(const void *place) {
    for (uintptr_t at = (uintptr_t)place; at % 4096; at++) sum += at;
}

int main(int argc, char **argv) {
    char local[16];
    void *mapping = mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const void *places[] = {local, argv, argv[1], sbrk(0), malloc(8), mapping};
    for (int i = 0; i < 6; i++) {
        own_walk(places[i]);
        printf("%p ", places[i]);
    }
    static char path[4096];
    readlink("/proc/self/exe", path, sizeof path - 1);
    printf("\n%s %s %s %d\n", path, argv[0], argv[argc - 1], getenv("UNUSED") != 0);
}
