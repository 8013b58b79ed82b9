/* What the manual says of each MMX and SSE opcode, as far as the mends need it. */
#pragma once
#include "../x86/decode.h"

enum {
    /* What ModRM's second operand may be. With neither, the instruction is invalid. */
    TAKES_REGISTER = 1 << 0,
    TAKES_MEMORY = 1 << 1,
    /* Of an operand in memory: 16 bytes that must be aligned, or that may be anywhere. */
    ALIGNED = 1 << 2,
    LOADS_UNALIGNED = 1 << 3,
    STORES_UNALIGNED = 1 << 4,
    /* Where Unicorn would load more. */
    LOADS_4 = 1 << 5,
    LOADS_8 = 1 << 6,
    /* Which fields of ModRM name an MMX register, and which of them is written. */
    MMX_IN_REG = 1 << 7,
    MMX_IN_RM = 1 << 8,
    WRITES_REG = 1 << 9,
    WRITES_RM = 1 << 10,
};

/* Whether the opcode lies among theirs. */
bool sse_has_opcode(const X86Instruction *instruction);
/* 0 for an instruction that is invalid, has no ModRM, or is of another kind. */
unsigned sse_form(const X86Instruction *instruction);
