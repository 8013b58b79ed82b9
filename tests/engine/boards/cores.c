/* Prints what a program can learn of each core that it may run on, then the files in argv. */
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

static unsigned long identity(void)
{
    unsigned long value = 0;
#if defined __aarch64__
    asm volatile("mrs %0, midr_el1" : "=r"(value));
#elif defined __x86_64__
    unsigned a, b, c, d;
    asm volatile("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(1));
    value = (unsigned long)(b >> 24) << 32 | a;
#endif
    return value;
}

static void show_features(void)
{
    printf("hwcap=%lx\nhwcap2=%lx\n", getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
#if defined __aarch64__
    /* 4 x 3 x 3 by dot product, and 1.5 + 1.5 in half precision. */
    unsigned dot, half, word = 0;
    asm volatile(".arch armv8.2-a+dotprod+fp16+rcpc\n"
                 "movi v0.16b, 3; movi v1.4s, 0; sdot v1.4s, v0.16b, v0.16b; fmov %w0, s1\n"
                 "fmov h0, 1.5; fadd h0, h0, h0; fmov %w1, h0\n"
                 "sqrdmlah v1.4s, v1.4s, v1.4s; dc cvap, %2; ldapr wzr, [%2]"
                 : "=&r"(dot), "=&r"(half) : "r"(&word) : "v0", "v1", "memory");
    printf("results=%u %x\n", dot, half);
#elif defined __x86_64__
    unsigned a, b, c, d;
    __cpuid_count(4, 2, a, b, c, d);
    printf("sha=%d\nl2_sharers=%u\n", !!__builtin_cpu_supports("sha"), (a >> 14 & 0xFFF) + 1);
    printf("sizes=%ld %ld\n", sysconf(_SC_LEVEL2_CACHE_SIZE), sysconf(_SC_LEVEL3_CACHE_SIZE));
#endif
}

int main(int count, char **paths)
{
    printf("online=%ld\nidentities=", sysconf(_SC_NPROCESSORS_ONLN));
    for (int cpu = 0; cpu < 8; cpu++) {
        cpu_set_t one = {0};
        CPU_SET(cpu, &one);
        if (sched_setaffinity(0, sizeof one, &one) == 0)
            printf("%d:%lx ", sched_getcpu(), identity());
    }
    putchar('\n');
    show_features();
    for (int i = 1; i < count; i++) {
        FILE *file = fopen(paths[i], "r");
        printf("%s=", paths[i]);
        for (int c; file && (c = getc(file)) != EOF;)
            putchar(c == '\n' ? ' ' : c);
        putchar('\n');
    }
}
