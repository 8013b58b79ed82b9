/* The instructions that store ST(0) in memory. */
#include "stack.h"

/* Whether an unmasked exception leaves memory as it is. */
static inline bool forbids_store(const X86State *state, unsigned raised)
{
    return raised & ~state->x87_control & (INVALID | OVERFLOW | UNDERFLOW);
}

__attribute__((noinline)) static uint64_t begin_any(X86State *state, Plan plan, uint64_t address,
                                                    uintptr_t host_pc)
{
    Step step = {state->x87_control | (plan.variant == TRUNCATES ? TO_ZERO : 0)};
    Bits bits = x87_narrow(&step, plan.format, is_empty(state, 0) ? INDEFINITE : st(state, 0));
    if (unlikely(is_empty(state, 0)))
        underflow(&step);
    unsigned size = format_bytes(plan.format);
    /* Ten bytes are two stores, and neither may be made if the other faults. */
    if (unlikely(PAGE_OFFSET(address) + size > PAGE_BYTES))
        x86_probe(state, address, size, true, host_pc);
    if (unlikely(forbids_store(state, step.raised))) {
        step.raised &= ~(INEXACT | C1);
        /* The store is made all the same, of what is there. */
        x86_probe(state, address, size, true, host_pc);
        x86_read(state, address, &bits, size, host_pc);
    }
    state->x87_operand.significand = bits.high;
    state->x87_operand.sign_exponent = step.raised;
    return bits.low;
}

uint64_t x87_begin_store(X86State *state, Plan plan, uint64_t address)
{
    WAIT(state);
    /* The commonest store of all. */
    if (plan.format == DOUBLE && !is_empty(state, 0)) {
        Step step = {state->x87_control};
        uint64_t bits = to_binary(&step, st(state, 0), 53, 11);
        state->x87_operand.sign_exponent = step.raised;
        if (!forbids_store(state, step.raised))
            return bits;
    }
    return begin_any(state, plan, address, HOST_PC);
}

void x87_end_store(X86State *state, Plan plan)
{
    unsigned raised = state->x87_operand.sign_exponent;
    settle(state, raised, C1);
    if (!forbids_store(state, raised))
        pop(state, plan.pops);
}
