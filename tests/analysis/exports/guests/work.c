#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "mix.h"

static volatile unsigned table[1 << 16];

__attribute__((noinline)) int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

__attribute__((noinline)) void scatter(unsigned x) {
    for (int i = 0; i < 20000; i++) {
        x = mix(x);
        table[x >> 16] += x;
    }
}

int main(void) {
    if (fork() == 0) {
        scatter(2);
        _exit(0);
    }
    for (int i = 0; i < 5; i++)
        scatter(rand());
    int result = fib(15);
    wait(NULL);
    return result != 610;
}
