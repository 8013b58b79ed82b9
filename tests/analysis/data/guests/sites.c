/* A thousand sites that are hardly missed, between two that are. The first comes before tracing. */
#include <stdlib.h>

#define APART __attribute__((noipa))
#define TEN(x) x x x x x x x x x x

enum { BITS = 25 };

APART void begin(void) {}

APART static void *xmalloc(size_t bytes)
{
    return malloc(bytes) ?: (abort(), NULL);
}

APART static void touch(volatile char *block)
{
    (void)block[200];
}

APART static void look_up(const volatile char *old, const volatile char *new, int rounds)
{
    static volatile char small[64];
    for (unsigned chance = 1; rounds; rounds--) {
        chance = chance * 1664525 + 1013904223;
        (void)old[chance >> (32 - BITS)]; /* old */
        (void)small[rounds % 64];
        (void)new[chance >> (32 - BITS)]; /* new */
    }
}

APART static void sweep(const volatile char *block)
{
    for (int at = 0; at < 1 << 20; at += 64)
        (void)block[at];
}

int main(void)
{
    char *old = xmalloc(1 << BITS); /* old */
    begin();
    sweep(old);
    TEN(TEN(TEN(touch(malloc(400));)))
    char *new = malloc(1 << BITS); /* new */
    look_up(old, new, 1500000);
    return 0;
}
