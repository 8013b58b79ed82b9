/* Handlers of faults that mend the cause, or change the saved registers, and resume. */
#include "check.h"
#include <setjmp.h>
#include <ucontext.h>

#if defined __aarch64__
#define PC pc
#define RESULT regs[0]
#define REGISTER "x0"
#define ILLEGAL ".inst 0"
#elif defined __arm__
#define PC arm_pc
#define RESULT arm_r0
#define REGISTER "r0"
#define ILLEGAL "udf.w #1"
#elif defined __mips__
#define PC pc
#define RESULT gregs[2]
#define REGISTER "$2"
#define ILLEGAL ".word 0x0000003f"
#elif defined __x86_64__
#define PC gregs[REG_RIP]
#define RESULT gregs[REG_RAX]
#define REGISTER "rax"
#else
#define PC gregs[REG_EIP]
#define RESULT gregs[REG_EAX]
#define REGISTER "eax"
#endif

#if defined __x86_64__ || defined __i386__
#define ILLEGAL "ud2; nop; nop"
#define DIVIDE "divl %1; nop; nop"
#elif defined __mips__
#define DIVIDE "teq %1, $0, 7"
#endif

static siginfo_t last;
static volatile uintptr_t last_pc;
static volatile int calls;

static void unprotect(int number, siginfo_t *info, void *context) {
    last = *info;
    calls++;
    void *page = (void *)((uintptr_t)info->si_addr & -4096);
    mmap(page, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static void skip(int number, siginfo_t *info, void *context) {
    mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
    last = *info;
    last_pc = saved->PC;
    saved->PC += 4;
    saved->RESULT += 100;
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *)) {
    sigaction(number, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, NULL);
}

static void pages(void) {
    handle(SIGSEGV, unprotect);
    handle(SIGBUS, unprotect);
    volatile char *area = mmap(NULL, 40 * 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int sum = 0;
    double real = 0;
    for (int i = 0; i < 39; i++) {
        real += 0.25;
        if (i % 3) area[i * 4096 + 5] = i;
        sum += area[i * 4096 + 5];
    }
    CHECK(calls == 26 && sum == 507 && real == 9.75);
    CHECK(last.si_code == SEGV_ACCERR && last.si_addr == area + 38 * 4096 + 5);
    munmap((void *)area, 4096);
    CHECK(area[9] == 0 && last.si_code == SEGV_MAPERR && last.si_addr == area + 9);

    int fd = create("short");
    PUT(fd, "a");
    area = mmap(NULL, 8192, PROT_READ, MAP_SHARED, fd, 0);
    CHECK(area[0] == 'a' && area[4097] == 0 && last.si_signo == SIGBUS && last.si_addr == area + 4097);
}

static void instructions(int under_qemu) {
    handle(SIGILL, skip);
    handle(SIGFPE, skip);
    for (int i = 0; i < 3; i++) {
        register long value __asm__(REGISTER) = i;
        __asm__ volatile(ILLEGAL : "+r"(value) : : "memory");
        long seen = value;
        CHECK(seen == 100 + i && last.si_signo == SIGILL && last_pc);
#ifdef __mips__
        /* qemu-user 7.2 raises SIGTRAP for the code that Linux takes for a division by zero. */
        if (under_qemu) continue;
#endif
#ifdef DIVIDE
        value = i;
        __asm__ volatile(DIVIDE : "+r"(value) : "r"(0) : "memory");
        seen = value;
        CHECK(seen == 100 + i && last.si_signo == SIGFPE && last.si_code == FPE_INTDIV);
#endif
    }
}

/* Code that stores its second argument at its first, and ends with its page. The last bytes may be
 * of an instruction that needs the next page: its start, or a branch before its delay slot. */
static const struct { const char *code; int size, unfinished, mode; } run_offs[] = {
#if defined __aarch64__
    {"\x01\x00\x00\xb9", 4},
#elif defined __arm__
    {"\x00\x10\x80\xe5", 4}, {"\x01\x60", 2, 0, 1}, {"\x01\x60\xc0\xf8", 4, 2, 1},
#elif defined __mips__
    {"\x00\x00\x85\xac", 4}, {"\x00\x00\x85\xac\x08\x00\xe0\x03", 8, 4},
#elif defined __x86_64__
    {"\x89\x37", 2}, {"\x89\x37\x81\xc0\x01", 5, 3},
#else
    {"\x8b\x44\x24\x04\x8b\x54\x24\x08\x89\x10", 10},
    {"\x8b\x44\x24\x04\x8b\x54\x24\x08\x89\x10\x81", 11, 1},
#endif
};
static sigjmp_buf back;

static void leave(int number, siginfo_t *info, void *context) {
    last = *info;
    last_pc = ((ucontext_t *)context)->uc_mcontext.PC;
    siglongjmp(back, 1);
}

static void ends_of_pages(void) {
    static volatile int cell;
    handle(SIGSEGV, leave);
    for (volatile size_t i = 0; i < sizeof run_offs / sizeof *run_offs; i++) {
        int all = PROT_READ | PROT_WRITE | PROT_EXEC;
        char *next = (char *)mmap(NULL, 8192, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + 4096;
        char *start = memcpy(next - run_offs[i].size, run_offs[i].code, run_offs[i].size);
        __builtin___clear_cache(start, next);
        mprotect(next, 4096, PROT_READ);
        cell = 0;
        if (!sigsetjmp(back, 1)) ((void (*)(volatile int *, int))(start + run_offs[i].mode))(&cell, 7);
        CHECK(cell == 7);
        CHECK(last.si_addr == next && last.si_code == SEGV_ACCERR);
        CHECK(last_pc == (uintptr_t)next - run_offs[i].unfinished);
    }
}

int main(int count, char **arguments) {
    if (count == 1) pages(), ends_of_pages();
    instructions(count > 1);
    return finish();
}
