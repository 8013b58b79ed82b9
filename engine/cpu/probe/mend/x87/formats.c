#include "formats.h"

#define DECIMAL_DIGITS 18

/* Raises INVALID alone unless `x` rounds to a magnitude of at most `most`. */
static bool round_within(Step *step, Float80 x, uint64_t most, uint64_t *magnitude)
{
    Wide rounded = x87_round_magnitude(step, x);
    *magnitude = rounded;
    if (rounded <= most && !is_unsupported(x))
        return true;
    invalid(step);
    return false;
}

static uint64_t to_integer(Step *step, Float80 x, int bits)
{
    uint64_t lowest = 1ull << (bits - 1), magnitude;
    if (!round_within(step, x, lowest - !is_negative(x), &magnitude))
        return lowest;
    return is_negative(x) ? -magnitude : magnitude;
}

Float80 x87_from_decimal(Bits bits)
{
    Wide digits = (Wide)bits.high << 64 | bits.low;
    uint64_t magnitude = 0;
    for (int i = DECIMAL_DIGITS; i--;)
        magnitude = 10 * magnitude + (digits >> 4 * i & 15);
    return x87_from_magnitude(bits.high & SIGN, magnitude);
}

static Bits to_decimal(Step *step, Float80 x)
{
    uint64_t magnitude;
    if (!round_within(step, x, 999999999999999999, &magnitude))
        return (Bits){INDEFINITE.significand, INDEFINITE.head};
    Wide digits = 0;
    for (int i = 0; magnitude; i++, magnitude /= 10)
        digits |= (Wide)(magnitude % 10) << 4 * i;
    return (Bits){digits, digits >> 64 | (x.head & SIGN)};
}

Bits x87_narrow(Step *step, Format format, Float80 x)
{
    switch (format) {
    case SINGLE: return (Bits){to_binary(step, x, 24, 8)};
    case DOUBLE: return (Bits){to_binary(step, x, 53, 11)};
    case EXTENDED: return (Bits){x.significand, x.head};
    case DECIMAL: return to_decimal(step, x);
    default: return (Bits){to_integer(step, x, 8 * format_bytes(format))};
    }
}
