/* Faults of SSE instructions in the middle of a block, which a handler mends before it returns. */
#define _GNU_SOURCE
#include <emmintrin.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifdef __x86_64__
#define MXCSR(context) (context)->uc_mcontext.fpregs->mxcsr
#define POINTER REG_RSI
#else
#define MXCSR(context) ((struct _fpstate *)(context)->uc_mcontext.fpregs)->mxcsr
#define POINTER REG_ESI
#endif
#define ARITHMETIC_FLAGS 0x8d5

static char pages[2][4096] __attribute__((aligned(4096)));

static void on_fault(int number, siginfo_t *info, void *pointer)
{
    ucontext_t *context = pointer;
    greg_t *registers = context->uc_mcontext.gregs;
    printf("signal %d code %d trap %d flags %x, ", number, info->si_code,
           (int)registers[REG_TRAPNO], (int)registers[REG_EFL] & ARITHMETIC_FLAGS);
    if (number == SIGFPE) {
        MXCSR(context) |= _MM_MASK_MASK;
    } else if (info->si_code == SI_KERNEL) {
        registers[POINTER] &= ~15;
    } else {
        printf("stored %d, ", pages[0][4095 - 8]);
        mprotect(pages[1], sizeof pages[1], PROT_READ | PROT_WRITE);
    }
}

/* The flags are those of 1 - 2 when the instruction begins. */
#define RUN(instruction, a, b, address, unmasked)                                                  \
    do {                                                                                           \
        __m128d result = _mm_set1_pd(a);                                                           \
        char *place = address;                                                                     \
        unsigned char below;                                                                       \
        _mm_setcsr(_MM_MASK_MASK & ~(unmasked));                                                   \
        __asm__ volatile("mov $1, %%ecx; cmp $2, %%ecx; " instruction "; setb %1"                  \
                         : "+x"(result), "=a"(below), "+S"(place)                                  \
                         : "x"(_mm_set1_pd(b))                                                     \
                         : "ecx", "memory");                                                       \
        unsigned raised = _MM_GET_EXCEPTION_STATE();                                               \
        printf("gives %g %g below %d raised %02x\n", result[0], result[1], below, raised);         \
    } while (0)

int main(void)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGFPE, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
    RUN("divsd %3, %0", 1, 0, NULL, _MM_MASK_DIV_ZERO);
    RUN("mulpd %3, %0", 1e300, 1e300, NULL, _MM_MASK_OVERFLOW);
    RUN("mulsd %3, %0", 1e-300, 1e-300, NULL, _MM_MASK_UNDERFLOW);
    RUN("divpd %3, %0", 1, 3, NULL, _MM_MASK_INEXACT);
    RUN("sqrtsd %3, %0", 1, -1, NULL, _MM_MASK_INVALID);
    RUN("comisd %3, %0", 1, 1e-320, NULL, _MM_MASK_DENORM);
    RUN("addpd (%2), %0", 5, 0, pages[0] + 8, 0);
    mprotect(pages[1], sizeof pages[1], PROT_READ);
    RUN("movups %0, (%2)", 0x1.0101010101010p0, 0, pages[1] - 12, 0);
}
