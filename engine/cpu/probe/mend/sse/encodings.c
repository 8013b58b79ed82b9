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

/* Unicorn lets 66 choose the instruction although f2 or f3 is there too. */
bool sse_drop_outranked_prefix(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    return instruction->repeat && sse_form(instruction) && x86_drop_prefix(site, 0x66);
}

/* With REX.R, its SSSE3 instructions reach past the eight MMX registers. */
bool sse_drop_extension(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    return instruction->rex & X86_REX_R && sse_form(instruction) & MMX_IN_REG &&
           x86_translate_changed(site, instruction->opcode_at - 1, instruction->rex & ~X86_REX_R);
}

/* It refuses a comparison's predicate above 7, where the chip reads three bits. */
bool sse_cut_predicate(Site *site)
{
    const X86Instruction *instruction = x86_at(site);
    return instruction->opcode == COMPARE && instruction->immediate > 7 &&
           x86_translate_changed(site, instruction->immediate_at, instruction->immediate & 7);
}
