/* Does little but allocate and free, with a few thousand objects alive. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    static unsigned *kept[4096];
    unsigned chance = 1, sum = 0;
    for (int left = atoi(argv[1]); left; left--) {
        chance = chance * 1664525 + 1013904223;
        unsigned **slot = &kept[chance >> 20];
        sum += *slot ? **slot : 0;
        free(*slot);
        *slot = malloc(8 + (chance >> 8 & 255));
        **slot = chance;
    }
    printf("%u\n", sum);
}
