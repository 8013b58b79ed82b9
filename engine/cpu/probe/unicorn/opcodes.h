/* The operations of QEMU's code generator that emit.c uses: name and number, from tcg-opc.h. */
#pragma once

#define OPCODES(OPCODE)                                                                            \
    OPCODE(st_i32, 16)                                                                             \
    OPCODE(st_i64, 77)

typedef enum {
#define DECLARE(name, number) OP_##name = number,
    OPCODES(DECLARE)
#undef DECLARE
} Opcode;

/* Refuses the library unless it has these names for these numbers. */
void opcodes_check(void);
