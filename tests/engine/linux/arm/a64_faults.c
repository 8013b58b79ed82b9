/* ESR's values are those of the Arm Architecture Reference Manual. */
#include "catch.h"

static uint64_t syndrome(void) {
    for (struct _aarch64_ctx *record = (void *)machine.__reserved; record->magic;
         record = (void *)((char *)record + record->size))
        if (record->magic == ESR_MAGIC) return ((struct esr_context *)record)->esr;
    return 0;
}

/* With SP at x9 for the while. */
#define ON_SP(sp, code) asm volatile("mov x10, sp; mov x9, %0\n" code "\nmov sp, x10" :: "r"(sp) : "x9", "x10", "memory")

/* The C library's `clone` would align the stack. The child uses it, and exits. */
static pid_t clone_at(char *stack) {
    register long result asm("x0") = SIGCHLD, number asm("x8") = SYS_clone;
    register char *second asm("x1") = stack;
    asm volatile("svc 0; cbnz x0, 1f; ldr xzr, [sp]; mov x8, %3; svc 0; 1:"
                 : "+r"(result) : "r"(number), "r"(second), "i"(SYS_exit) : "memory");
    return result;
}

/* Each in a process of its own, since the first misaligned SP changes how a thread is watched. */
static void stack_pointer(char *middle) {
#define FAULTS(code, address) CHECK(passed(CHILD(RAISED(ON_SP(middle, code)); CHECK(IS(SIGBUS, BUS_ADRALN, address) && syndrome() == 0x9a000000))))
    FAULTS("mov sp, x9; sub sp, sp, #8; str xzr, [sp]", middle - 8);
    FAULTS("sub sp, x9, #8; b 1f; 1: ldr xzr, [sp, #8]", middle - 8);
    FAULTS("mov sp, x9; str xzr, [sp, #-8]!; str xzr, [sp, #-8]!", middle - 8);
    FAULTS("mov sp, x9; stp xzr, xzr, [sp], #24; ldrb wzr, [sp]", middle + 24);
    FAULTS("mov sp, x9; st1 {v0.8b}, [sp], #8; ldr xzr, [sp]", middle + 8);
    FAULTS("mov sp, x9; mov x9, #4; add sp, sp, x9; ldr xzr, [sp]", middle + 4);
    FAULTS("orr sp, x9, #2; ldr xzr, [sp]", middle + 2);
    int status;
    signal(SIGBUS, SIG_DFL);
    CHECK(waitpid(clone_at(middle + 8), &status, 0) > 0);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGBUS);
    /* It may be misaligned while it is no base, and a prefetch does not count. */
    CHECK(!RAISED(ON_SP(middle, "sub sp, x9, #8; prfm pldl1keep, [sp]; sub sp, sp, #8; str xzr, [sp]")));
}

int main(int argc, char **argv) {
    catch_faults(0);
    char *data = page(PROT_READ | PROT_WRITE), *constant = page(PROT_READ), *locked = page(PROT_NONE);
    int linux_only = argc == 1;

    RAISED(asm volatile("ldar wzr, [%0]" :: "r"(data + 2)));
    CHECK(IS(SIGBUS, BUS_ADRALN, data + 2));
    CHECK(!linux_only || (syndrome() == 0x92000021 && machine.fault_address == (uintptr_t)data + 2));
    RAISED(asm volatile("stlr xzr, [%0]" :: "r"(data + 4)));
    CHECK(IS(SIGBUS, BUS_ADRALN, data + 4) && (!linux_only || syndrome() == 0x92000061));

    RAISED((void)*(volatile char *)locked);
    CHECK(IS(SIGSEGV, SEGV_ACCERR, locked) && (!linux_only || syndrome() == 0x92000007));
    RAISED((void)*(volatile char *)constant; *(volatile char *)constant = 1);
    CHECK(IS(SIGSEGV, SEGV_ACCERR, constant) && (!linux_only || syndrome() == 0x9200004f));
    RAISED(*data = 0; ((void (*)(void))data)());
    CHECK(IS(SIGSEGV, SEGV_ACCERR, data) && (!linux_only || syndrome() == 0x8200000f));

    RAISED(asm volatile("brk #7"));
    CHECK(IS(SIGTRAP, TRAP_BRKPT, machine.pc) && *(uint32_t *)machine.pc == 0xd42000e0);
    if (linux_only) {
        RAISED(asm volatile("udf #7"));
        CHECK(IS(SIGILL, ILL_ILLOPC, machine.pc) && *(uint32_t *)machine.pc == 7 && !syndrome());
        /* It ranks above the fault of the fetch. */
        RAISED(((void (*)(void))(locked + 1))());
        CHECK(IS(SIGBUS, BUS_ADRALN, locked + 1) && syndrome() == 0x8a000000);
        stack_pointer(data + 2048);
    }
    return finish();
}
