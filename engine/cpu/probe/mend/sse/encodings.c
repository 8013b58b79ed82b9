/* Where Unicorn reads an instruction's bytes otherwise than the chip does. */
#include "../x86/site.h"
#include "forms.h"
#include "sse.h"

#define COMPARE 0x0fc2

/* It runs `movlpd` between registers, `movmskps` from memory and others that do not exist. */
bool sse_reject_invalid(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    bool moves_mxcsr = instruction->opcode == 0x0fae && instruction->has_memory &&
                       (instruction->digit == 2 || instruction->digit == 3);
    bool is_invalid = moves_mxcsr ? instruction->selector
                                  : sse_has_opcode(instruction) && !sse_form(instruction);
    return is_invalid && x86_refuse(site);
}

/* The chip ignores 66 beside f2 or f3, REX.R before an MMX register, and all but three bits of a
 * comparison's predicate. Unicorn heeds them.
 */
bool sse_drop_idle_bits(Site *site)
{
    const X86Instruction instruction = *x86_at(site);
    unsigned form = sse_form(&instruction);
    bool has_idle_66 = form && instruction.has_66 && instruction.repeat;
    bool has_idle_rex = form & MMX_IN_REG && instruction.rex & X86_REX_R;
    bool has_idle_predicate = instruction.opcode == COMPARE && instruction.immediate > 7;
    if (!has_idle_66 && !has_idle_rex && !has_idle_predicate)
        return false;

    uint8_t code[X86_LONGEST];
    x86_fetch(site, code);
    for (unsigned i = 0; has_idle_66 && i < instruction.opcode_at; i++)
        code[i] = code[i] == 0x66 ? instruction.repeat : code[i];
    if (has_idle_rex)
        code[instruction.opcode_at - 1] &= ~X86_REX_R;
    if (has_idle_predicate)
        code[instruction.immediate_at] &= 7;
    x86_translate_as(site, code, instruction.length);
    return true;
}
