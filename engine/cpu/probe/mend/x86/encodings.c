/* Which bytes are an instruction of the devices at all, and what their prefixes mean. */
#include "mends.h"
#include "site.h"

static bool is_hidden(const X86Instruction *instruction)
{
    unsigned digit = instruction->digit;
    bool has_memory = instruction->has_memory;
    switch (instruction->opcode) {
    /* VEX and EVEX. With a memory operand, these are `les`, `lds` and `bound` in 32-bit code. */
    case 0xc4: case 0xc5: case 0x62: return x86_is_64_bit() || !has_memory;
    /* XOP, and transactions. */
    case 0x8f: case 0xc6: case 0xc7: return digit;
    /* 3DNow! */
    case 0x0f0e: case 0x0f0f: return true;
    /* These tell of the kernel's tables, which Blockwatt's has not: `sldt`, `sgdt`, `smsw`. */
    case 0x0f00: return digit < 2;
    case 0x0f01:
        if (has_memory)
            return digit < 2 || digit == 4;
        return digit != 6 && instruction->modrm != 0xf8 && instruction->modrm != 0xf9;
    /* Linux returns from these to its vDSO, which guests lack. */
    case 0x0f05: return !x86_is_64_bit();
    case 0x0f34: return true;
    /* `xsave`, `clflushopt`, `rdfsbase` and their like. */
    case 0x0fae:
        if (has_memory && digit < 4)
            return false;
        return instruction->selector || digit < (has_memory ? 7 : 5);
    /* With a pointer of 80 bits, on which Intel's and AMD's chips disagree. */
    case 0x0fb2: case 0x0fb4: case 0x0fb5: return instruction->operand_size == 8;
    /* `movnti` takes no such prefix. */
    case 0x0fc3: return instruction->selector;
    /* `rdrand`, `rdseed` and `rdpid`. */
    case 0x0fc7: return digit != 1;
    /* `movbe` has no form for registers. */
    case 0x0f38f0: case 0x0f38f1:
        return instruction->repeat == 0xf3 || (!instruction->repeat && !has_memory);
    case 0x0f38f2 ... 0x0f38ff: return true;
    default: return false;
    }
}

/* Unicorn runs many of them, whatever CPUID says: VEX as SSE, `xbegin` as `mov`, `rdrand` with
 * the host's numbers.
 */
static bool refuse_hidden(Site *site)
{
    return is_hidden(x86_at(site)) && x86_refuse(site);
}

static bool can_be_locked(const X86Instruction *instruction)
{
    unsigned digit = instruction->digit;
    if (!instruction->has_memory)
        return false;
    switch (instruction->opcode) {
    case 0x00 ... 0x37: return !(instruction->opcode & 6);
    case 0x80 ... 0x83: return digit != 7;
    case 0xf6: case 0xf7: return digit == 2 || digit == 3;
    case 0xfe: case 0xff: return digit < 2;
    case 0x0fba: return digit > 4;
    case 0x86: case 0x87: case 0x0fab: case 0x0fb3: case 0x0fbb: return true;
    case 0x0fb0: case 0x0fb1: case 0x0fc0: case 0x0fc1: case 0x0fc7: return true;
    default: return false;
    }
}

/* Unicorn ignores most locks that are not allowed, and aborts at some. */
static bool refuse_lock(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    return instruction->has_lock && !can_be_locked(instruction) && x86_refuse(site);
}

/* Unicorn lets programs use ports, and has the wrong exception for the others. */
static bool fault_if_privileged(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    unsigned reg = instruction->reg;
    switch (instruction->opcode) {
    case 0x6c ... 0x6f: case 0xe4 ... 0xe7: case 0xec ... 0xef: case 0x0f33: break;
    case 0x0f07:
        if (!x86_is_64_bit())
            return x86_refuse(site);
        break;
    /* Control and debug registers that do not exist. */
    case 0x0f20: case 0x0f22: return (reg == 1 || (reg > 4 && reg != 8)) && x86_refuse(site);
    case 0x0f21: case 0x0f23: return reg > 7 && x86_refuse(site);
    default: return false;
    }
    return x86_fault(site, X86_PROTECTION_FAULT, 0);
}

/* Unicorn lacks the second code of `test`, and the hints that name a register. */
static bool translate_alias(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    if (instruction->opcode == 0x0f18 && !instruction->has_memory) {
        x86_translate_nothing(site);
        return true;
    }
    if ((instruction->opcode | 1) != 0xf7 || instruction->digit != 1)
        return false;
    return x86_translate_changed(site, instruction->modrm_at, instruction->modrm & ~0x38);
}

/* Of f2 and f3 the last counts. Unicorn keeps both. */
static bool keep_last_repeat(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    uint8_t repeat = instruction->repeat;
    return repeat && instruction->opcode_at > 1 && x86_replace_prefix(site, repeat ^ 1, repeat);
}

static bool drop_idle_segments(Site *site)
{
    uint8_t idle = x86_idle_prefix(x86_at(site));
    for (uint8_t prefix = 0x26; prefix <= 0x3e; prefix += 8)
        if (prefix != idle && x86_replace_prefix(site, prefix, idle))
            return true;
    return false;
}

/* Unicorn heeds prefixes that the devices ignore. */
static bool drop_idle_prefixes(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    if (!instruction->opcode_at)
        return false;
    switch (instruction->opcode) {
    /* With REX, `sahf` and `lahf` would take SPL for AH. */
    case 0x9e: case 0x9f:
        x86_translate_as(site, &(uint8_t){instruction->opcode}, 1);
        return true;
    /* REX.W overrules 66 for `popcnt` too. */
    case 0x0fb8:
        if (instruction->operand_size == 8 && x86_drop_prefix(site, 0x66))
            return true;
    }
    /* In 64-bit code, no other segment's prefix undoes that of FS or GS. */
    return x86_is_64_bit() && instruction->segment != X86_NONE && drop_idle_segments(site);
}

const Mend x86_encoding_mends[] = {
    {"x86-hidden", .translate = refuse_hidden},
    {"x86-lock", .translate = refuse_lock},
    {"x86-privileged", .translate = fault_if_privileged},
    {"x86-aliases", .translate = translate_alias},
    {"x86-repeat-prefixes", .translate = keep_last_repeat},
    {"x86-idle-prefixes", .translate = drop_idle_prefixes},
    {0},
};
