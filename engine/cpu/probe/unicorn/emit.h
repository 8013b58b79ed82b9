/* The words in which the probes write generated code. Use them only while QEMU translates. */
#pragma once
#include "library.h"

/* The operations of QEMU's code generator that may be used: name and number, from tcg-opc.h. */
#define OPCODES(OPCODE)                                                                            \
    OPCODE(call, 2)                                                                                \
    OPCODE(mov_i32, 5) OPCODE(movi_i32, 6) OPCODE(ld_i32, 13) OPCODE(st_i32, 16)                   \
    OPCODE(and_i32, 26) OPCODE(mov_i64, 63) OPCODE(ld_i64, 73) OPCODE(st_i64, 77)                  \
    OPCODE(add_i64, 78) OPCODE(and_i64, 87) OPCODE(or_i64, 88) OPCODE(shl_i64, 90)                 \
    OPCODE(ext32u_i64, 109) OPCODE(movcond_i64, 66) OPCODE(insn_start, 129)                \
    OPCODE(sub_i32, 18) OPCODE(sub_i64, 79)
#define DECLARE(name, number) OP_##name = number,
typedef enum { OPCODES(DECLARE) } Opcode;
#undef DECLARE

/* QEMU's TCGCond, for `movcond`: result, left, right, if so, if not, condition. */
enum { IF_EQUAL = 8 };

/* A variable of generated code: QEMU's TCGTemp. */
typedef struct Variable *Value;

/* These two last until the instruction's end, or until a branch within it. */
Value emit_constant(int64_t number);
Value emit_constant_32(int32_t number);
/* One of QEMU's own, by the name that it has there: "env", "rax", "cc_op", "x0". */
Value emit_global(const char *name);

/* Its operands are results, then inputs, then plain numbers. */
#define EMIT(name, ...)                                                                            \
    emit_operation(OP_##name, (void *[]){__VA_ARGS__}, LENGTH(((void *[]){__VA_ARGS__})))
#define NUMBER(number) ((void *)(intptr_t)(number))
void emit_operation(Opcode opcode, void *const *operands, unsigned count);

/* What a called function does with the guest's registers: QEMU's TCG_CALL_ flags. */
typedef enum {
    CHANGES_REGISTERS = 0,
    /* It may also stop the guest. */
    READS_REGISTERS = 2,
    IGNORES_REGISTERS = 3,
} Effect;

#define MAX_CALL_ARGUMENTS 6

typedef struct {
    void *function;
    Effect effect;
    /* Null for none. */
    Value result;
    unsigned count;
    Value arguments[MAX_CALL_ARGUMENTS];
} Call;

void emit_call(const Call *call);
#define EMIT_CALL(function, effect, result, ...)                                                   \
    emit_call(&(Call){function, effect, result, LENGTH(((Value[]){__VA_ARGS__})), {__VA_ARGS__}})

/* In a function that generated code calls: its place there, for `stop_now`. */
#define HOST_PC ((uintptr_t)__builtin_return_address(0))

/* From now on, generated code calls `replacement` for QEMU's helper. Gives the helper. */
void *emit_swap(const char *helper, void *replacement, Effect effect);

/* A load or store of the guest's, which the caches see. */
typedef struct {
    Value value, address;
    bool writes, value_is_wide;
    uintptr_t mmu_index;
    /* QEMU's MemOp. */
    unsigned how;
} Access;

unsigned access_bytes(const Access *access);
void emit_access(const Access *access);

/* Stands between QEMU's translator and the generated code. A function that is set gets each call
 * or access in place of its being emitted, and emits it, another, or none. What it emits goes
 * through the editors that were pushed before it.
 */
typedef struct Editor {
    void (*call)(struct Editor *self, Call *call);
    void (*access)(struct Editor *self, Access *access);
    struct Editor *outer;
} Editor;

void emit_push(Editor *editor);
void emit_pop(void);

/* Changes the `state` of the instruction's start, which a fault in it brings back. */
void emit_restate(uint64_t state);

/* Frees the instruction's constants. */
void emit_end(void);
