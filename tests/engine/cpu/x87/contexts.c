/* Floating-point state in signal handlers, threads, children and new programs. */
#include "../../linux/guests/check.h"

#include <fenv.h>
#include <float.h>
#include <pthread.h>
#include <ucontext.h>

/* As `fxsave` writes it. */
typedef struct __attribute__((aligned(16))) {
    uint16_t control, status, in_use, opcode;
    uint64_t pointers[2];
    uint32_t mxcsr, mxcsr_bits;
    uint8_t stack[8][16], xmm[8][16], rest[224];
} State;

#ifdef __x86_64__
#define REG_PC REG_RIP
#define EXTENDED(frame) ((State *)(frame))
#define CONTROL(frame) (frame)->cwd
#define LAST_PC(frame) (frame)->rip
#else
#define REG_PC REG_EIP
#define EXTENDED(frame) ((State *)((frame) + 1))
#define CONTROL(frame) (frame)->cw
#define LAST_PC(frame) (frame)->ipoff
#endif

#define SAVE(state) __asm__ volatile("fxsave %0" : "=m"(state) : : "memory")
#define LOAD(state) __asm__ volatile("fxrstor %0" : : "m"(state) : "memory")

static const State FRESH = {.control = 0x37f, .mxcsr = 0x1f80};
static State odd = {0xa7f, 0x6921, 0xe0, .mxcsr = 0xbfa4}, in_frame, in_handler;
static void (*edit)(ucontext_t *);
static volatile struct { int code, trap; uintptr_t address, pc, last_pc; } caught;

static int same(const State *a, const State *b) {
    return !memcmp(a, b, 5) && a->mxcsr == b->mxcsr && !memcmp(a->stack, b->stack, 256);
}

static void look(int number, siginfo_t *info, void *context) {
    SAVE(in_handler);
    in_frame = *EXTENDED(((ucontext_t *)context)->uc_mcontext.fpregs);
    __asm__ volatile("fldpi; fsqrt; pcmpeqb %xmm1, %xmm1");
    if (edit) edit(context);
}

/* libc would use the registers itself. */
static State after_call(long number, long first, long second, long *result) {
    State after;
    LOAD(odd);
#ifdef __x86_64__
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11", "memory");
#else
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(first), "c"(second) : "memory");
#endif
    SAVE(after);
    LOAD(FRESH);
    *result = number;
    return after;
}

static State after_signal(void (*how)(ucontext_t *)) {
    edit = how;
    return after_call(SYS_kill, getpid(), SIGUSR1, &(long){0});
}

static void change(ucontext_t *context) {
    fpregset_t frame = context->uc_mcontext.fpregs;
    CONTROL(frame) = 0x77f;
    frame->_st[1].exponent = 0x1234;
    EXTENDED(frame)->mxcsr = 0x3f81;
    EXTENDED(frame)->xmm[7][15] = 99;
}

static void drop(ucontext_t *context) { context->uc_mcontext.fpregs = NULL; }
static void spoil(ucontext_t *context) { EXTENDED(context->uc_mcontext.fpregs)->mxcsr = 1 << 30; }

static void signals(void) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = look, .sa_flags = SA_SIGINFO}, NULL);
    State after = after_signal(NULL), changed = odd;
    CHECK(same(&in_frame, &odd));
    CHECK(same(&in_handler, &FRESH));
    CHECK(same(&after, &odd));

    changed.control = 0x77f, changed.mxcsr = 0x3f81, changed.xmm[7][15] = 99;
    memcpy(&changed.stack[1][8], "\x34\x12", 2);
    after = after_signal(change);
    CHECK(same(&after, &changed));
    after = after_signal(drop);
    CHECK(same(&after, &FRESH));
    int status;
    waitpid(CHILD(after_signal(spoil)), &status, 0);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}

/* Masks the exceptions, so that the waiting instruction goes on. */
static void trapped(int number, siginfo_t *info, void *context) {
    mcontext_t *saved = &((ucontext_t *)context)->uc_mcontext;
    caught.code = info->si_code, caught.address = (uintptr_t)info->si_addr;
    caught.trap = saved->gregs[REG_TRAPNO], caught.pc = saved->gregs[REG_PC];
    caught.last_pc = LAST_PC(saved->fpregs);
    CONTROL(saved->fpregs) |= 0x3f;
}

static void trap(long double dividend, long double divisor, int exception, int code) {
    uintptr_t divided, waited;
    caught.code = 0;
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(exception);
    __asm__ volatile("fldt %2; fldt %3; mov $1f, %0; mov $2f, %1;"
                     "1: .byte 0xde, 0xf9; nop; fnstcw %4; 2: fstp %%st"
                     : "=&r"(divided), "=&r"(waited)
                     : "m"(dividend), "m"(divisor), "m"(buffer) : "memory");
    CHECK(caught.code == code && caught.trap == 16);
    CHECK(caught.address == waited && caught.pc == waited && caught.last_pc == divided);
    LOAD(FRESH);
}

static void traps(void) {
    sigaction(SIGFPE, &(struct sigaction){.sa_sigaction = trapped, .sa_flags = SA_SIGINFO}, NULL);
    trap(0, 0, FE_INVALID, FPE_FLTINV);
    trap(1, 0, FE_DIVBYZERO, FPE_FLTDIV);
    trap(LDBL_MAX, LDBL_MIN, FE_OVERFLOW, FPE_FLTOVF);
    trap(LDBL_MIN, LDBL_MAX, FE_UNDERFLOW, FPE_FLTUND);
    trap(1, 3, FE_INEXACT, FPE_FLTRES);
}

static void *disturb(void *done) {
    CHECK(fegetround() == FE_UPWARD && fetestexcept(FE_ALL_EXCEPT) == FE_OVERFLOW);
    while (!*(volatile int *)done) {
        __asm__ volatile("fninit; fld1; pcmpeqb %xmm1, %xmm1");
        sched_yield();
    }
    return NULL;
}

static void tasks(char *program) {
    pthread_t thread;
    long result;
    int done = 0;
    fesetround(FE_UPWARD);
    fesetexcept(FE_OVERFLOW);
    pthread_create(&thread, NULL, disturb, &done);
    for (int i = 0; i < 3; i++) {
        State after = after_call(SYS_sched_yield, 0, 0, &result);
        CHECK(same(&after, &odd));
    }
    done = 1;
    pthread_join(thread, NULL);

    State after = after_call(SYS_fork, 0, 0, &result);
    if (!result) _exit(!same(&after, &odd));
    CHECK(passed(result));
    CHECK(passed(CHILD(LOAD(odd); execl(program, program, "anew", NULL); _exit(1))));
}

/* The store makes the emulator leave the block and repeat the instruction, which must pop once. */
static void rewriting(void) {
    /* fld1; fldz; fstp dword [the immediate below]; mov eax, -1; fnstsw ax; fninit; ret */
    static const char CODE[] =
        "\xd9\xe8\xd9\xee\xd9\x1c\x25....\xb8\xff\xff\xff\xff\xdf\xe0\xdb\xe3\xc3";
    char *code = mmap((void *)0x20000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    memcpy(code, CODE, sizeof CODE);
    memcpy(code + 7, &(uint32_t){(uintptr_t)code + 12}, 4);
    CHECK(((int (*)(void))code)() == 7 << 11);
}

int main(int argc, char **argv) {
    State first;
    SAVE(first);
    CHECK(!memcmp(&first, &FRESH, 5) && first.mxcsr == FRESH.mxcsr);
    CHECK(!memcmp(first.stack, FRESH.stack, sizeof first.stack));
    if (argc > 1) return failures;
    for (int i = 0; i < 8; i++) {
        memset(odd.stack[i], 0x81 + i, 10);
        memset(odd.xmm[i], 0x11 + i, 16);
    }
    signals();
    traps();
    rewriting();
    tasks(argv[0]);
    return finish();
}
