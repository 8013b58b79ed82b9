/* All that the probes know of an ISA. isa_table.c has a row for each. */
#pragma once
#include "common.h"

/* QEMU's TCG_MAX_INSNS. */
#define MAX_BLOCK_INSTRUCTIONS 512

typedef struct {
    uint64_t pc;
    /* Not 0 in a MIPS delay slot, or in a Thumb IT block. */
    uint64_t state;
} InstructionStart;

/* What QEMU knows of a translated block. */
typedef struct {
    /* Its TranslationBlock. */
    const void *block;
    uint64_t pc;
    uint32_t flags;
    uint16_t size, instructions;
    /* Whether it gives SP a value that does not come from SP, as a switch of stack must. */
    bool loads_sp;
    InstructionStart starts[MAX_BLOCK_INSTRUCTIONS];
} Translation;

/* How a block ends. A plain jump has no bit. */
enum { BRANCH_CONDITIONAL = 1, BRANCH_CALL = 2, BRANCH_RETURN = 4, BRANCH_INDIRECT = 8 };

/* A block's mode is its place among the ISA's `modes` in base/isas.py, above Thumb's IT state. */
#define MODE_THUMB (1 << 8)

/* It is given a block's code, and may read the 4 bytes before it too. */
typedef uint8_t BranchOf(const Translation *translation, const uint8_t *code);

typedef uint32_t ModeOf(const Translation *translation);
typedef uint64_t ResumeAddress(uint64_t pc);
typedef void WorkAround(void);

/* One block for trial.c. It loads a signed 16-bit number from SP - 4, stores 32 bits at SP, and
 * jumps to the address that it loaded.
 */
typedef struct {
    /* Each instruction's bytes in hexadecimal, with a space after it. */
    const char *code;
    uint8_t branch;
    uint32_t mode;
    /* Added to its address to enter its mode. */
    unsigned entry;
} Sample;

/* No value of a field is 0, so that a field left out shows. */
typedef enum { LINKS_IN_REGISTER = 1, LINKS_ON_STACK } Link;
typedef enum { NO_DELAY_SLOTS = 1, DELAY_SLOTS } Slots;
typedef enum { FLOATS_UNAIDED = 1, FLOATS_AIDED } Floats;
/* In place of an argument's register: it follows the return address. */
#define ON_STACK (-1)

#define ISA_FIELDS(FIELD)                                                                          \
    FIELD(const char *, name)              /* `Isa` in base/isas.py */                             \
    FIELD(const char *, suffix)            /* of the target's functions in the library */          \
    FIELD(unsigned, address_bits)          /* of QEMU's target_ulong */                            \
    FIELD(unsigned, start_words)           /* QEMU's TARGET_INSN_START_WORDS */                    \
    FIELD(unsigned, longest_block)         /* in instructions */                                   \
    FIELD(unsigned, register_bits)                                                                 \
    FIELD(int, pc)                         /* Unicorn's ids of registers */                        \
    FIELD(int, sp)                                                                                 \
    FIELD(const char *, sp_name)           /* in generated code */                                 \
    FIELD(int, result)                     /* of a C function */                                   \
    FIELD(int, argument_0)                                                                         \
    FIELD(int, argument_1)                                                                         \
    FIELD(int, argument_2)                                                                         \
    FIELD(int, argument_3)                                                                         \
    FIELD(Link, link)                      /* where a call leaves its return address */            \
    FIELD(Slots, slots)                                                                            \
    FIELD(Floats, floats)                  /* which arithmetic floats.c shortens */                \
    FIELD(ModeOf *, mode_of)                                                                       \
    FIELD(BranchOf *, branch_of)                                                                   \
    FIELD(ResumeAddress *, resume_address) /* PC as `uc_emu_start` takes it */                     \
    FIELD(WorkAround *, work_around)       /* called once, when attaching */                       \
    FIELD(const Sample *, samples)         /* one for each mode, then an empty one */

typedef struct {
#define DECLARE(Type, field) Type field;
    ISA_FIELDS(DECLARE)
#undef DECLARE
} Isa;

/* Null if the ISA has no row. */
const Isa *isa_named(const char *name);
/* The name of a field that the row leaves out, or null. */
const char *isa_hole(const Isa *isa);

/* For the rows, from branches.c and quirks.c. */
ModeOf arm_mode;
BranchOf arm_branch, aarch64_branch, mips_branch, x86_branch;
ResumeAddress arm_resume_address;
WorkAround aarch64_work_around, mips_work_around, x86_work_around;
