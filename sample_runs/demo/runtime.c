/* The little of libc that the demo needs, for 32-bit ARM Linux. */
#include "demo.h"

int main(int argc, char **argv);

__attribute__((used)) static void enter(long *stack)
{
    leave(main(stack[0], (char **)stack + 1));
}

__attribute__((naked)) void _start(void)
{
    __asm__("mov r0, sp; bl enter");
}

__attribute__((naked)) long system_call(long number, long a, long b, long c, long d)
{
    __asm__("push {r7, lr}; mov r7, r0; mov r0, r1; mov r1, r2; mov r2, r3; ldr r3, [sp, #8];"
            "svc #0; pop {r7, pc}");
}

_Noreturn void leave(int status)
{
    for (;;)
        system_call(SYS_EXIT_GROUP, status, 0, 0, 0);
}

void *memcpy(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = ((const char *)from)[i];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = byte;
    return to;
}

int memcmp(const void *a, const void *b, size_t size)
{
    for (const uint8_t *x = a, *y = b; size--; x++, y++)
        if (*x != *y)
            return *x - *y;
    return 0;
}

bool same_text(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

char *put_text(char *out, const char *text)
{
    while (*text)
        *out++ = *text++;
    return out;
}

char *put_number(char *out, uint32_t number)
{
    char digits[10];
    int count = 0;
    do
        digits[count++] = '0' + number % 10;
    while (number /= 10);
    while (count)
        *out++ = digits[--count];
    return out;
}

const char *take_number(const char *in, uint32_t *number)
{
    for (*number = 0; *in >= '0' && *in <= '9'; in++)
        *number = *number * 10 + (*in - '0');
    return in;
}

/* Marsaglia's xorshift32. */
uint32_t next_random(void)
{
    static uint32_t state = 2463534242;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    return state;
}
