/* Walks one random cycle through 16 MiB of nodes, and hashes each node on the way. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { NODES = 1 << 18, WORDS = 15 };
static struct { uint32_t next, word[WORDS]; } nodes[NODES];

int main(int argc, char **argv)
{
    uint32_t random = 1, at = 0, hash = 0;
    for (uint32_t i = 1; i < NODES; i++) { /* Sattolo's shuffle */
        random = random * 1664525 + 1013904223;
        uint32_t before = (uint64_t)random * i >> 32;
        nodes[i].next = nodes[before].next;
        nodes[before].next = i;
        nodes[i].word[i % WORDS] = random;
    }
    for (long steps = atol(argv[1]); steps; steps--) {
        at = nodes[at].next;
        for (int i = 0; i < WORDS; i++)
            hash = hash * 33 ^ nodes[at].word[i];
    }
    printf("%u %u\n", at, hash);
}
