/* The functions that generated code calls for x87 instructions that work on the stack. */
#pragma once
#include "arithmetic.h"
#include "formats.h"
#include "unit.h"

/* What is known of an instruction when it is translated. It travels as one 64-bit constant. */
typedef struct {
    /* Registers, counted from the top. MEMORY is the operand in memory. */
    uint8_t first, second, target;
    uint8_t pops;
    /* Of the operand in memory. */
    uint8_t format;
    /* Which of several instructions it is, as each function says. */
    uint8_t variant;
    uint8_t unused[2];
} Plan;

enum { MEMORY = 8 };
/* Variants of a calculation or a split. */
enum { OF_ANGLE = 1, OF_REMAINDER = 2 };
/* Of a comparison. */
enum { ALLOWS_QUIET_NAN = 1, SETS_FLAGS = 2 };
/* Of a store. */
enum { TRUNCATES = 1 };
/* Of a copy: an empty ST(0) is just popped. */
enum { SKIPS_EMPTY = 1 };

/* `low` and `high` are the operand in memory, and `how` a Calculation or a Split. */
typedef void Action(X86State *state, Plan plan, uint64_t low, uint64_t high, void *how);

Action x87_calculate, x87_split, x87_test, x87_examine;
/* The same as `x87_calculate` for x87_add and x87_subtract, and for x87_multiply, but faster. */
Action x87_calculate_sum, x87_calculate_product;
/* Pushes `first`. */
Action x87_load;
/* The variant is the last three bits of the opcode. */
Action x87_load_constant, x87_change_sign, x87_rotate;
/* From ST(0) to `target`, and both ways. */
Action x87_copy, x87_exchange;
/* The variant is the condition: below, equal, either, unordered; then their opposites. */
Action x87_move_if;
Action x87_free;
/* Takes the exception that is pending, if any. It is an Action too, since it needs no more. */
void x87_wait(X86State *state);

/* Gives the first eight bytes to store at `address`, and leaves the rest in `x87_operand`. Nothing
 * else changes until the store has been made, since it may fault.
 */
uint64_t x87_begin_store(X86State *state, Plan plan, uint64_t address);
void x87_end_store(X86State *state, Plan plan);
