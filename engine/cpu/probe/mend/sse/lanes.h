/* Carries out a floating-point instruction on the numbers of a register, its lanes.
 *
 * The host does the common cases, in which MXCSR cannot change. numbers.c does all others.
 */
#pragma once
#include "../x86/site.h"
#include "numbers.h"

#define MAX_LANES 4
#define EACH_LANE(i, count) _Pragma("GCC unroll 4") for (int i = 0; i < (count); i++)

INLINE uint64_t get_lane(const void *vector, Format format, int lane)
{
    uint64_t number = 0;
    memcpy(&number, (const char *)vector + lane * format / 8, format / 8);
    return number;
}

INLINE void set_lane(void *vector, Format format, int lane, uint64_t number)
{
    memcpy((char *)vector + lane * format / 8, &number, format / 8);
}

INLINE float as_single(uint64_t number)
{
    return AS(float, (uint32_t)number);
}

/* `a OPERATOR b` on the host, as a truth or as a number. */
#define HOST_SAYS(format, a, operator, b)                                                          \
    ((format) == SINGLE ? as_single(a) operator as_single(b) : AS(double, a) operator AS(double, b))
#define HOST_GIVES(format, a, operator, b)                                                         \
    ((format) == SINGLE ? AS(uint32_t, as_single(a) operator as_single(b))                         \
                        : AS(uint64_t, AS(double, a) operator AS(double, b)))

INLINE unsigned exponent_field(Format format, uint64_t number)
{
    return format == SINGLE ? (uint32_t)number << 1 >> 24 : number << 1 >> 53;
}

INLINE bool is_zero(Format format, uint64_t number)
{
    return format == SINGLE ? !(uint32_t)(number << 1) : !(number << 1);
}

/* A result that has not overflowed. Nor was it tiny before it was rounded. */
INLINE bool is_plain(Format format, uint64_t number)
{
    return exponent_field(format, number) - 2 < 2 * bias(format) - 1u;
}

INLINE bool is_normal_or_zero(Format format, uint64_t number)
{
    bool is_normal = exponent_field(format, number) - 1 < 2u * bias(format);
    return likely(is_normal) || is_zero(format, number);
}

/* Once the flag is set and masked, nobody can tell whether a result is exact. */
INLINE bool ignores_inexact(Calculation c)
{
    const unsigned both = INEXACT | INEXACT << MASK_SHIFT;
    return (c.control & both) == both;
}

INLINE bool host_may_round(Calculation c)
{
    const unsigned both = INEXACT | INEXACT << MASK_SHIFT;
    return (c.control & (both | ROUNDING)) == both;
}

/* What an instruction's bytes say of its calculation. */
typedef struct {
    uint8_t format, result_format, lanes, rounding;
} Shape;

INLINE Shape lanes_of(Format format, int lanes)
{
    return (Shape){format, format, lanes, AS_MXCSR_SAYS};
}

INLINE Calculation calculation(const X86State *state, Shape shape, int lane)
{
    uint32_t control = state->mxcsr;
    if (shape.rounding != AS_MXCSR_SAYS)
        control = (control & ~ROUNDING) | shape.rounding << ROUNDING_SHIFT;
    return (Calculation){shape.format, shape.result_format, lane, control};
}

/* Gives false unless the host has the operation's result, and no flag is to be set. */
typedef bool Shortcut(Calculation, uint64_t a, uint64_t b, uint64_t *result);

/* An unmasked exception stops the guest at `host_pc`, with the destination as it was. */
void lanes_calculate(X86State *, void *destination, const void *source, Shape, Operation *,
                     uintptr_t host_pc);

/* For QEMU's helpers alone: it must be inlined into the function that generated code calls. */
INLINE void lanes_apply(X86State *state, void *destination, const void *source, Shape shape,
                        Shortcut *shortcut, Operation *operation)
{
    uint64_t results[MAX_LANES];
    EACH_LANE(i, shape.lanes) {
        uint64_t a = get_lane(destination, shape.result_format, i);
        uint64_t b = get_lane(source, shape.format, i);
        if (unlikely(!shortcut(calculation(state, shape, i), a, b, &results[i]))) {
            lanes_calculate(state, destination, source, shape, operation, HOST_PC);
            return;
        }
    }
    EACH_LANE(i, shape.lanes)
        set_lane(destination, shape.result_format, i, results[i]);
}

/* Defines the helper `name`, and the four whose names end as those of instructions do. */
#define HELPER(name, format, lanes, shortcut, operation)                                           \
    static void name(X86State *state, XmmRegister *destination, const XmmRegister *source)         \
    {                                                                                              \
        lanes_apply(state, destination, source, lanes_of(format, lanes), shortcut, operation);     \
    }
#define FOUR_HELPERS(name, shortcut, operation)                                                    \
    HELPER(name##ss, SINGLE, 1, shortcut, operation)                                               \
    HELPER(name##sd, DOUBLE, 1, shortcut, operation)                                               \
    HELPER(name##ps, SINGLE, 4, shortcut, operation)                                               \
    HELPER(name##pd, DOUBLE, 2, shortcut, operation)

/* Puts a function in the place of QEMU's helper of the same name. */
#define SWAP(name) emit_swap("helper_" #name, name, READS_REGISTERS)
#define SWAP_FOUR(name) SWAP(name##ss), SWAP(name##sd), SWAP(name##ps), SWAP(name##pd)
