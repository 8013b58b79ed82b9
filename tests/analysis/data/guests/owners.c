/* Reads a known number of cold lines of each kind of data. The test finds lines by their comments. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define LINES(name, count) char name[64 * (count)] __attribute__((aligned(64)))

LINES(table, 101);
static LINES(hidden, 102);
static __thread LINES(own, 103);
LINES(first, 50);
LINES(second, 50);
LINES(third, 50);
LINES(before_fault, 50);
LINES(copy, 50);
static LINES(other, 4096);
static LINES(pool, 8192);
extern char *in_library(void) __attribute__((weak));
static sigjmp_buf again;

APART static void empty_cache(void)
{
    for (unsigned at = 0; at < sizeof other; at += 32)
        (void)*(volatile char *)&other[at];
}

APART static void scan(const volatile char *data, int lines)
{
    empty_cache();
    for (int line = 0; line < lines; line++)
        (void)data[64 * line]; /* scan */
}

APART static void *xmalloc(size_t bytes)
{
    return malloc(bytes) ?: (abort(), NULL);
}

/* Several accesses in one block, of which one instruction may make more than one. */
APART static void mixed(int line, int is_taken)
{
    char *from = first + 64 * line, *to = copy + 64 * line;
    (void)*(volatile char *)(second + 64 * line); /* plain */
#if defined __aarch64__
    asm volatile("ldp x9, x10, [%0]" ::"r"(from) : "x9", "x10"); /* several */
    asm volatile("stp xzr, xzr, [%0]" ::"r"(to) : "memory"); /* store */
#elif defined __arm__
    asm volatile("cmp %1, #0; it ne; ldrne ip, [%0]" ::"r"(table + 64 * line), "r"(is_taken) : "ip", "cc"); /* skipped */
    asm volatile("ldm %0, {r2, r3, ip}" ::"r"(from) : "r2", "r3", "ip"); /* several */
    asm volatile("stm %0, {r2, r3}" ::"r"(to) : "memory"); /* store */
#elif defined __mips__
    asm volatile("lwr $8, 1(%0); lwl $8, 4(%0)" ::"r"(from) : "$8"); /* several */
    asm volatile("sw $0, (%0)" ::"r"(to) : "memory"); /* store */
#else
    long count = 8;
    asm volatile("fldt (%0); fstp %%st" ::"r"(from)); /* several */
    asm volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(0) : "memory"); /* store */
#endif
    /* On MIPS it is in the return's delay slot, which has the line of the brace. */
    *(volatile char *)(third + 64 * line) = 1; } /* last */

APART static void faulty(int line, volatile char *nowhere)
{
    (void)*(volatile char *)(before_fault + 64 * line); /* before the fault */
    (void)*nowhere; /* the fault */
}

static void on_fault(int signal)
{
    siglongjmp(again, 1);
}

static void *in_thread(void *main_stack)
{
    volatile LINES(local, 104);
    scan(local, 104);
    scan(own, 103);
    scan(main_stack, 5);
    return NULL;
}

static void *on_pool(void *unused)
{
    scan(pool, 113);
    return NULL;
}

int main(int argc, char **argv)
{
    scan(table, 101);
    scan(hidden, 102);
    scan(own, 103);
    if (in_library)
        scan(in_library(), 105);

    volatile LINES(local, 106);
    pthread_t thread;
    scan(local, 106);
    pthread_create(&thread, NULL, in_thread, (void *)local);
    pthread_join(thread, NULL);
    pthread_attr_t given;
    pthread_attr_init(&given);
    pthread_attr_setstack(&given, pool + sizeof pool / 2, sizeof pool / 2);
    pthread_create(&thread, &given, on_pool, NULL);
    pthread_join(thread, NULL);

    char *early = malloc(64 * 120); /* early */
    volatile size_t address = (size_t)early;
    scan(early + 64, 107);
    free(early);
    char *late = malloc(64 * 120); /* late */
    scan(late + 64, 108);
    if ((size_t)late != address)
        return 1;
    char *wrapped = xmalloc(1 << 20); /* wrapped */
    scan(wrapped + 4096, 109);
    scan((char *)xmalloc(1 << 20) + 4096, 9); /* wrapped too */
    wrapped = realloc(wrapped, 2 << 20); /* grown */
    scan(wrapped + 4096, 110);

    char *mapped = mmap(NULL, 8192, PROT_READ, MAP_PRIVATE, open(argv[0], O_RDONLY), 0);
    scan(mapped, 111);
    munmap(mapped, 8192);
    scan(mmap(mapped, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), 112);

    empty_cache();
    for (int line = 0; line < 50; line++)
        mixed(line, line < 20);
    signal(SIGSEGV, on_fault);
    for (volatile int line = 0; line < 50; line++)
        if (!sigsetjmp(again, 1))
            faulty(line, (char *)64);

    if (fork())
        return wait(NULL) < 0;
    scan(late + 64, 13);
    scan(local, 14);
    scan(own, 15);
    free(late);
    scan((char *)malloc(64 * 120) + 64, 16); /* in child */
    return 0;
}
