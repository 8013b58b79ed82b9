/* What Linux does for x86 programs alone. The instruction sweep has the signals of most faults. */
#include "../guests/check.h"
#include <asm/ldt.h>
#include <cpuid.h>
#include <setjmp.h>
#include <ucontext.h>

#ifdef __x86_64__
#define REG_PC REG_RIP
#define FREE "%%gs"
#define SP "rsp"
#else
#define REG_PC REG_EIP
#define FREE "%%fs"
#define SP "esp"
#endif

static sigjmp_buf back;
static siginfo_t last;
static mcontext_t saved;
static volatile int steps;

static void leave(int number, siginfo_t *info, void *context) {
    if (last.si_signo) _exit(number);
    last = *info;
    saved = ((ucontext_t *)context)->uc_mcontext;
    siglongjmp(back, 1);
}

static void step(int number, siginfo_t *info, void *context) {
    steps += info->si_code == TRAP_TRACE;
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *)) {
    sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
}

#define RAISES(number, ...) ({ last.si_signo = 0; if (!sigsetjmp(back, 1)) { __VA_ARGS__; } last.si_signo == number; })

static void *map_at(uintptr_t address, int protection) {
    return mmap((void *)address, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

static void contexts(void) {
    volatile char *page = map_at(0x20000000, PROT_READ);
    CHECK(page[0] == 0 && RAISES(SIGSEGV, page[5] = 1));
    CHECK(saved.gregs[REG_TRAPNO] == 14 && saved.gregs[REG_ERR] == 7);
#ifdef __x86_64__
    CHECK(saved.gregs[REG_CR2] == 0x20000005);
#else
    CHECK(saved.cr2 == 0x20000005);
#endif
    CHECK(RAISES(SIGSEGV, ((void (*)(void))page)()) && saved.gregs[REG_ERR] == 0x15);
    CHECK(RAISES(SIGSEGV, page[4096]) && saved.gregs[REG_ERR] == 4);
}

__asm__("stepped: pushf; orb $1, 1(%" SP "); popf; nop; nop; nop; pushf; andb $~1, 1(%" SP "); popf; ret");
void stepped(void);

static void single_steps(void) {
    handle(SIGTRAP, step);
    stepped();
    CHECK(steps == 6);
}

static int load_through(unsigned selector, uintptr_t offset) {
    int value;
    __asm__ volatile("mov %1, " FREE "; mov " FREE ":(%2), %0" : "=r"(value) : "r"(selector), "r"(offset) : "memory");
    return value;
}

static void local_table(void) {
    int *cells = map_at(0x20010000, PROT_READ | PROT_WRITE);
    uint64_t table[3] = {1, 1, 1};
    cells[1] = 11, cells[2] = 22;
    CHECK(syscall(SYS_modify_ldt, 0, table, sizeof table) == 0);
    CHECK(RAISES(SIGSEGV, load_through(15, 0)) && saved.gregs[REG_ERR] == 12);
    struct user_desc segment = {1, 0x20010004, 7, .seg_32bit = 1, .read_exec_only = 1};
    CHECK(syscall(SYS_modify_ldt, 0x11, &segment, sizeof segment) == 0);
    CHECK(syscall(SYS_modify_ldt, 0, table, sizeof table) == sizeof table);
    CHECK(table[0] == 0 && table[1] == 0x2040f10100040007 && table[2] == 0);
    CHECK(load_through(15, 0) == 11 && load_through(15, 4) == 22);
    CHECK(passed(CHILD(CHECK(load_through(15, 4) == 22))));
#ifdef __i386__
    CHECK(RAISES(SIGSEGV, load_through(15, 5)) && saved.gregs[REG_TRAPNO] == 13);
    CHECK(RAISES(SIGSEGV, __asm__ volatile("movl $1, %fs:0")) && cells[1] == 11);
    CHECK(RAISES(SIGSEGV, load_through(0, 0x20010004)) && last.si_code == SI_KERNEL);
    /* A handler gets the usual DS, whatever was loaded. */
    CHECK(RAISES(SIGSEGV, __asm__ volatile("mov %0, %%ds; mov 8, %0" : "+r"((int){15}))));
    CHECK(saved.gregs[REG_DS] == 15);
#endif
    segment.seg_not_present = 1;
    CHECK(syscall(SYS_modify_ldt, 0x11, &segment, sizeof segment) == 0);
    CHECK(RAISES(SIGBUS, load_through(15, 0)) && saved.gregs[REG_TRAPNO] == 11);
    segment.entry_number = LDT_ENTRIES;
    CHECK((int)syscall(SYS_modify_ldt, 0x11, &segment, sizeof segment) < 0);
}

#ifdef __x86_64__
static long old_call(long number, long a, long b, long c) {
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c) : "r8", "r9", "r10", "r11", "memory");
    return number;
}

static void own_width(int has_vsyscall) {
    int ends[2];
    CHECK(old_call(20, 0, 0, 0) == getpid() && !pipe(ends));
    /* The upper halves of the arguments are ignored. */
    CHECK(old_call(4, ends[1], (long)"abc" | 1L << 40, 3) == 3);
    READS(ends[0], "abc");
    if (has_vsyscall) {
        long before = time(NULL), then = ((long (*)(long *))0xffffffffff600400)(NULL);
        CHECK(before - 1 <= then && then <= time(NULL));
    }
}
#else
static void own_width(int has_vsyscall) {
    struct user_desc set = {-1, 0x12345678, 0xabcde, .seg_32bit = 1, .useable = 1}, got = {0};
    CHECK(syscall(SYS_set_thread_area, &set) == 0);
    got.entry_number = set.entry_number;
    CHECK(syscall(SYS_get_thread_area, &got) == 0 && got.base_addr == 0x12345678);
    CHECK(got.limit == 0xabcde && got.seg_32bit && got.useable && !got.limit_in_pages);

    /* xor eax, eax; je forwards, past 4 GiB. There: inc eax; ret. */
    char *high = map_at(0xe0000000, PROT_READ | PROT_WRITE | PROT_EXEC);
    char *low = map_at(0x20020000, PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(high, "\x31\xc0\x0f\x84\xf8\xff\x01\x40", 8);
    memcpy(low, "\x40\xc3", 2);
    CHECK(((int (*)(void))high)() == 1);
}
#endif

/* What a program finds that asks, or tries, what the processor has. */
static void describe(void) {
    unsigned value;
    printf("rdrand %s\n", RAISES(SIGILL, __asm__ volatile("rdrand %%eax" : "=a"(value))) ? "no" : "yes");
    for (unsigned index = 0, a, b, c, d; __get_cpuid_count(4, index, &a, &b, &c, &d) && a & 31; index++)
        printf("L%u %u\n", a >> 5 & 7, ((b >> 22) + 1) * ((b & 0xfff) + 1) * (c + 1));
}

int main(int count, char **arguments) {
    handle(SIGSEGV, leave), handle(SIGBUS, leave), handle(SIGILL, leave);
    if (count > 1 && !strcmp(arguments[1], "describe")) return describe(), 0;
    contexts();
    single_steps();
    local_table();
    own_width(count > 1);
    return finish();
}
