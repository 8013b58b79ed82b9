/* The guest of the kept runs. It needs no C library, and gives every table a row. */
static char pool[4096];
static unsigned used;
static volatile unsigned sink;

static long call(long number, long a, long b, long c, long d)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
}

__attribute__((noipa)) void *malloc(unsigned long size) { return pool + (used += size); }
__attribute__((noipa)) void free(void *pointer) { sink = 0; }

__attribute__((noipa)) unsigned fib(unsigned n)
{
    return n < 2 ? n : (sink = fib(n - 1) + fib(n - 2));
}

void _start(void)
{
    for (int i = 0; i < 3; i++) {
        free(malloc(32));
        fib(10);
    }
    malloc(100);
    long fd = call(56, -100, (long)"note", 0101, 0600); /* openat */
    call(64, fd, (long)"kept\n", 5, 0);                 /* write */
    call(64, 1, (long)"done\n", 5, 0);
    call(94, 3, 0, 0, 0); /* exit_group */
}
