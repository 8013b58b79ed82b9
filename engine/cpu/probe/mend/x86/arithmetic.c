/* Results, flags and faults of general-purpose instructions. */
#include "mends.h"
#include "site.h"

static Value copy_of(Value value)
{
    Value copy = emit_constant(0);
    EMIT(mov_i64, copy, value);
    return copy;
}

/* QEMU's last result, from which it works out ZF. */
static Value low_half_of_result(void)
{
    Value half = emit_constant(0);
    EMIT(ext32u_i64, half, emit_global("cc_dst"));
    return half;
}

static void choose(Value result, Value tested, Value if_zero, Value otherwise)
{
    EMIT(movcond_i64, result, tested, emit_constant(0), if_zero, otherwise, NUMBER(IF_EQUAL));
}

/* An address that is relative to RIP counts from before the immediate of `shld` and `shrd`. */
static bool count_immediate(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    if ((instruction->opcode | 8) != 0x0fac || !instruction->address.is_relative)
        return false;
    uint8_t code[X86_LONGEST];
    uint32_t displacement = instruction->address.displacement + 1u;
    x86_fetch(site, code);
    memcpy(code + instruction->displacement_at, &displacement, sizeof displacement);
    x86_translate_as(site, code, instruction->length);
    return true;
}

/* `lock neg` takes its flags from the old value. No other thread runs within an instruction. */
static bool unlock_neg(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    return instruction->has_lock && (instruction->opcode | 1) == 0xf7 && instruction->digit == 3 &&
           x86_drop_prefix(site, 0xf0);
}

/* A `cmpxchg` of 32 bits clears the upper half of the register that it must not write. */
static bool keep_unwritten_register(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    if (instruction->opcode != 0x0fb1 || instruction->operand_size != 4 || !x86_is_64_bit() ||
        (!instruction->has_memory && instruction->rm == X86_AX))
        return false;
    Value ax = x86_register(X86_AX), old_ax = copy_of(ax);
    Value other = instruction->has_memory ? NULL : x86_register(instruction->rm);
    Value old_other = other ? copy_of(other) : NULL;
    site_translate(site);
    Value difference = low_half_of_result();
    choose(ax, difference, old_ax, ax);
    if (other)
        choose(other, difference, other, old_other);
    return true;
}

/* So do `bsf` and `bsr` when they find no bit. */
static bool keep_register_without_bit(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    if ((instruction->opcode | 1) != 0x0fbd || instruction->operand_size != 4 || !x86_is_64_bit())
        return false;
    /* With this prefix they are `tzcnt` and `lzcnt`, which always write. */
    if (instruction->repeat == 0xf3)
        return false;
    Value result = x86_register(instruction->reg), old = copy_of(result);
    site_translate(site);
    choose(result, low_half_of_result(), old, result);
    return true;
}

/* `cmpxchg8b`, `cmpxchg16b`, `loope` and `loopne` work out the flags of an earlier operation. */
static bool store_flags_first(Site *site)
{
    uint32_t opcode = x86_at(site)->opcode;
    if (opcode == 0x0fc7 || (opcode | 1) == 0xe1)
        x86_emit_stored_flags(site);
    return false;
}

static void probe(X86State *state, uint64_t address, unsigned size, bool writes)
{
    x86_probe(state, x86_is_64_bit() ? address : (uint32_t)address, size, writes, HOST_PC);
}

static void emit_probe(Value address, unsigned size, bool writes)
{
    EMIT_CALL(probe, READS_REGISTERS, NULL, emit_global("env"), address, emit_constant(size),
              emit_constant(writes));
}

static Value stack_address(Site *site, int offset)
{
    Value address = emit_constant(offset);
    EMIT(add_i64, address, x86_register(X86_SP), address);
    if (x86_is_64_bit())
        return address;
    if (!(site->flags & X86_STACK_32))
        EMIT(and_i64, address, address, emit_constant(0xffff));
    EMIT(add_i64, address, address, emit_global("ss_base"));
    return address;
}

static void note_plain_flags(Editor *self, Call *call)
{
    /* The only helper that `setcc` has write this variable works out all flags. */
    if (call->result == emit_global("cc_src"))
        x86_flags_are_plain();
    emit_call(call);
}

typedef struct {
    Editor editor;
    Value old_flags;
} Rotation;

static void store_before_new_flags(Editor *self, Access *access)
{
    Value flags = emit_global("cc_src"), new_flags = copy_of(flags);
    EMIT(mov_i64, flags, ((Rotation *)self)->old_flags);
    emit_access(access);
    EMIT(mov_i64, flags, new_flags);
}

/* `rcl`, `rcr` and `setcc` change the flags before their store. If that faults and a handler mends
 * it, as a garbage collector's does, they run again from the wrong flags.
 */
static bool keep_flags_until_stored(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    switch (instruction->has_memory ? instruction->opcode : 0) {
    case 0xc0: case 0xc1: case 0xd0 ... 0xd3:
        if ((instruction->digit | 1) != 3)
            return false;
        x86_emit_plain_flags(site);
        Rotation rotation = {{.access = store_before_new_flags}, copy_of(emit_global("cc_src"))};
        site_translate_edited(site, &rotation.editor);
        return true;
    case 0x0f90 ... 0x0f9f:
        site_translate_edited(site, &(Editor){.call = note_plain_flags});
        return true;
    default: return false;
    }
}

/* `clflush` does not fault on a byte that it cannot read, and a `movsxd` of 16 bits reads 32. */
static bool touch_the_right_bytes(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    if (instruction->opcode == 0x0fae && instruction->digit == 7 && instruction->has_memory)
        emit_probe(x86_emit_linear(site), 1, false);
    return instruction->opcode == 0x63 && instruction->operand_size == 2 && x86_is_64_bit() &&
           x86_translate_changed(site, instruction->opcode_at, 0x8b);
}

/* `enter` does not try the top of its frame, and with 16 bits it writes more than BP. */
static bool complete_enter(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    if (instruction->opcode != 0xc8)
        return false;
    unsigned size = instruction->operand_size == 2 ? 2 : lib.isa->register_bits / 8;
    unsigned room = instruction->immediate & 0xffff, level = instruction->immediate >> 16 & 31;
    emit_probe(stack_address(site, -size), size, true);
    emit_probe(stack_address(site, -(size * (level + 1) + room)), size, true);
    if (size != 2)
        return false;
    Value bp = x86_register(X86_BP), upper = emit_constant(~0xffff);
    EMIT(and_i64, upper, bp, upper);
    site_translate(site);
    EMIT(and_i64, bp, bp, emit_constant(0xffff));
    EMIT(or_i64, bp, bp, upper);
    return true;
}

const Mend x86_arithmetic_mends[] = {
    {"x86-relative-double-shift", .translate = count_immediate},
    {"x86-locked-neg", .translate = unlock_neg},
    {"x86-cmpxchg", .translate = keep_unwritten_register},
    {"x86-bit-scan", .translate = keep_register_without_bit},
    {"x86-stale-flags", .translate = store_flags_first},
    {"x86-flags-at-faults", .translate = keep_flags_until_stored},
    {"x86-untouched-memory", .translate = touch_the_right_bytes},
    {"x86-enter", .translate = complete_enter},
    {0},
};
