/* The heap is largest in the middle of the second program, and not at the end or in the first. */
#include <stdlib.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa))

static void *volatile blocks[300];

FUNCTION void fill(int from, int to, size_t size)
{
    for (int i = from; i < to; i++)
        blocks[i] = malloc(size);
}
FUNCTION void drop(int from, int to)
{
    for (int i = from; i < to; i++)
        free(blocks[i]);
}
FUNCTION void early() { fill(0, 100, 1000); drop(20, 100); }
FUNCTION void middle() { fill(100, 200, 900); blocks[100] = realloc(blocks[100], 7000); }
FUNCTION void late() { drop(100, 200); fill(100, 300, 400); }

int main(int count, char **arguments)
{
    if (count > 1) {
        fill(0, 50, 2000);
        execl(arguments[0], arguments[0], NULL);
    }
    early();
    middle();
    late();
}
