/* The runner's part for MIPS32. $26 and $27 are the kernel's, and serve here. */
struct registers {
    uint64_t fpr[32];
    uint32_t gpr[32], hi[4], lo[4], fcsr, dsp_control;
};

#define BREAKPOINT 0x0000000d

void save(void);

#define QUOTED(text) #text
#define TEXT(macro) QUOTED(macro)
#define GENERAL "1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,28,29,30,31"
#define KEPT "16,17,18,19,20,21,22,23,28,29,30,31"
#define EVEN "0,2,4,6,8,10,12,14,16,18,20,22,24,26,28,30"
#if __mips_fpr == 64
#define FLOATS EVEN ",1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31"
#else
/* An even register's doubleword holds the next register too. */
#define FLOATS EVEN
#endif

/* The runner itself keeps nothing in floating-point registers. */
__asm__(".set push; .set noreorder; .set noat; .set dspr2\n"
        ".lcomm caller, 128\n"
        ".text\n"
        ".globl run, save\n"
        "run: lui $26, %hi(caller); addiu $26, %lo(caller)\n"
        ".irp n, 4," KEPT "; sw $\\n, 4 * \\n($26); .endr\n"
        "move $26, $4\n"
        ".irp n," FLOATS "; ldc1 $f\\n, 8 * \\n($26); .endr\n"
        ".irp n, 0,1,2,3; lw $2, 384 + 4 * \\n($26); mthi $2, $ac\\n\n"
        "lw $2, 400 + 4 * \\n($26); mtlo $2, $ac\\n; .endr\n"
        "lw $2, 416($26); ctc1 $2, $31; lw $2, 420($26); wrdsp $2\n"
        ".irp n," GENERAL "; lw $\\n, 256 + 4 * \\n($26); .endr\n"
        "li $26, " TEXT(CODE) "; jr $26; nop\n"
        "save: lui $27, %hi(caller); addiu $27, %lo(caller); lw $26, 16($27)\n"
        ".irp n, 0," GENERAL "; sw $\\n, 256 + 4 * \\n($26); .endr\n"
        ".irp n," FLOATS "; sdc1 $f\\n, 8 * \\n($26); .endr\n"
        ".irp n, 0,1,2,3; mfhi $2, $ac\\n; sw $2, 384 + 4 * \\n($26)\n"
        "mflo $2, $ac\\n; sw $2, 400 + 4 * \\n($26); .endr\n"
        "cfc1 $2, $31; sw $2, 416($26); ctc1 $0, $31; rddsp $2; sw $2, 420($26)\n"
        ".irp n," KEPT "; lw $\\n, 4 * \\n($27); .endr\n"
        "jr $31; nop\n"
        ".set pop");

static void write_exit(uint8_t *at)
{
    uint32_t jump[] = {2 << 26 | ((uintptr_t)save >> 2 & 0x3ffffff), 0};
    memcpy(at, jump, sizeof jump);
}

static uintptr_t divert(ucontext_t *context)
{
    uintptr_t pc = context->uc_mcontext.pc;
    context->uc_mcontext.pc = (uintptr_t)save;
    /* Returning from the handler must put back what it changes. */
    __asm__ volatile(".set push; .set dspr2; wrdsp $0; .irp n, 0,1,2,3; mult $ac\\n, $0, $0; .endr\n"
                     "mtc1 $0, $f0; mthc1 $0, $f2; .set pop" ::: "hi", "lo");
    return pc;
}
