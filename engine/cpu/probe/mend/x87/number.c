#include "number.h"

/* An unmasked overflow or underflow leaves a result whose exponent is moved by this much. */
#define WRAP 0x6000

static Float80 overflow(Step *step, Unrounded rounded, int bits, int top_exponent)
{
    bool masked = step->control & OVERFLOW;
    step->raised |= OVERFLOW;
    rounded.exponent -= WRAP;
    if (!masked && rounded.exponent < top_exponent)
        return pack(rounded);
    step->raised = (step->raised & ~C1) | INEXACT;
    if (masked && !rounds_up(step, rounded.negative, 0, UINT64_MAX))
        return (Float80){UINT64_MAX << (64 - bits), rounded.negative << 15 | (top_exponent - 1)};
    step->raised |= C1;
    return (Float80){INTEGER_BIT, rounded.negative << 15 | top_exponent};
}

static Float80 wrap_underflow(Step *step, Unrounded rounded)
{
    step->raised |= UNDERFLOW;
    rounded.exponent += WRAP;
    if (rounded.exponent > 0)
        return pack(rounded);
    step->raised = (step->raised & ~C1) | INEXACT;
    return signed_zero(rounded.negative);
}

Float80 x87_round_extreme(Step *step, Unrounded x, int bits, int top_exponent)
{
    Step unbounded = *step;
    Unrounded rounded = round_significand(&unbounded, x, bits);
    bool tiny = rounded.exponent < 1;
    if (x.exponent > 0 || (tiny && !(step->control & UNDERFLOW))) {
        *step = unbounded;
        if (rounded.exponent >= top_exponent)
            return overflow(step, rounded, bits, top_exponent);
        return tiny ? wrap_underflow(step, rounded) : pack(rounded);
    }
    x.significand = shift_sticky(x.significand, 1 - x.exponent);
    x = round_significand(step, x, bits);
    x.exponent = x.significand >> 127;
    if (tiny && step->raised & INEXACT)
        step->raised |= UNDERFLOW;
    return pack(x);
}

Wide x87_round_magnitude(Step *step, Float80 x)
{
    int places = BIAS + 63 - exponent_of(x);
    if (places < 0)
        return (Wide)1 << 64;
    Wide fixed = shift_sticky((Wide)x.significand << 64, places);
    uint64_t whole = fixed >> 64, fraction = fixed;
    bool up = rounds_up(step, is_negative(x), whole, fraction);
    step->raised |= (fraction != 0) * INEXACT | up * C1;
    return (Wide)whole + up;
}

bool x87_screen(Step *step, Float80 a, Float80 b, Float80 *result)
{
    if (is_unsupported(a) || is_unsupported(b)) {
        *result = invalid(step);
        return true;
    }
    if (!is_nan(a) && !is_nan(b)) {
        step->raised |= is_denormal(a) || is_denormal(b) ? DENORMAL : 0;
        return false;
    }
    step->raised = is_signalling(a) || is_signalling(b) ? INVALID : 0;
    /* Of two NaNs, the larger significand wins, and then the positive sign. */
    bool larger = a.significand == b.significand ? is_negative(b) : a.significand > b.significand;
    *result = is_nan(a) && (!is_nan(b) || larger) ? a : b;
    result->significand |= QUIET_BIT;
    return true;
}
