/* Conversions between the x87's numbers and the formats that it has in memory. */
#pragma once
#include "number.h"

typedef enum { SINGLE, INT32, DOUBLE, INT16, INT64, EXTENDED, DECIMAL } Format;

/* Up to ten bytes of memory. */
typedef struct {
    uint64_t low, high;
} Bits;

static inline unsigned format_bytes(Format format)
{
    return format == INT16 ? 2 : format <= INT32 ? 4 : format < EXTENDED ? 8 : 10;
}

static inline Float80 x87_from_magnitude(bool negative, uint64_t magnitude)
{
    if (!magnitude)
        return signed_zero(negative);
    int shift = __builtin_clzll(magnitude);
    return (Float80){magnitude << shift, negative << 15 | (BIAS + 63 - shift)};
}

static inline Float80 x87_from_integer(int64_t value)
{
    return x87_from_magnitude(value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

/* `bits` counts the hidden one, and so gives the width with the sign but without the exponent. */
static inline Float80 from_binary(Step *step, uint64_t value, int bits, int exponent_bits)
{
    int top = (1 << exponent_bits) - 1, exponent = value >> (bits - 1) & top;
    bool negative = value >> (bits + exponent_bits - 1) & 1;
    uint64_t fraction = value << (64 - bits) & ~INTEGER_BIT;
    if (unlikely(!exponent)) {
        if (!fraction)
            return signed_zero(negative);
        step->raised |= DENORMAL;
        return pack(normalize((Unrounded){negative, 1 + BIAS - top / 2, (Wide)fraction << 64}));
    }
    exponent = exponent == top ? TOP_EXPONENT : exponent + BIAS - top / 2;
    return (Float80){INTEGER_BIT | fraction, negative << 15 | exponent};
}

INLINE uint64_t to_binary(Step *step, Float80 x, int bits, int exponent_bits)
{
    int top = (1 << exponent_bits) - 1;
    if (is_normal(x) || is_denormal(x)) {
        Unrounded rebiased = unpack(x);
        rebiased.exponent += top / 2 - BIAS;
        x = round_to(step, rebiased, bits, top);
    } else if (is_unsupported(x)) {
        x = invalid(step);
    } else if (is_signalling(x)) {
        step->raised = INVALID;
        x.significand |= QUIET_BIT;
    }
    uint64_t head = (uint64_t)is_negative(x) << exponent_bits | (x.head & top);
    return head << (bits - 1) | (x.significand & ~INTEGER_BIT) >> (64 - bits);
}

Float80 x87_from_decimal(Bits bits);

/* Exact. It raises only DENORMAL, and a signalling NaN stays so. */
INLINE Float80 x87_widen(Step *step, Format format, Bits bits)
{
    if (format == DOUBLE)
        return from_binary(step, bits.low, 53, 11);
    switch (format) {
    case SINGLE: return from_binary(step, bits.low, 24, 8);
    case INT16: return x87_from_integer((int16_t)bits.low);
    case INT32: return x87_from_integer((int32_t)bits.low);
    case INT64: return x87_from_integer(bits.low);
    case DECIMAL: return x87_from_decimal(bits);
    default: return (Float80){bits.low, bits.high};
    }
}

Bits x87_narrow(Step *step, Format format, Float80 x);
