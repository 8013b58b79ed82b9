/* What each encoding from 0xd8 to 0xdf means. */
#pragma once
#include "stack.h"

typedef enum {
    UNDEFINED,
    /* Calls an Action, after loading the operand if there is one in memory. */
    ACTS,
    /* One that reads the arithmetic flags, and one that sets them. */
    READS_FLAGS,
    WRITES_FLAGS,
    STORES,
    /* The rest are the control instructions, which the x87 does not remember as its last. */
    IGNORED,
    /* Calls a function of control.h. */
    CONTROLS,
    LOADS_WORD,
    STORES_WORD,
    TRANSFERS,
} Kind;

typedef struct {
    Kind kind;
    void *function;
    Plan plan;
    void *how;
} Form;

Form x87_form(uint8_t opcode, uint8_t modrm);
