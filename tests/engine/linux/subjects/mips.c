/* What Linux does on MIPS and qemu-user does not, by arch/mips/kernel. */
#include "../guests/check.h"

#include <pthread.h>
#include <setjmp.h>
#include <sys/prctl.h>
#include <sys/sysmips.h>
#include <ucontext.h>

static unsigned char packet[16] __attribute__((aligned(8))) = {0, 1, 2, 3, 4, 5, 6, 7};
static sigjmp_buf escape;
static siginfo_t caught;
static mcontext_t interrupted;
static uint32_t *pages;

static __attribute__((noipa)) unsigned word_at(const void *place) { return *(unsigned *)place; }

static void on_signal(int number, siginfo_t *info, void *context) {
    caught = *info;
    interrupted = ((ucontext_t *)context)->uc_mcontext;
    siglongjmp(escape, 1);
}

#define RAISES(number, ...) \
    (sigsetjmp(escape, 1) ? caught.si_signo == (number) : ({ __VA_ARGS__; 0; }))

static int traps_misaligned(void) { return RAISES(SIGBUS, word_at(packet + 2)); }

static void misaligned_accesses(char *program) {
    CHECK(word_at(packet + 2) == 0x05040302);
    CHECK(sysmips(MIPS_FIXADE, 0, 0, 0) == 0);
    CHECK(traps_misaligned() && caught.si_code == SI_KERNEL && word_at(packet + 4) == 0x07060504);
    CHECK(RAISES(SIGBUS, __asm__ volatile("sdc1 $f0, 4(%0)" : : "r"(packet))) && packet[4] == 4);
    CHECK(passed(CHILD(CHECK(traps_misaligned()))));
    CHECK(passed(CHILD(execl(program, program, "traps", NULL); _exit(1))));
    CHECK(sysmips(MIPS_FIXADE, 1, 0, 0) == 0 && !traps_misaligned());
    FAILS(sysmips(MIPS_FIXADE, 4, 0, 0), EINVAL);
    static int word = 5;
    CHECK(sysmips(MIPS_ATOMIC_SET, (int)&word, 7, 0) == 5 && word == 7);
}

/* Gives the count, which it reads in the slot of a branch that is taken or not. */
static __attribute__((noipa)) unsigned count_in_slot(int taken) {
    unsigned count, fell_through = 0;
    __asm__ volatile(".set push; .set noreorder; bnez %2, 1f; rdhwr %0, $2; li %1, 1; 1: .set pop"
                     : "=&r"(count), "+&r"(fell_through) : "r"(taken));
    CHECK(fell_through == !taken);
    return count;
}

static void counter(void) {
    unsigned first, resolution;
    __asm__ volatile("rdhwr %0, $2; rdhwr %1, $3" : "=r"(first), "=r"(resolution));
    usleep(1000);
    unsigned second = count_in_slot(1), third = count_in_slot(0);
    CHECK(second - first >= 1000000 / resolution && second - first < 1100000 / resolution);
    CHECK(third > second);
}

static void allow_second_page(int number, siginfo_t *info, void *context) {
    interrupted = ((ucontext_t *)context)->uc_mcontext;
    mprotect(pages + 1024, 4096, PROT_READ | PROT_EXEC);
}

static void delay_slot_in_another_page(void) {
    pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pages[1023] = 0x03e00008; /* jr $ra */
    pages[1024] = 0x2402002a; /* li $v0, 42 */
    mprotect(pages + 1024, 4096, PROT_NONE);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = allow_second_page, .sa_flags = SA_SIGINFO}, 0);
    CHECK(((int (*)(void))(pages + 1023))() == 42 && interrupted.pc == (uintptr_t)(pages + 1023));
}

static void frame(void) {
    double value = 1.0 / 3;
    CHECK(RAISES(SIGTRAP, __asm__ volatile(".set push; .set dsp; ldc1 $f4, %0; mtlo %1, $ac2; break; .set pop"
                                           : : "m"(value), "r"(77) : "$f4")));
    CHECK(interrupted.fpregs.fp_r.fp_dregs[4] == value && interrupted.lo2 == 77);
}

static int has_wide_registers(void) {
    unsigned upper;
    /* With pairs, the second register is the first's upper half. */
    __asm__ volatile(".set push; .set oddspreg; mtc1 %1, $f3; mthc1 $0, $f2; mfc1 %0, $f3; .set pop"
                     : "=r"(upper) : "r"(1) : "$f2");
    return upper;
}

static pthread_barrier_t barrier;

static void *wait_for_new_mode(void *unused) {
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return (void *)has_wide_registers();
}

static void register_modes(void) {
    int wide = __mips_fpr == 64;
    CHECK(has_wide_registers() == wide && prctl(PR_GET_FP_MODE) == wide * PR_FP_MODE_FR);
    FAILS(prctl(PR_SET_FP_MODE, PR_FP_MODE_FR | PR_FP_MODE_FRE), EOPNOTSUPP);
    pthread_t thread;
    void *other_is_wide;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, wait_for_new_mode, NULL);
    pthread_barrier_wait(&barrier);
    CHECK(prctl(PR_SET_FP_MODE, PR_FP_MODE_FR) == 0 && has_wide_registers());
    pthread_barrier_wait(&barrier);
    CHECK(pthread_join(thread, &other_is_wide) == 0 && other_is_wide);
}

int main(int argc, char **argv) {
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    if (argc > 1)
        return !traps_misaligned();
    misaligned_accesses(argv[0]);
    counter();
    delay_slot_in_another_page();
    frame();
    register_modes();
    return finish();
}
