/* A library, or with a `main` a program, whose functions are named after NAME. */
#define JOIN(a, b) a##b
#define TAIL(name) JOIN(name, _tail)

static __attribute__((noipa)) int TAIL(NAME)(void)
{
    volatile int sum = 0;
    for (int i = 0; i < 100; i++) sum += i;
    return sum != 4950;
}

__attribute__((noipa, visibility("protected"))) int NAME(void) { return TAIL(NAME)(); }

#ifdef PROGRAM
int main(void) { return NAME(); }
#endif
