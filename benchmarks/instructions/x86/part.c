/* The runner's part for x86-64 and i386. */
#include <asm/ldt.h>
#include <asm/prctl.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BREAKPOINT 0xcccccccc
#define TRAP_FLAG 0x100

struct registers {
    /* As `fxsave` leaves them. */
    uint8_t x87_words[6], last_x87_instruction[18];
    uint32_t mxcsr, mxcsr_mask;
    uint8_t stack_and_vectors[480];
    uint32_t flags;
    /* If not 0, the base of the segment that libc leaves free: GS, or FS on i386. */
    uint32_t segment_base;
    /* ES, DS and that segment, afterwards. */
    uint16_t selectors[4];
    /* From a signal's context. */
    uint32_t trap, error, trap_flags, unused;
    uintptr_t general[sizeof(uintptr_t) * 2];
};
_Static_assert(offsetof(struct registers, flags) == 512 &&
               offsetof(struct registers, selectors) == 520 &&
               offsetof(struct registers, general) == 544, "the assembly has these numbers");

#ifdef __x86_64__
#define REG_PC REG_RIP
__asm__(".set WORD, 8\n"
        ".macro each_register action\n"
        "  .set place, 544\n"
        "  .irp name, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15\n"
        "  .set place, place + WORD; \\action %\\name\n"
        "  .endr\n"
        ".endm");
#define AX "%rax"
#define CX "%rcx"
#define SP "%rsp"
#define FREE_SEGMENT "%gs"
#define DATA_SELECTOR "$0"

static void set_segment_base(uint32_t base)
{
    syscall(SYS_arch_prctl, ARCH_SET_GS, (uintptr_t)base);
}
#else
#define REG_PC REG_EIP
__asm__(".set WORD, 4\n"
        ".macro each_register action\n"
        "  .set place, 544\n"
        "  .irp name, ecx, edx, ebx, esp, ebp, esi, edi\n"
        "  .set place, place + WORD; \\action %\\name\n"
        "  .endr\n"
        ".endm");
#define AX "%eax"
#define CX "%ecx"
#define SP "%esp"
#define FREE_SEGMENT "%fs"
#define DATA_SELECTOR "%ss"

static void set_segment_base(uint32_t base)
{
    struct user_desc segment = {13, base, 0xfffff, .seg_32bit = 1, .limit_in_pages = 1};
    syscall(SYS_set_thread_area, &segment);
    __asm__ volatile("mov %0, %%fs" : : "r"(segment.entry_number << 3 | 3));
}
#endif

__attribute__((used)) static struct registers *running;
__attribute__((used)) static uintptr_t kept_ax, kept[sizeof(uintptr_t) * 2];
__attribute__((used)) static const uintptr_t entry = CODE;
__attribute__((used)) static const uint32_t default_mxcsr = 0x1f80;
void load_and_run(void), save(void);

/* The code may have changed DS, so the saving goes through SS. */
__asm__(".pushsection .text\n"
        ".macro keep name; mov \\name, kept + place - 544; .endm\n"
        ".macro bring_back name; mov kept + place - 544, \\name; .endm\n"
        ".macro load name; mov place(" AX "), \\name; .endm\n"
        ".macro store name; mov \\name, %ss:place(" AX "); .endm\n"
        "load_and_run:\n"
        "  each_register keep\n"
        "  mov running, " AX "; fxrstor (" AX ")\n"
        "  mov 512(" AX "), %ecx; push " CX "; popf\n"
        "  each_register load\n"
        "  mov 544(" AX "), " AX "; jmp *entry\n"
        "save:\n"
        "  mov " AX ", %ss:kept_ax; mov %ss:running, " AX "\n"
        "  each_register store\n"
        "  mov %es, %ss:520(" AX "); mov %ds, %ss:522(" AX ")\n"
        "  mov " FREE_SEGMENT ", %ss:524(" AX ")\n"
        "  mov " DATA_SELECTOR ", %ecx; mov %ecx, %ds; mov %ecx, %es\n"
        "  mov $0, %ecx; mov %ecx, " FREE_SEGMENT "\n"
        "  each_register bring_back\n"
        "  pushf; pop " CX "; mov %ecx, 512(" AX "); push $0; popf\n"
        "  mov kept_ax, " CX "; mov " CX ", 544(" AX ")\n"
        "  fxsave (" AX "); fninit; ldmxcsr default_mxcsr\n"
        "  ret\n"
        ".popsection");

static void write_exit(uint8_t *at)
{
    int32_t distance = (uint8_t *)save - (at + 5);
    at[0] = 0xe9;
    memcpy(at + 1, &distance, sizeof distance);
}

void run(struct registers *registers)
{
    running = registers;
    if (registers->segment_base)
        set_segment_base(registers->segment_base);
    load_and_run();
    /* Intel's and AMD's chips differ in these. `fnstenv` shows the first on both. */
    memset(registers->last_x87_instruction, 0, sizeof registers->last_x87_instruction);
    registers->mxcsr_mask = 0;
}

static uintptr_t divert(ucontext_t *context)
{
    greg_t *saved = context->uc_mcontext.gregs;
    uintptr_t pc = saved[REG_PC];
    running->trap = saved[REG_TRAPNO];
    running->error = saved[REG_ERR];
    running->trap_flags = saved[REG_EFL] & ~0xcd5;
    saved[REG_PC] = (uintptr_t)save;
    saved[REG_EFL] &= ~TRAP_FLAG;
    return pc;
}
