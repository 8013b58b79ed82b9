/* Branches, interrupts and single steps. */
#include "mends.h"
#include "site.h"

/* What the error code of a fault has beside a vector that a program may not raise. */
#define OF_INTERRUPT_TABLE 2
/* Tells the kernel that a debug exception, which has no error code, is no single step. */
#define BY_INT1 1

static bool is_near_branch(const X86Instruction *instruction)
{
    switch (instruction->opcode) {
    case 0x70 ... 0x7f: case 0x0f80 ... 0x0f8f: case 0xe0 ... 0xe3: return true;
    case 0xc2: case 0xc3: case 0xe8: case 0xe9: case 0xeb: return true;
    case 0xff: return instruction->digit == 2 || instruction->digit == 4;
    default: return false;
    }
}

/* In 64-bit code Intel's chips have no branches of 16 bits. Unicorn follows AMD's. */
static bool ignore_branch_size(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    return instruction->has_66 && x86_is_64_bit() && is_near_branch(instruction) &&
           x86_drop_prefix(site, 0x66);
}

static void add_to_sp(int bytes)
{
    Value sp = x86_register(X86_SP);
    EMIT(add_i64, sp, sp, emit_constant(bytes));
    if (!x86_is_64_bit())
        EMIT(ext32u_i64, sp, sp);
}

static void correct_near_return(Editor *self, Access *access)
{
    emit_access(access);
    add_to_sp(0x10000);
}

static void correct_far_return(Editor *self, Call *call)
{
    /* Only the helper of `retf` has three arguments; the last is the count. */
    if (call->count == 3)
        EMIT(and_i32, call->arguments[2], call->arguments[2], emit_constant_32(0xffff));
    emit_call(call);
}

/* A return's count of bytes has no sign. */
static bool release_unsigned_count(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    if ((instruction->opcode | 8) != 0xca || instruction->immediate < 0x8000)
        return false;
    Editor near = {.access = correct_near_return}, far = {.call = correct_far_return};
    site_translate_edited(site, instruction->opcode == 0xc2 ? &near : &far);
    return true;
}

static void trap_at(X86State *state, uint64_t next_pc)
{
    state->ip = next_pc;
    x86_raise(X86_DEBUG, BY_INT1, 0);
}

/* Linux lets a program raise only three vectors. Unicorn allows all, and lacks `int1`. */
static bool check_interrupt(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    uint64_t vector = instruction->immediate;
    if (instruction->opcode == 0xcd && vector != 3 && vector != 4 && vector != 0x80)
        return x86_fault(site, X86_PROTECTION_FAULT, vector << 3 | OF_INTERRUPT_TABLE);
    if (instruction->opcode != 0xf1)
        return false;
    x86_emit_stored_flags(site);
    EMIT_CALL(trap_at, READS_REGISTERS, NULL, emit_global("env"),
              emit_constant(site->pc + instruction->length));
    site_end_block(site);
    return true;
}

static uint64_t all_flags(const X86State *state)
{
    return state->flags | state->flags_source | (state->direction & X86_DF);
}

/* `syscall` leaves the return address in RCX, and the flags in R11. */
static bool save_for_syscall(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    if (instruction->opcode != 0x0f05)
        return false;
    x86_emit_plain_flags(site);
    EMIT_CALL(all_flags, READS_REGISTERS, x86_register(11), emit_global("env"));
    EMIT(mov_i64, x86_register(X86_CX), emit_constant(site->pc + instruction->length));
    return false;
}

static void no_step(X86State *state) {}

/* The step after `syscall` would be taken in place of the call. Linux takes none there. */
static void skip_step_after_syscall(void)
{
    emit_swap("helper_rechecking_single_step", no_step, IGNORES_REGISTERS);
}

/* `pause` leaves its block before the step. */
static bool step_over_pause(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    if (!(site->flags & X86_TF) || instruction->opcode != 0x90 || instruction->rex & X86_REX_B)
        return false;
    x86_translate_nothing(site);
    return true;
}

const Mend x86_control_mends[] = {
    {"x86-branch-size", .translate = ignore_branch_size},
    {"x86-return-count", .translate = release_unsigned_count},
    {"x86-interrupts", .translate = check_interrupt},
    {"x86-syscall", .translate = save_for_syscall},
    {"x86-single-step", skip_step_after_syscall, step_over_pause},
    {0},
};
