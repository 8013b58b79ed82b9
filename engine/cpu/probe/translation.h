/* Reads what QEMU 5 knows about a translated block. */
#pragma once
#include "library.h"

#define MAX_BLOCK_INSTRUCTIONS 512
/* In a translation's flags and an instruction's state. */
#define MIPS_BRANCH_STATE 0x87f800

typedef struct {
    uint64_t pc;
    uint32_t flags;
    uint16_t size, instructions;
    const uint8_t *search_table;
} Translation;

typedef struct {
    uint64_t pc;
    /* Not 0 in a MIPS delay slot, or in a Thumb IT block. */
    uint64_t state;
} InstructionStart;

Translation translation_read(const void *block);
void translation_starts(const Translation *translation, InstructionStart *starts);
