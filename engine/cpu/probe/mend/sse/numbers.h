/* SSE's arithmetic on one number. It uses integers alone, so every host gives the same bits. */
#pragma once
#include "../../unicorn/common.h"

/* The bits of MXCSR. Each exception has a flag, and a mask MASK_SHIFT bits higher. */
enum {
    INVALID = 1 << 0,
    DENORMAL = 1 << 1,
    ZERO_DIVIDE = 1 << 2,
    OVERFLOWED = 1 << 3,
    UNDERFLOWED = 1 << 4,
    INEXACT = 1 << 5,
    DENORMALS_ARE_ZERO = 1 << 6,
    MASK_SHIFT = 7,
    ROUNDING_SHIFT = 13,
    ROUNDING = 3 << ROUNDING_SHIFT,
    FLUSH_TO_ZERO = 1 << 15,
};

typedef enum { TO_NEAREST, DOWNWARD, UPWARD, TOWARD_ZERO, AS_MXCSR_SAYS } Rounding;

/* By width in bits. */
typedef enum { SINGLE = 32, DOUBLE = 64 } Format;

/* The work of one instruction. */
typedef struct {
    /* Of its operands and its results. For an integer, it is only a width. */
    Format format, result_format;
    /* Which number of the register has its turn. */
    int lane;
    /* The MXCSR that rules it, and the exceptions that it has met. */
    uint32_t control, raised;
} Calculation;

INLINE int fraction_bits(Format format)
{
    return format == SINGLE ? 23 : 52;
}

INLINE uint64_t sign_bit(Format format)
{
    return 1ull << (format - 1);
}

INLINE uint64_t least_normal(Format format)
{
    return 1ull << fraction_bits(format);
}

INLINE uint64_t infinity_of(Format format)
{
    return sign_bit(format) - least_normal(format);
}

INLINE uint64_t magnitude(Format format, uint64_t number)
{
    return number & (sign_bit(format) - 1);
}

INLINE bool is_nan(Format format, uint64_t number)
{
    return magnitude(format, number) > infinity_of(format);
}

INLINE bool is_denormal(Format format, uint64_t number)
{
    /* Doubling drops the sign. */
    return format == SINGLE ? (uint32_t)(2 * number - 1) < 2 * least_normal(SINGLE) - 1
                            : 2 * number - 1 < 2 * least_normal(DOUBLE) - 1;
}

INLINE int bias(Format format)
{
    return format == SINGLE ? 127 : 1023;
}

INLINE uint64_t quiet_bit(Format format)
{
    return least_normal(format) >> 1;
}

/* `a` is from the destination. What has one operand takes `b`. */
typedef uint64_t Operation(Calculation *, uint64_t a, uint64_t b);
Operation number_add, number_subtract, number_multiply, number_divide, number_root;
Operation number_minimum, number_maximum;
/* To the other format; from and to a signed integer; to a whole number of the same format. */
Operation number_convert, number_from_integer, number_to_integer, number_round;

/* Each is the bit of its case in a comparison's truth table. */
typedef enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 } Order;

/* A quiet NaN is invalid only if the comparison `signals`. */
Order number_compare(Calculation *, uint64_t a, uint64_t b, bool signals);
