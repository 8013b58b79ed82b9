/* Small functions, called directly, recursively and through pointers. */
#include <stdio.h>
#include <stdlib.h>

#define CALLED __attribute__((noipa)) static

CALLED unsigned add(unsigned a, unsigned b) { return a + b; }
CALLED unsigned mix(unsigned a, unsigned b) { return a * 31 ^ b; }
static unsigned (*const combine[])(unsigned, unsigned) = {add, mix};

CALLED unsigned tree(unsigned n)
{
    return n < 2 ? n : combine[n & 1](tree(n - 1), tree(n - 2));
}

int main(int argc, char **argv)
{
    unsigned sum = 0;
    for (int rounds = atoi(argv[1]); rounds; rounds--)
        sum = mix(sum, tree(24));
    printf("%u\n", sum);
}
