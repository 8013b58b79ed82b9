/* Each request copies its name, and only the second way frees the copy. */
#include "sample.h"

enum { REQUESTS = 800 };

static char name[200];

APART static unsigned length_of(const char *copy) { return strlen(copy); }

APART static unsigned serve_and_forget(void)
{
    unsigned sum = 0;
    memset(name, 'x', sizeof name - 1);
    for (int request = 0; request < REQUESTS; request++) {
        char *copy = strdup(name); /* fault */
        sum += length_of(copy);
    }
    return sum;
}

APART static unsigned serve_and_free(void)
{
    unsigned sum = 0;
    memset(name, 'x', sizeof name - 1);
    for (int request = 0; request < REQUESTS; request++) {
        char *copy = strdup(name);
        sum += length_of(copy);
        free(copy);
    }
    return sum;
}

MAIN(serve_and_forget, serve_and_free)
