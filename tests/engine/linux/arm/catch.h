/* Catches a fault, and keeps what its handler was given.
 * With an argument, a guest leaves out what qemu-user does otherwise than Linux. */
#include "../guests/check.h"

#include <setjmp.h>

static sigjmp_buf resume;
static siginfo_t info;
static mcontext_t machine;

static void on_fault(int number, siginfo_t *given, void *context) {
    info = *given;
    machine = ((ucontext_t *)context)->uc_mcontext;
    siglongjmp(resume, 1);
}

static inline void catch_faults(int flags) {
    static char stack[1 << 16];
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK | flags};
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    for (int number = SIGILL; number <= SIGSEGV; number++) sigaction(number, &action, NULL);
}

/* Gives the signal that the statements raise, or 0. */
#define RAISED(...) ({ info.si_signo = 0; if (!sigsetjmp(resume, 1)) { __VA_ARGS__; } info.si_signo; })
#define IS(number, code, address) (info.si_signo == (number) && info.si_code == (code) && info.si_addr == (void *)(address))

static inline char *page(int protection) {
    return mmap(NULL, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
