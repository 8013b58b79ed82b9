// AArch64 loops that are each bound by one thing.
#define KERNEL(name, body)                                                                         \
    __attribute__((noipa)) void name(void *data, long rounds)                                      \
    {                                                                                              \
        __asm__ volatile("1:\n" body "subs %1, %1, 1\n b.ne 1b"                                    \
                         : "+r"(data), "+r"(rounds)                                                \
                         :                                                                         \
                         : "x9", "x10", "x11", "x12", "v0", "v1", "v2", "v3", "cc", "memory");     \
    }
#define TWICE(text) text text

KERNEL(chain, TWICE(TWICE("fmul s0, s0, s1\n")) "add x9, x9, 1\n ldr x10, [%0]\n")
KERNEL(port, TWICE(TWICE("ldr x9, [%0]\n ldr x10, [%0, 8]\n")))
KERNEL(width, TWICE(TWICE("add x9, %0, 1\n ldr x10, [%0]\n nop\n fadd d2, d0, d1\n")))
KERNEL(fetch, TWICE(TWICE("b 2f\n nop\n 2:\n")))
KERNEL(memory, "ldr %0, [%0]\n add x9, x9, 1\n")
KERNEL(mispredictions, "ldrb w9, [%0], 1\n tbz w9, 0, 2f\n add x10, x10, 1\n 2:\n")

#define ROUNDS 8192
#define PAGES 512

static void *ring[PAGES][512];
static unsigned char noise[ROUNDS];

void _start(void)
{
    // The first word of each page: they all fall in a few sets of each cache.
    for (int i = 0; i < PAGES; i++)
        ring[i][0] = ring[(i * 5 + 1) % PAGES];
    for (unsigned i = 0, x = 1; i < ROUNDS; i++)
        noise[i] = (x = x * 1664525 + 1013904223) >> 31;
    chain(ring, ROUNDS), port(ring, ROUNDS), width(ring, ROUNDS), fetch(ring, ROUNDS);
    memory(ring, ROUNDS), mispredictions(noise, ROUNDS);
    __asm__ volatile("mov x0, 0\n mov x8, 93\n svc 0");
}
