/* A loop's condition measures its string again at every step, and then it does not. */
#include "sample.h"

enum { ROUNDS = 40 };

static char text[400];

APART static unsigned rotate_measuring(void)
{
    memset(text, 'a', sizeof text - 1);
    for (int round = 0; round < ROUNDS; round++)
        for (size_t i = 0; i < strlen(text); i++) /* fault */
            text[i] = text[i] == 'z' ? 'a' : text[i] + 1;
    return text[7];
}

APART static unsigned rotate_to_the_end(void)
{
    memset(text, 'a', sizeof text - 1);
    for (int round = 0; round < ROUNDS; round++)
        for (char *at = text; *at; at++)
            *at = *at == 'z' ? 'a' : *at + 1;
    return text[7];
}

MAIN(rotate_measuring, rotate_to_the_end)
