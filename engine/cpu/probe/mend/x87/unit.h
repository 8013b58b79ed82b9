/* The x87's registers, in the fields that QEMU has for them. */
#pragma once
#include "../../unicorn/emit.h"
#include "../x86/state.h"
#include "number.h"

/* For a function that generated code calls: an earlier instruction's exception is taken here. */
#define WAIT(state)                                                                                \
    if (unlikely((state)->x87_status & PENDING))                                                   \
    x86_raise(X86_X87_ERROR, 0, HOST_PC)

#define STACK_UNDERFLOW (INVALID | STACK_FAULT)
#define STACK_OVERFLOW (INVALID | STACK_FAULT | C1)
/* These are found before the calculation, which does not take place if they are unmasked. */
#define EARLY (INVALID | DENORMAL | ZERO_DIVIDE)

static inline unsigned physical(const X86State *state, unsigned i)
{
    return (state->x87_top + i) % 8;
}

static inline bool is_empty(const X86State *state, unsigned i)
{
    return state->x87_empty[physical(state, i)];
}

static inline Float80 st(const X86State *state, unsigned i)
{
    const X87Register *held = &state->x87[physical(state, i)];
    return (Float80){held->significand, held->sign_exponent};
}

/* Leaves its tag alone. */
static inline void overwrite(X86State *state, unsigned i, Float80 x)
{
    X87Register *held = &state->x87[physical(state, i)];
    held->significand = x.significand;
    held->sign_exponent = x.head;
}

static inline void set_st(X86State *state, unsigned i, Float80 x)
{
    overwrite(state, i, x);
    state->x87_empty[physical(state, i)] = false;
}

static inline void push(X86State *state, Float80 x)
{
    state->x87_top = physical(state, 7);
    set_st(state, 0, x);
}

static inline void pop(X86State *state, unsigned count)
{
    for (; count; count--) {
        state->x87_empty[state->x87_top] = true;
        state->x87_top = physical(state, 1);
    }
}

/* Puts what was raised into the status word, in place of the `conditions` that the instruction
 * defines. Gives false if an unmasked exception keeps it from going on.
 */
static inline bool settle(X86State *state, unsigned raised, unsigned conditions)
{
    unsigned unmasked = raised & ~state->x87_control & EXCEPTIONS;
    if (unlikely(unmasked)) {
        if (unmasked & EARLY && !(raised & STACK_FAULT))
            raised &= EARLY;
        raised |= PENDING;
    }
    state->x87_status = (state->x87_status & ~conditions) | raised;
    return !(unmasked & EARLY);
}

static inline Float80 underflow(Step *step)
{
    step->raised = STACK_UNDERFLOW;
    return INDEFINITE;
}
