/* Which bytes are an instruction of the devices at all. */
#include "mends.h"
#include "site.h"

static bool is_of_later_chips(const X86Instruction *instruction)
{
    switch (instruction->opcode) {
    /* VEX and EVEX. With a memory operand, these are `les`, `lds` and `bound` in 32-bit code. */
    case 0xc4: case 0xc5: case 0x62: return x86_is_64_bit() || !instruction->has_memory;
    default: return false;
    }
}

/* Unicorn runs many VEX-coded instructions as their SSE forms. */
static bool refuse_later(Site *site)
{
    return is_of_later_chips(x86_at(site)) && x86_refuse(site);
}

const Mend x86_encoding_mends[] = {
    {"x86-hidden", .translate = refuse_later},
    {0},
};
