#include "site.h"

/* QEMU's CC_OP_EFLAGS. */
enum { PLAIN_FLAGS = 1 };

typedef struct {
    X86Instruction instruction;
    uint8_t code[X86_LONGEST];
} Decoded;
_Static_assert(sizeof(Decoded) <= sizeof ((Site *)0)->decoded, "a site has no room");

/* Only the bytes that the instruction needs are fetched from the next page, which may fault. */
static const Decoded *decoded(Site *site)
{
    Decoded *out = (Decoded *)site->decoded;
    static bool is_checked;
    if (site->is_decoded)
        return out;
    if (!is_checked)
        x86_state_check(site->env);
    is_checked = true;
    unsigned room = PAGE_BYTES - PAGE_OFFSET(site->pc), count = 0;
    if (room >= 8) {
        uint64_t first = site_fetch(site, 0, count = 8);
        memcpy(out->code, &first, count);
    }
    X86Decoding result;
    while ((result = x86_decode(&out->instruction, site->pc, out->code, count)) == X86_CUT_SHORT) {
        out->code[count] = site_fetch(site, count, 1);
        count++;
    }
    if (result == X86_TOO_LONG)
        out->instruction = (X86Instruction){site->pc, X86_LONGEST + 1, .opcode = 0x0f0b};
    site->is_decoded = true;
    return out;
}

const X86Instruction *x86_at(Site *site)
{
    return &decoded(site)->instruction;
}

void x86_fetch(Site *site, uint8_t code[X86_LONGEST])
{
    memcpy(code, decoded(site)->code, X86_LONGEST);
}

void x86_translate_as(Site *site, const void *code, unsigned size)
{
    site_translate_as(site, code, size, x86_at(site)->length);
}

bool x86_translate_changed(Site *site, unsigned offset, uint8_t byte)
{
    Decoded copy = *decoded(site);
    copy.code[offset] = byte;
    x86_translate_as(site, copy.code, copy.instruction.length);
    return true;
}

bool x86_replace_prefix(Site *site, uint8_t prefix, uint8_t replacement)
{
    Decoded copy = *decoded(site);
    bool found = false;
    for (uint8_t *at; (at = memchr(copy.code, prefix, copy.instruction.opcode_at)); found = true)
        *at = replacement;
    if (found)
        x86_translate_as(site, copy.code, copy.instruction.length);
    return found;
}

uint8_t x86_idle_prefix(const X86Instruction *instruction)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65};
    if (instruction->segment != X86_NONE)
        return prefixes[instruction->segment];
    if (x86_is_64_bit())
        return prefixes[X86_CS];
    return prefixes[instruction->has_memory ? instruction->address.segment : X86_DS];
}

bool x86_drop_prefix(Site *site, uint8_t prefix)
{
    return x86_replace_prefix(site, prefix, x86_idle_prefix(x86_at(site)));
}

void x86_translate_nothing(Site *site)
{
    x86_translate_as(site, "\x90", 1);
}

bool x86_fault(Site *site, int vector, unsigned error_code)
{
    site_stop(site, (Stop){REASON_EXCEPTION, vector, error_code}, x86_at(site)->length);
    return true;
}

bool x86_refuse(Site *site)
{
    site_stop(site, (Stop){REASON_ILLEGAL}, x86_at(site)->length);
    return true;
}

Value x86_register(unsigned number)
{
    static const char *const names[] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
                                        "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
    return emit_global(names[number]);
}

Value x86_emit_offset(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    X86Address address = instruction->address;
    uint64_t origin = address.is_relative ? site->pc + instruction->length : 0;
    Value sum = emit_constant(origin + address.displacement);
    if (address.index != X86_NONE) {
        Value scaled = emit_constant(address.scale);
        EMIT(shl_i64, scaled, x86_register(address.index), scaled);
        EMIT(add_i64, sum, sum, scaled);
    }
    if (address.base != X86_NONE)
        EMIT(add_i64, sum, x86_register(address.base), sum);
    if (instruction->address_size < 8)
        EMIT(and_i64, sum, sum, emit_constant((1ull << 8 * instruction->address_size) - 1));
    return sum;
}

Value x86_emit_linear(Site *site)
{
    static const char *const bases[] = {"es_base", "cs_base", "ss_base",
                                        "ds_base", "fs_base", "gs_base"};
    unsigned segment = x86_at(site)->address.segment;
    Value sum = x86_emit_offset(site);
    if (segment < X86_FS && (x86_is_64_bit() || !(site->flags & X86_HAS_BASES)))
        return sum;
    EMIT(add_i64, sum, sum, emit_global(bases[segment]));
    if (!x86_is_64_bit())
        EMIT(ext32u_i64, sum, sum);
    return sum;
}

void x86_emit_access(Value value, Value linear, unsigned size, bool writes)
{
    emit_access(&(Access){value, linear, writes, true, X86_USER_MMU, __builtin_ctz(size)});
}

void x86_flags_are_plain(void)
{
    emit_restate(PLAIN_FLAGS);
}

void x86_emit_plain_flags(Site *site)
{
    /* Twice `cmc`. */
    x86_translate_as(site, "\xf5", 1);
    x86_translate_as(site, "\xf5", 1);
    x86_flags_are_plain();
}

void x86_emit_stored_flags(Site *site)
{
    x86_emit_plain_flags(site);
    EMIT(movi_i32, emit_global("cc_op"), NUMBER(PLAIN_FLAGS));
}
