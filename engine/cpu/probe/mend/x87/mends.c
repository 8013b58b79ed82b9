/* Unicorn's x87 sets next to no flags, never traps, ignores empty registers, and calculates its
 * remainders and transcendental functions in double precision. So none of it is used.
 */
#include "mends.h"

#include "../x86/site.h"
#include "control.h"
#include "forms.h"

#define FWAIT 0x9b
#define AT(field) NUMBER(offsetof(X86State, field))

/* An exception that is pending comes before a fault of the operand. */
static void emit_wait(Value env)
{
    EMIT_CALL(x87_wait, READS_REGISTERS, NULL, env);
}

static Value eight_further(Value linear)
{
    Value sum = emit_constant(8);
    EMIT(add_i64, sum, linear, sum);
    return sum;
}

static void emit_action(Site *site, const Form *form, Value env)
{
    Value low = emit_constant(0), high = emit_constant(0);
    if (form->kind != ACTS)
        x86_emit_plain_flags(site);
    if (x86_at(site)->has_memory) {
        unsigned size = format_bytes(form->plan.format);
        emit_wait(env);
        Value linear = x86_emit_linear(site);
        x86_emit_access(low, linear, size > 8 ? 8 : size, false);
        if (size > 8)
            x86_emit_access(high, eight_further(linear), size - 8, false);
    }
    Effect effect = form->kind == WRITES_FLAGS ? CHANGES_REGISTERS : READS_REGISTERS;
    EMIT_CALL(form->function, effect, NULL, env, emit_constant(AS(int64_t, form->plan)), low, high,
              emit_constant((intptr_t)form->how));
}

static void emit_store(Site *site, const Form *form, Value env)
{
    unsigned size = format_bytes(form->plan.format);
    Value plan = emit_constant(AS(int64_t, form->plan)), value = emit_constant(0);
    Value linear = x86_emit_linear(site);
    EMIT_CALL(x87_begin_store, READS_REGISTERS, value, env, plan, linear);
    x86_emit_access(value, linear, size > 8 ? 8 : size, true);
    if (size > 8) {
        EMIT(ld_i64, value, env, AT(x87_operand.significand));
        x86_emit_access(value, eight_further(linear), size - 8, true);
    }
    EMIT_CALL(x87_end_store, IGNORES_REGISTERS, NULL, env, plan);
}

/* For a handler of exceptions, which come one instruction late. */
static void emit_last_instruction(Site *site, Value env)
{
    const X86Instruction *instruction = x86_at(site);
    const X86Segment *code = &((const X86State *)site->env)->segments[X86_CS];
    uint32_t opcode = instruction->opcode % 8 << 8 | instruction->modrm;
    /* The selector follows the opcode. */
    EMIT(st_i32, emit_constant_32(code->selector << 16 | opcode), env, AT(x87_opcode));
    EMIT(st_i64, emit_constant(site->pc - code->base), env, AT(x87_ip));
    if (!instruction->has_memory)
        return;
    Value selector = emit_constant_32(0);
    size_t segment = offsetof(X86State, segments) + instruction->address.segment * sizeof *code;
    EMIT(ld_i32, selector, env, NUMBER(segment));
    EMIT(st_i32, selector, env, AT(x87_data_selector));
    EMIT(st_i64, x86_emit_offset(site), env, AT(x87_data_address));
}

static void emit_word(Site *site, const Form *form, Value env)
{
    Value word = emit_constant(0);
    if (form->kind == STORES_WORD) {
        EMIT_CALL(form->function, IGNORES_REGISTERS, word, env);
        x86_emit_access(word, x86_emit_linear(site), 2, true);
    } else {
        emit_wait(env);
        x86_emit_access(word, x86_emit_linear(site), 2, false);
        EMIT_CALL(form->function, IGNORES_REGISTERS, NULL, env, word);
    }
}

static bool carry_out(Site *site, Form form)
{
    Value env = emit_global("env");
    switch (form.kind) {
    case UNDEFINED:
        return x86_fault(site, X86_INVALID_OPCODE, 0);
    case ACTS: case READS_FLAGS: case WRITES_FLAGS:
        emit_action(site, &form, env);
        emit_last_instruction(site, env);
        break;
    case STORES:
        emit_store(site, &form, env);
        emit_last_instruction(site, env);
        break;
    case IGNORED:
        break;
    case CONTROLS:
        EMIT_CALL(form.function, CHANGES_REGISTERS, NULL, env);
        break;
    case LOADS_WORD: case STORES_WORD:
        emit_word(site, &form, env);
        break;
    case TRANSFERS:
        EMIT_CALL(form.function, READS_REGISTERS, NULL, env, x86_emit_linear(site),
                  emit_constant(x86_at(site)->operand_size));
    }
    x86_translate_nothing(site);
    return true;
}

static bool take_x87(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    if (instruction->opcode == FWAIT)
        return carry_out(site, (Form){CONTROLS, x87_wait});
    return instruction->opcode >= 0xd8 && instruction->opcode <= 0xdf &&
           carry_out(site, x87_form(instruction->opcode, instruction->modrm));
}

/* Unicorn's `fxsave` and `fxrstor` lose the last instruction, take any MXCSR and any pending
 * exception on trust, and leave their work half done at a fault.
 */
static bool take_fxsave(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    if (instruction->opcode != 0x0fae || !instruction->has_memory || instruction->digit > 1)
        return false;
    Transfer *transfer = instruction->digit ? x87_load_extended : x87_save_extended;
    return carry_out(site, (Form){instruction->selector ? UNDEFINED : TRANSFERS, transfer});
}

const Mend x87_mends[] = {
    {"x87", .translate = take_x87},
    {"fxsave", .translate = take_fxsave},
    {0},
};
