/* Reads what QEMU 5 knows about a translated block. */
#pragma once
#include "library.h"

#define MAX_BLOCK_INSTRUCTIONS 512

typedef struct {
    uint64_t pc;
    uint32_t flags;
    uint16_t size, instructions;
    const uint8_t *search_table;
} Translation;

typedef struct {
    uint64_t pc;
    /* On MIPS, not 0 in a delay slot. */
    uint64_t state;
} InstructionStart;

Translation translation_read(const void *block);
void translation_starts(const Translation *translation, InstructionStart *starts);
