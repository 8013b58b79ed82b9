/* What the processor checks of an access beside its page, and the kinds of code segment. */
#include "mends.h"
#include "site.h"

/* Bits of a segment's attributes. */
enum {
    WRITABLE = 1 << 9,
    READABLE = 1 << 9,
    GROWS_DOWN = 1 << 10,
    IS_CODE = 1 << 11,
    PRESENT = 1 << 15,
    IS_BIG = 1 << 22,
};

typedef struct {
    Editor editor;
    const X86Instruction *instruction;
    uint32_t block_flags;
    unsigned accesses;
} Checker;

/* One constant for each access, since an instruction can have only so many. */
typedef union {
    struct {
        uint16_t segment, size;
        bool writes;
    };
    uint64_t word;
} Use;

static void check_alignment(uint64_t address, Use use)
{
    if (address % use.size)
        x86_raise(X86_ALIGNMENT_CHECK, 0, HOST_PC);
}

static bool allows(const X86Segment *segment, uint32_t offset, unsigned size, bool writes)
{
    uint32_t bits = segment->attributes;
    uint64_t last = (uint64_t)offset + size - 1;
    if (!(bits & PRESENT))
        return false;
    if (bits & IS_CODE)
        return !writes && bits & READABLE && last <= segment->limit;
    if (writes && !(bits & WRITABLE))
        return false;
    if (bits & GROWS_DOWN)
        return offset > segment->limit && last <= (bits & IS_BIG ? UINT32_MAX : UINT16_MAX);
    return last <= segment->limit;
}

static void check_segment(X86State *state, uint64_t address, Use use)
{
    const X86Segment *segment = &state->segments[use.segment];
    if (!allows(segment, address - segment->base, use.size, use.writes))
        x86_raise(use.segment == X86_SS ? X86_STACK_FAULT : X86_PROTECTION_FAULT, 0, HOST_PC);
}

/* QEMU's order of accesses: `cmps` begins with ES, and a far call with its pointer. */
static unsigned segment_of(const Checker *checker, bool writes)
{
    const X86Instruction *instruction = checker->instruction;
    unsigned data = instruction->segment == X86_NONE ? X86_DS : instruction->segment;
    switch (instruction->opcode) {
    case 0xa0 ... 0xa3: case 0xac: case 0xad: case 0xd7: case 0x0ff7: return data;
    case 0xa4: case 0xa5: return writes ? X86_ES : data;
    case 0xa6: case 0xa7: return checker->accesses ? data : X86_ES;
    case 0xaa: case 0xab: case 0xae: case 0xaf: return X86_ES;
    }
    bool pops = instruction->opcode == 0x8f && !writes;
    bool pushes = instruction->opcode == 0xff && instruction->digit > 1 && writes;
    return instruction->has_memory && !pops && !pushes ? instruction->address.segment : X86_SS;
}

/* `movups`, `movdqu`, `lddqu` and the comparisons of strings, which QEMU makes in halves. */
static bool takes_any_alignment(const X86Instruction *instruction)
{
    switch (instruction->opcode) {
    case 0x0f10: case 0x0f11: return !instruction->repeat;
    case 0x0f6f: case 0x0f7f: return instruction->repeat;
    case 0x0ff0: case 0x0f3a60 ... 0x0f3a63: return true;
    default: return false;
    }
}

static void emit_checks(const Checker *checker, Value address, Use use)
{
    Value constant = emit_constant(use.word);
    if (!x86_is_64_bit())
        EMIT_CALL(check_segment, READS_REGISTERS, NULL, emit_global("env"), address, constant);
    if (checker->block_flags & X86_AC && use.size <= 8 &&
        !takes_any_alignment(checker->instruction))
        EMIT_CALL(check_alignment, READS_REGISTERS, NULL, address, constant);
}

static void check_access(Editor *self, Access *access)
{
    Checker *checker = (Checker *)self;
    Use use = {{segment_of(checker, access->writes), access_bytes(access), access->writes}};
    emit_checks(checker, access->address, use);
    checker->accesses++;
    emit_access(access);
}

/* `maskmovq` and `maskmovdqu` store in a helper, whose fourth argument is the address. */
static void check_masked_store(Editor *self, Call *call)
{
    Checker *checker = (Checker *)self;
    Use use = {{segment_of(checker, true), checker->instruction->selector ? 16 : 8, true}};
    if (call->count == 4)
        emit_checks(checker, call->arguments[3], use);
    emit_call(call);
}

/* An operand that a helper reaches. Any other has the size 0. */
static Use unseen_operand(const X86Instruction *instruction)
{
    unsigned digit = instruction->digit, size = instruction->operand_size;
    uint16_t segment = instruction->address.segment;
    bool saves = digit > 5, is_state = digit == 4 || digit == 6;
    switch (instruction->has_memory ? instruction->opcode : 0) {
    case 0xd9: return (Use){{segment, is_state ? 7 * (size == 2 ? 2 : 4) : 0, saves}};
    case 0xdb: return (Use){{segment, digit == 5 || digit == 7 ? 10 : 0, saves}};
    case 0xdd: return (Use){{segment, is_state ? 80 + 7 * (size == 2 ? 2 : 4) : 0, saves}};
    case 0xdf: return (Use){{segment, is_state ? 10 : 0, saves}};
    case 0x0fae: return (Use){{segment, digit < 2 ? 512 : 0, !digit}};
    case 0x0fc7: return (Use){{segment, size == 8 ? 16 : 8, true}};
    default: return (Use){0};
    }
}

static bool is_flat(const X86Segment *segment)
{
    return (segment->attributes & (PRESENT | IS_CODE | GROWS_DOWN | WRITABLE)) ==
               (PRESENT | WRITABLE) &&
           segment->limit == UINT32_MAX;
}

/* QEMU translates anew while DS, ES or SS has a base. The same flag serves for limits. */
static void note_limits(X86State *state)
{
    const X86Segment *segments = state->segments;
    if (!is_flat(&segments[X86_DS]) || !is_flat(&segments[X86_ES]) ||
        !is_flat(&segments[X86_SS]) || (segments[X86_GS].selector && !is_flat(&segments[X86_GS])))
        state->modes[0] |= X86_HAS_BASES;
}

static void call_and_note_limits(Editor *self, Call *call)
{
    emit_call(call);
    /* Of the helpers here, only the one that loads a segment has three arguments. */
    if (call->count == 3)
        EMIT_CALL(note_limits, READS_REGISTERS, NULL, emit_global("env"));
}

static bool loads_segment(const X86Instruction *instruction)
{
    switch (instruction->opcode) {
    case 0x07: case 0x17: case 0x1f: case 0x8e: case 0xc4: case 0xc5: return true;
    case 0x0fa1: case 0x0fa9: case 0x0fb2: case 0x0fb4: case 0x0fb5: return true;
    default: return false;
    }
}

/* Unicorn checks neither a segment's limit and rights, nor alignment when the flag asks for it.
 * Code that has only Linux's usual segments needs no check.
 */
static bool check_accesses(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    Checker checker = {{.access = check_access}, instruction, site->flags};
    /* The code that sets the processor up has no segments yet. */
    bool in_segments = !x86_is_64_bit() && site->flags & X86_IN_USER_MODE;
    bool loads = in_segments && loads_segment(instruction);
    bool is_limited = site->flags & X86_HAS_BASES || instruction->segment == X86_CS ||
                      instruction->segment == X86_FS;
    if (!loads && !(in_segments && is_limited) && !(site->flags & X86_AC))
        return false;
    Use operand = unseen_operand(instruction);
    if (operand.size)
        emit_checks(&checker, x86_emit_linear(site), operand);
    if (instruction->opcode == 0x0ff7)
        checker.editor.call = check_masked_store;
    if (loads)
        checker.editor.call = call_and_note_limits;
    site_translate_edited(site, &checker.editor);
    if (loads)
        site_end_block(site);
    return true;
}

/* What a far jump, call or return may change. */
static struct {
    uint64_t sp, flags;
    uint32_t modes;
    X86Segment code, stack;
} before;

static void remember(const X86State *state)
{
    before = (__typeof__(before)){state->registers[X86_SP], state->flags, state->modes[0],
                                  state->segments[X86_CS], state->segments[X86_SS]};
}

static void undo_change_of_mode(X86State *state)
{
    if (!((state->modes[0] ^ before.modes) & (X86_CODE_32 | X86_CODE_64)) &&
        !state->segments[X86_CS].base) {
        state->modes[0] |= before.modes & X86_HAS_BASES;
        return;
    }
    state->registers[X86_SP] = before.sp;
    state->flags = before.flags;
    state->modes[0] = before.modes;
    state->segments[X86_CS] = before.code;
    state->segments[X86_SS] = before.stack;
    stop_now((Stop){REASON_ILLEGAL}, HOST_PC);
}

static void guard_transfer(Editor *self, Call *call)
{
    /* The helpers that end a block have one argument. */
    bool transfers = call->count > 1;
    if (transfers)
        EMIT_CALL(remember, READS_REGISTERS, NULL, emit_global("env"));
    emit_call(call);
    if (transfers)
        EMIT_CALL(undo_change_of_mode, CHANGES_REGISTERS, NULL, emit_global("env"));
}

/* A run has code of one width, at flat addresses: other code would be decoded wrongly. */
static bool refuse_other_modes(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    switch (instruction->opcode) {
    case 0xff:
        if (instruction->digit != 3 && instruction->digit != 5)
            return false;
    case 0x9a: case 0xca: case 0xcb: case 0xcf: case 0xea:
        x86_emit_stored_flags(site);
        site_translate_edited(site, &(Editor){.call = guard_transfer});
        return true;
    default: return false;
    }
}

const Mend x86_segment_mends[] = {
    {"x86-checked-accesses", .translate = check_accesses},
    {"x86-other-modes", .translate = refuse_other_modes},
    {0},
};
