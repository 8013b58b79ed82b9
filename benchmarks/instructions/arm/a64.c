/* The runner's part for AArch64. */

struct registers {
    uint64_t v[32][2];
    /* The last is SP. */
    uint64_t x[32];
    uint64_t nzcv, fpcr, fpsr, padding;
};

/* udf #0 */
#define BREAKPOINT 0

void save(void);

#define CALLEE_SAVED "19,20,21,22,23,24,25,26,27,28,29,30"
#define ALL_BUT_X0 "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18," CALLEE_SAVED

/* No register is free when a case ends, so the thread pointer holds x0 for a moment. */
__asm__(".bss\n .balign 8\n"
        "kept: .space 24\n" /* the registers' address, SP and the thread pointer */
        ".text\n"
        ".macro callee_saved move\n"
        "  .irp n," CALLEE_SAVED "\n \\move x\\n, [sp, #8 * \\n]\n .endr\n"
        "  .irp n,8,9,10,11,12,13,14,15\n \\move d\\n, [sp, #8 * \\n]\n .endr\n"
        ".endm\n"
        ".macro all_but_x0 move\n"
        "  .irp n,0," ALL_BUT_X0 ",31\n \\move q\\n, [x0, #16 * \\n]\n .endr\n"
        "  .irp n," ALL_BUT_X0 "\n \\move x\\n, [x0, #512 + 8 * \\n]\n .endr\n"
        ".endm\n"
        ".global run, save\n"
        "run:\n"
        "  sub sp, sp, #256\n callee_saved str\n"
        "  adrp x1, kept\n add x1, x1, :lo12:kept\n"
        "  mov x2, sp\n mrs x3, tpidr_el0\n stp x0, x2, [x1]\n str x3, [x1, #16]\n"
        "  msr tpidr_el0, xzr\n clrex\n"
        "  ldr x1, [x0, #760]\n mov sp, x1\n"
        "  ldr x1, [x0, #768]\n msr nzcv, x1\n"
        "  ldr x1, [x0, #776]\n msr fpcr, x1\n"
        "  ldr x1, [x0, #784]\n msr fpsr, x1\n"
        "  all_but_x0 ldr\n ldr x0, [x0, #512]\n"
        "  b code\n"
        "save:\n"
        "  msr tpidr_el0, x0\n adrp x0, kept\n ldr x0, [x0, :lo12:kept]\n"
        "  all_but_x0 str\n"
        "  mrs x1, tpidr_el0\n str x1, [x0, #512]\n"
        "  mov x1, sp\n str x1, [x0, #760]\n"
        "  mrs x1, nzcv\n str x1, [x0, #768]\n"
        "  mrs x1, fpcr\n str x1, [x0, #776]\n"
        "  mrs x1, fpsr\n str x1, [x0, #784]\n"
        "  adrp x1, kept\n add x1, x1, :lo12:kept\n ldp x2, x3, [x1, #8]\n"
        "  mov sp, x2\n msr tpidr_el0, x3\n msr fpcr, xzr\n"
        "  callee_saved ldr\n add sp, sp, #256\n ret\n");

static void write_exit(uint8_t *at)
{
    *(uint32_t *)at = 0x14000000 | ((uint8_t *)save - at) / 4;
}

static uintptr_t divert(ucontext_t *context)
{
    uintptr_t pc = context->uc_mcontext.pc;
    context->uc_mcontext.pc = (uintptr_t)save;
    return pc;
}
