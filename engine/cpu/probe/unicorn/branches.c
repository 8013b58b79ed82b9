/* Tells from its last instruction how a block ends. */
#include "library.h"

/* In the flags of a translation. */
#define ARM_THUMB_FLAG 0x100
#define INDIRECT_CALL (BRANCH_CALL | BRANCH_INDIRECT)
/* A jump whose target is in the instruction. Taken out before `arm_branch` returns. */
#define DIRECT 0x80

typedef struct {
    uint32_t mask, value;
    uint8_t branch;
} Encoding;

/* The first that matches holds, and a mask of 0 ends the list. */
static uint8_t look_up(const Encoding *encoding, uint32_t word)
{
    while ((word & encoding->mask) != encoding->value)
        encoding++;
    return encoding->branch;
}

static const Encoding a32[] = {
    {0xfe000000, 0xfa000000, BRANCH_CALL},     /* blx label */
    {0xf0000000, 0xf0000000, 0},               /* no condition field */
    {0x0f000000, 0x0b000000, BRANCH_CALL},     /* bl */
    {0x0f000000, 0x0a000000, DIRECT},          /* b */
    {0x0ffffff0, 0x012fff30, INDIRECT_CALL},   /* blx reg */
    {0x0fffffff, 0x012fff1e, BRANCH_RETURN},   /* bx lr */
    {0x0ffffff0, 0x012fff10, BRANCH_INDIRECT}, /* bx reg */
    {0x0fffffff, 0x01a0f00e, BRANCH_RETURN},   /* mov pc, lr */
    {0x0e108000, 0x08108000, BRANCH_RETURN},   /* ldm {..., pc} */
    {0x0e5ff000, 0x041df000, BRANCH_RETURN},   /* ldr pc, [sp...] */
    {0x0e000010, 0x06000010, 0},               /* media */
    {0x0c50f000, 0x0410f000, BRANCH_INDIRECT}, /* ldr pc */
    {0x0d900000, 0x01000000, 0},               /* msr, hints */
    {0x0c10f000, 0x0000f000, BRANCH_INDIRECT}, /* arithmetic into pc */
    {0},
};

static const Encoding thumb16[] = {
    {0xff87, 0x4780, INDIRECT_CALL},      /* blx reg */
    {0xffff, 0x4770, BRANCH_RETURN},      /* bx lr */
    {0xff87, 0x4700, BRANCH_INDIRECT},    /* bx reg */
    {0xffff, 0x46f7, BRANCH_RETURN},      /* mov pc, lr */
    {0xfd87, 0x4487, BRANCH_INDIRECT},    /* add or mov into pc */
    {0xff00, 0xbd00, BRANCH_RETURN},      /* pop {..., pc} */
    {0xf500, 0xb100, BRANCH_CONDITIONAL}, /* cbz, cbnz */
    {0xfe00, 0xde00, 0},                  /* udf, svc */
    {0xf000, 0xd000, BRANCH_CONDITIONAL}, /* b<cond> */
    {0xf800, 0xe000, DIRECT},             /* b */
    {0},
};

static const Encoding thumb32[] = {
    {0xf800c000, 0xf000c000, BRANCH_CALL},        /* bl, blx */
    {0xf800d000, 0xf0009000, DIRECT},             /* b */
    {0xfb80d000, 0xf3808000, 0},                  /* hints, barriers */
    {0xf800d000, 0xf0008000, BRANCH_CONDITIONAL}, /* b<cond> */
    {0xfff0ffe0, 0xe8d0f000, BRANCH_INDIRECT},    /* tbb, tbh */
    {0xfe508000, 0xe8108000, BRANCH_RETURN},      /* ldm {..., pc} */
    {0xff7ff000, 0xf85df000, BRANCH_RETURN},      /* ldr pc, [sp...] */
    {0xff70f000, 0xf850f000, BRANCH_INDIRECT},    /* ldr pc */
    {0},
};

static const Encoding a64[] = {
    {0xfc000000, 0x94000000, BRANCH_CALL},        /* bl */
    {0xfeff0000, 0xd63f0000, INDIRECT_CALL},      /* blr, blraa */
    {0xffff0000, 0xd65f0000, BRANCH_RETURN},      /* ret, retaa */
    {0xffffffff, 0xd61f03c0, BRANCH_RETURN},      /* br x30, as in longjmp */
    {0xfeff0000, 0xd61f0000, BRANCH_INDIRECT},    /* br, braa */
    {0xff000000, 0x54000000, BRANCH_CONDITIONAL}, /* b.<cond> */
    {0x7c000000, 0x34000000, BRANCH_CONDITIONAL}, /* cbz, tbz */
    {0},
};

static const Encoding mips[] = {
    {0xfc000000, 0x0c000000, BRANCH_CALL},                      /* jal */
    {0xffffffff, 0x03e00008, BRANCH_RETURN},                    /* jr ra */
    {0xfc00003f, 0x00000008, BRANCH_INDIRECT},                  /* jr */
    {0xfc00f83f, 0x00000009, BRANCH_INDIRECT},                  /* jalr zero */
    {0xfc00003f, 0x00000009, INDIRECT_CALL},                    /* jalr */
    {0xffff0000, 0x04100000, 0},                                /* nal */
    {0xffff0000, 0x04110000, BRANCH_CALL},                      /* bal */
    {0xfc1c0000, 0x04100000, BRANCH_CALL | BRANCH_CONDITIONAL}, /* bltzal, bgezal */
    {0xffff0000, 0x10000000, 0},                                /* b */
    {0xfc000000, 0x08000000, 0},                                /* j */
    {0, 0, BRANCH_CONDITIONAL},
};

/* The opcode, and the byte after it. */
static const Encoding x86[] = {
    {0xff00, 0xe800, BRANCH_CALL},        /* call */
    {0xff30, 0xff10, INDIRECT_CALL},      /* call r/m */
    {0xff30, 0xff20, BRANCH_INDIRECT},    /* jmp r/m */
    {0xfe00, 0xc200, BRANCH_RETURN},      /* ret */
    {0xf000, 0x7000, BRANCH_CONDITIONAL}, /* jcc */
    {0xfff0, 0x0f80, BRANCH_CONDITIONAL}, /* jcc near */
    {0xfc00, 0xe000, BRANCH_CONDITIONAL}, /* loop, jecxz */
    {0},
};

static uint32_t half_at(const uint8_t *code)
{
    return code[0] | code[1] << 8;
}

static uint32_t word_at(const uint8_t *code)
{
    return half_at(code) | half_at(code + 2) << 16;
}

static uint8_t a32_branch(const uint8_t *last)
{
    uint32_t word = word_at(last);
    uint8_t branch = look_up(a32, word);
    /* Before `blx`, a call was `mov lr, pc` and a jump. */
    if (branch && (word_at(last - 4) & 0x0fffffff) == 0x01a0e00f)
        branch = branch == DIRECT ? BRANCH_CALL : INDIRECT_CALL;
    return branch && word >> 28 < 14 ? branch | BRANCH_CONDITIONAL : branch;
}

static uint8_t thumb_branch(const uint8_t *last, size_t size, bool in_it_block)
{
    uint8_t branch = size == 2 ? look_up(thumb16, half_at(last))
                               : look_up(thumb32, half_at(last) << 16 | half_at(last + 2));
    return branch && in_it_block ? branch | BRANCH_CONDITIONAL : branch;
}

static InstructionStart last_start(const Translation *translation)
{
    return translation->starts[translation->instructions - 1];
}

static const uint8_t *last_instruction(const Translation *translation, const uint8_t *code)
{
    return code + (last_start(translation).pc - translation->pc);
}

uint32_t arm_mode(const Translation *translation)
{
    return translation->flags & ARM_THUMB_FLAG ? MODE_THUMB | translation->starts[0].state : 0;
}

uint8_t arm_branch(const Translation *translation, const uint8_t *code)
{
    const uint8_t *last = last_instruction(translation, code), *end = code + translation->size;
    if (arm_mode(translation))
        return thumb_branch(last, end - last, last_start(translation).state) & ~DIRECT;
    return a32_branch(last) & ~DIRECT;
}

uint8_t aarch64_branch(const Translation *translation, const uint8_t *code)
{
    return look_up(a64, word_at(last_instruction(translation, code)));
}

uint8_t mips_branch(const Translation *translation, const uint8_t *code)
{
    /* A branch takes effect after its delay slot, which may be a block of its own. */
    if (!last_start(translation).state)
        return 0;
    return look_up(mips, word_at(last_instruction(translation, code) - 4));
}

uint8_t x86_branch(const Translation *translation, const uint8_t *code)
{
    static const char prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf2\xf3";
    const uint8_t *last = last_instruction(translation, code), *end = code + translation->size;
    bool has_rex = lib.isa->register_bits == 64;
    while (last + 1 < end &&
           (memchr(prefixes, *last, sizeof prefixes - 1) || (has_rex && *last >> 4 == 4)))
        last++;
    return look_up(x86, *last << 8 | (last + 1 < end ? last[1] : 0));
}
