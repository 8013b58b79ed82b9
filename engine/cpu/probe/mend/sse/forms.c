#include "forms.h"

enum {
    REGISTER = TAKES_REGISTER,
    MEMORY = TAKES_MEMORY,
    /* A part of an XMM register, or the whole. */
    PART = REGISTER | MEMORY,
    WHOLE = PART | ALIGNED,
    TO_MMX = MMX_IN_REG | WRITES_REG,
    MMX = PART | TO_MMX | MMX_IN_RM,
};

/* By the selecting prefix: none, 66, f3, f2. */
typedef uint16_t Row[4];

#define INTEGERS {MMX, WHOLE}
#define PACKED {WHOLE, WHOLE}
#define ARITHMETIC {WHOLE, WHOLE, PART, PART}

static const Row AFTER_0F[256] = {
    [0x10] = {PART | LOADS_UNALIGNED, PART | LOADS_UNALIGNED, PART, PART},
    [0x11] = {PART | STORES_UNALIGNED, PART | STORES_UNALIGNED, PART, PART},
    [0x12] = {PART, MEMORY, WHOLE, PART},
    [0x13] = {MEMORY, MEMORY},
    [0x14 ... 0x15] = PACKED,
    [0x16] = {PART, MEMORY, WHOLE},
    [0x17] = {MEMORY, MEMORY},
    [0x28 ... 0x29] = PACKED,
    [0x2a] = {PART | MMX_IN_RM, PART | MMX_IN_RM, PART, PART},
    [0x2b] = {MEMORY | ALIGNED, MEMORY | ALIGNED},
    [0x2c ... 0x2d] = {PART | LOADS_8 | TO_MMX, WHOLE | TO_MMX, PART, PART},
    [0x2e ... 0x2f] = {PART, PART},
    [0x50] = {REGISTER, REGISTER},
    [0x51] = ARITHMETIC,
    [0x52 ... 0x53] = {WHOLE, 0, PART},
    [0x54 ... 0x57] = PACKED,
    [0x58 ... 0x59] = ARITHMETIC,
    [0x5a] = {PART | LOADS_8, WHOLE, PART, PART},
    [0x5b] = {WHOLE, WHOLE, WHOLE},
    [0x5c ... 0x5f] = ARITHMETIC,
    [0x60 ... 0x62] = {MMX | LOADS_4, WHOLE},
    [0x63 ... 0x6b] = INTEGERS,
    [0x6c ... 0x6d] = {0, WHOLE},
    [0x6e] = {PART | TO_MMX, PART},
    [0x6f] = {MMX, WHOLE, PART | LOADS_UNALIGNED},
    [0x70] = {MMX, WHOLE, WHOLE, WHOLE},
    [0x71 ... 0x73] = {REGISTER | MMX_IN_RM | WRITES_RM, REGISTER},
    [0x74 ... 0x76] = INTEGERS,
    [0x7c ... 0x7d] = {0, WHOLE, 0, WHOLE},
    [0x7e] = {PART | MMX_IN_REG, PART, PART},
    [0x7f] = {PART | MMX_IN_REG | MMX_IN_RM | WRITES_RM, WHOLE, PART | STORES_UNALIGNED},
    [0xc2] = ARITHMETIC,
    [0xc4] = {PART | TO_MMX, PART},
    [0xc5] = {REGISTER | MMX_IN_RM, REGISTER},
    [0xc6] = PACKED,
    [0xd0] = {0, WHOLE, 0, WHOLE},
    [0xd1 ... 0xd5] = INTEGERS,
    [0xd6] = {0, PART, REGISTER | MMX_IN_RM, REGISTER | TO_MMX},
    [0xd7] = {REGISTER | MMX_IN_RM, REGISTER},
    [0xd8 ... 0xe5] = INTEGERS,
    [0xe6] = {0, WHOLE, PART | LOADS_8, WHOLE},
    [0xe7] = {MEMORY | MMX_IN_REG, MEMORY | ALIGNED},
    [0xe8 ... 0xef] = INTEGERS,
    [0xf0] = {0, 0, 0, MEMORY | LOADS_UNALIGNED},
    [0xf1 ... 0xf6] = INTEGERS,
    [0xf7] = {REGISTER | MMX_IN_REG | MMX_IN_RM, REGISTER},
    [0xf8 ... 0xfe] = INTEGERS,
};

static const Row AFTER_0F38[256] = {
    [0x00 ... 0x0b] = INTEGERS,
    [0x10] = {0, WHOLE},
    [0x14 ... 0x15] = {0, WHOLE},
    [0x17] = {0, WHOLE},
    [0x1c ... 0x1e] = INTEGERS,
    [0x20 ... 0x25] = {0, PART},
    [0x28 ... 0x29] = {0, WHOLE},
    [0x2a] = {0, MEMORY | ALIGNED},
    [0x2b] = {0, WHOLE},
    [0x30 ... 0x35] = {0, PART},
    [0x37 ... 0x41] = {0, WHOLE},
    [0xdb ... 0xdf] = {0, WHOLE},
};

static const Row AFTER_0F3A[256] = {
    [0x08 ... 0x09] = {0, WHOLE},
    [0x0a] = {0, PART | LOADS_4},
    [0x0b] = {0, PART | LOADS_8},
    [0x0c ... 0x0e] = {0, WHOLE},
    [0x0f] = INTEGERS,
    [0x14 ... 0x17] = {0, PART},
    [0x20 ... 0x22] = {0, PART},
    [0x40 ... 0x42] = {0, WHOLE},
    [0x44] = {0, WHOLE},
    [0x60 ... 0x63] = {0, PART},
    [0xdf] = {0, WHOLE},
};

static const uint16_t *row_of(uint32_t opcode)
{
    static const Row none;
    switch (opcode >> 8) {
    case 0x0f: return AFTER_0F[opcode & 0xff];
    case 0x0f38: return AFTER_0F38[opcode & 0xff];
    case 0x0f3a: return AFTER_0F3A[opcode & 0xff];
    default: return none;
    }
}

bool sse_has_opcode(const X86Instruction *instruction)
{
    const uint16_t *row = row_of(instruction->opcode);
    return row[0] | row[1] | row[2] | row[3];
}

/* ModRM's digit chooses among the shifts by a constant. */
static bool is_no_shift(const X86Instruction *instruction)
{
    const unsigned logical = 1 << 2 | 1 << 6, arithmetic = 1 << 4, by_bytes = 1 << 3 | 1 << 7;
    unsigned digit = 1 << instruction->digit;
    switch (instruction->opcode) {
    case 0x0f71:
    case 0x0f72: return !(digit & (logical | arithmetic));
    case 0x0f73: return !(digit & (logical | (instruction->selector ? by_bytes : 0)));
    default: return false;
    }
}

unsigned sse_form(const X86Instruction *instruction)
{
    uint8_t prefix = instruction->selector;
    unsigned column = !prefix ? 0 : prefix == 0x66 ? 1 : prefix == 0xf3 ? 2 : 3;
    unsigned form = row_of(instruction->opcode)[column];
    if (!(form & (instruction->has_memory ? TAKES_MEMORY : TAKES_REGISTER)) ||
        is_no_shift(instruction))
        return 0;
    const unsigned of_memory = ALIGNED | LOADS_UNALIGNED | STORES_UNALIGNED | LOADS_4 | LOADS_8;
    return form & ~(instruction->has_memory ? MMX_IN_RM | WRITES_RM : of_memory);
}
