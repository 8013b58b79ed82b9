/* What Linux makes of 32-bit code's faults: arch/arm/mm/fault.c and alignment.c. */
#include "catch.h"

#include <sys/auxv.h>

#define WROTE (1 << 11)

static uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

/* The kernel carries these out. */
static void misaligned_words(char *data) {
    register uint32_t first asm("r2"), second asm("r3");
    memcpy(data, "abcdefghi", 9);
    asm volatile("ldrd %0, %1, [%2]" : "=r"(first), "=r"(second) : "r"(data + 1) : "memory");
    asm volatile("stm %2, {%0, %1}" :: "r"(first), "r"(second), "r"(data + 18) : "memory");
    CHECK(!memcmp(data + 18, "bcdefghi", 8));
}

static void timer(void) {
    uint32_t low, high, rate, others = 0;
    uint64_t before = nanoseconds();
    asm volatile("cmp %2, %2; ite eq; mrrceq p15, 1, %0, %1, c14; addne %2, #1"
                 : "=&r"(low), "=&r"(high), "+r"(others) :: "cc");
    uint64_t between = nanoseconds();
    uint32_t start = low;
    usleep(1000);
    asm volatile("mrrc p15, 1, %0, %1, c14; mrc p15, 0, %2, c14, c0, 0" : "=r"(low), "=r"(high), "=r"(rate));
    double seconds = (double)(low - start) / rate;
    CHECK(!others && seconds >= 1e-3 && seconds <= (nanoseconds() - before) * 1e-9 && between > before);
}

int main(int argc, char **argv) {
    catch_faults(0);
    char *data = page(PROT_READ | PROT_WRITE), *constant = page(PROT_READ), *locked = page(PROT_NONE);
    int linux_only = argc == 1;

    RAISED(asm volatile("vstr d0, [%0]" :: "r"(data + 2)));
    CHECK(IS(SIGBUS, BUS_ADRALN, data + 2) && (!linux_only || machine.error_code == (WROTE | 1)));
    RAISED(asm volatile("ldrex r0, [%0]" :: "r"(data + 1) : "r0"));
    CHECK(IS(SIGBUS, BUS_ADRALN, data + 1) && (!linux_only || machine.error_code == 1));
    RAISED(asm volatile("bkpt #7"));
    CHECK(IS(SIGTRAP, TRAP_BRKPT, machine.arm_pc));
#ifdef __thumb__
    CHECK(RAISED(asm volatile("udf #1")) == SIGTRAP && RAISED(asm volatile("udf.w #0")) == SIGTRAP);
#else
    CHECK(RAISED(asm volatile("udf #16")) == SIGTRAP);
#endif
    if (!linux_only) return finish();

    RAISED((void)*(volatile char *)locked);
    CHECK(machine.trap_no == 14 && machine.error_code == 7 && machine.fault_address == (uintptr_t)locked);
    RAISED((void)*(volatile char *)constant; *(volatile char *)constant = 1);
    CHECK(IS(SIGSEGV, SEGV_ACCERR, constant) && machine.error_code == (WROTE | 15));
    RAISED(asm volatile("udf #7"));
    CHECK(IS(SIGILL, ILL_ILLOPC, machine.arm_pc) && machine.trap_no == 6);
    CHECK(!RAISED(misaligned_words(data)));
    /* A core that can divide has the generic timer. */
    CHECK(RAISED(timer()) == (getauxval(AT_HWCAP) & HWCAP_ARM_IDIVA ? 0 : SIGILL));
    return finish();
}
