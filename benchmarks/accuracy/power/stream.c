/* Reads or writes every fourth word of a buffer that no cache holds, as lmbench's bw_mem does. */
#include <string.h>

enum { WORDS = 2 << 20, PASSES = 16 };
static volatile int buffer[WORDS];

int main(int argc, char **argv) {
    int writes = argc > 1 && !strcmp(argv[1], "wr"), sum = 0;
    for (int pass = 0; pass < PASSES; pass++)
        for (volatile int *word = buffer; word < buffer + WORDS; word += 128) {
            if (writes) {
#pragma GCC unroll 32
                for (int i = 0; i < 128; i += 4) word[i] = 1;
            } else {
#pragma GCC unroll 32
                for (int i = 0; i < 128; i += 4) sum += word[i];
            }
        }
    return sum;
}
