/* Goes down 4,096 distinct paths once each, and then spends its time on a new one. */
#define FUNCTION __attribute__((noipa))

static volatile int sink;

#define LEVEL(n, next)                                                                             \
    FUNCTION void a##n(void) { a##next(); b##next(); sink = 0; }                                   \
    FUNCTION void b##n(void) { a##next(); b##next(); sink = 1; }

FUNCTION void a0(void) { sink = 0; }
FUNCTION void b0(void) { sink = 1; }
LEVEL(1, 0) LEVEL(2, 1) LEVEL(3, 2) LEVEL(4, 3) LEVEL(5, 4) LEVEL(6, 5)
LEVEL(7, 6) LEVEL(8, 7) LEVEL(9, 8) LEVEL(10, 9) LEVEL(11, 10) LEVEL(12, 11)

FUNCTION void inner(void) { for (int i = 0; i < 100; i++) sink = i; }
FUNCTION void middle(void) { inner(); sink = 0; }
FUNCTION void outer(void) { for (int i = 0; i < 10000; i++) middle(); }

int main(void)
{
    a12();
    outer();
    return sink;
}
