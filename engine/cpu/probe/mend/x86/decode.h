/* Takes an x86 instruction apart, as far as its length and its operands' places. */
#pragma once
#include "state.h"

#define X86_LONGEST 15
/* In place of a register's number. */
#define X86_NONE (-1)

enum { X86_REX_B = 1, X86_REX_X = 2, X86_REX_R = 4, X86_REX_W = 8 };

/* Where a memory operand is. */
typedef struct {
    int32_t displacement;
    /* Registers, or X86_NONE. */
    int8_t base, index;
    /* The segment that applies, by a prefix or by default. */
    uint8_t segment;
    /* The index is shifted left by this. */
    uint8_t scale;
    /* The displacement counts from the next instruction. */
    bool is_relative;
} X86Address;

typedef struct {
    uint64_t pc;
    uint8_t length;
    /* Where each part begins. One that is absent begins where the next does. */
    uint8_t opcode_at, modrm_at, displacement_at, immediate_at;

    bool has_lock, has_66, has_67;
    /* The last of 0xf2 and 0xf3, or 0. */
    uint8_t repeat;
    /* What selects among SSE instructions: `repeat`, or else 0x66, or 0. */
    uint8_t selector;
    /* The whole prefix, or 0. Only one right before the opcode counts. */
    uint8_t rex;
    /* From a prefix that has an effect, or X86_NONE. */
    int8_t segment;
    /* In bytes, by the prefixes alone: a byte operation, or a push, knows better. */
    uint8_t operand_size, address_size;

    /* With its escape: 0x90, 0x0fa4, 0x0f38f0, 0x0f3a63. VEX, EVEX and XOP are their first byte. */
    uint32_t opcode;
    bool has_memory;
    /* `digit` is bits 3 to 5 of `modrm`. `reg` and `rm` have their bit from REX. */
    uint8_t modrm, digit, reg, rm;
    X86Address address;
    /* Its bytes, not extended by their sign. */
    uint64_t immediate;
} X86Instruction;

typedef enum { X86_DECODED, X86_CUT_SHORT, X86_TOO_LONG } X86Decoding;

/* Reads at most `available` bytes. */
X86Decoding x86_decode(X86Instruction *instruction, uint64_t pc, const uint8_t *code,
                       size_t available);
