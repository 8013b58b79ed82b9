#include "lanes.h"

/* Those that the operands alone show. */
#define EARLY_EXCEPTIONS (INVALID | DENORMAL | ZERO_DIVIDE)

INLINE void report(X86State *state, unsigned raised, uintptr_t host_pc)
{
    unsigned unmasked = raised & ~(state->mxcsr >> MASK_SHIFT);
    state->mxcsr |= unmasked & EARLY_EXCEPTIONS ? raised & EARLY_EXCEPTIONS : raised;
    if (unlikely(unmasked))
        x86_raise(X86_SIMD_ERROR, 0, host_pc);
}

INLINE uint64_t get_either(const void *vector, Format format, int lane)
{
    return format == SINGLE ? get_lane(vector, SINGLE, lane) : get_lane(vector, DOUBLE, lane);
}

void lanes_calculate(X86State *state, void *destination, const void *source, Shape shape,
                     Operation *operation, uintptr_t host_pc)
{
    uint64_t results[MAX_LANES];
    Calculation c = calculation(state, shape, 0);
    for (int i = 0; i < shape.lanes; i++) {
        c.lane = i;
        results[i] = operation(&c, get_either(destination, c.result_format, i),
                               get_either(source, c.format, i));
    }
    report(state, c.raised, host_pc);
    for (int i = 0; i < shape.lanes; i++) {
        if (c.result_format == SINGLE)
            set_lane(destination, SINGLE, i, results[i]);
        else
            set_lane(destination, DOUBLE, i, results[i]);
    }
}
