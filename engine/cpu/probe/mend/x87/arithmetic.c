/* In integers, so that every host gives the same bits. That is also faster than moving each operand
 * through an x86 host's own unit and asking it for the flags.
 */
#include "arithmetic.h"

#include "formats.h"

#define BOTH_NORMAL(a, b) likely(is_normal(a) && is_normal(b))

/* Precision control applies to the four operators and the square root alone. */
static Float80 round_as_set(Step *step, Unrounded x)
{
    unsigned precision = step->control & PRECISION;
    if (unlikely(precision == DOUBLE_PRECISION || precision == SINGLE_PRECISION))
        return round_to(step, x, precision == DOUBLE_PRECISION ? 53 : 24, TOP_EXPONENT);
    return round_fully(step, x);
}

static Float80 cancelled(const Step *step)
{
    return signed_zero((step->control & ROUNDING) == DOWNWARD);
}

static Float80 sum(Step *step, Float80 a, Float80 b, unsigned negation)
{
    Float80 result;
    if (!BOTH_NORMAL(a, b) && x87_screen(step, a, b, &result))
        return result;
    b.head ^= negation;
    bool opposed = is_negative(a) != is_negative(b);
    if (!BOTH_NORMAL(a, b)) {
        if (is_infinite(a))
            return is_infinite(b) && opposed ? invalid(step) : a;
        if (is_infinite(b))
            return b;
        if (is_zero(a) && is_zero(b))
            return opposed ? cancelled(step) : a;
        if (is_zero(a) || is_zero(b))
            return round_as_set(step, unpack(is_zero(a) ? b : a));
    }
    Unrounded x = sum_of(unpack(a), unpack(b));
    return x.significand ? round_as_set(step, x) : cancelled(step);
}

Float80 x87_add(Step *step, Float80 a, Float80 b)
{
    return sum(step, a, b, 0);
}

Float80 x87_subtract(Step *step, Float80 a, Float80 b)
{
    return sum(step, a, b, SIGN);
}

Float80 x87_multiply(Step *step, Float80 a, Float80 b)
{
    bool negative = is_negative(a) != is_negative(b);
    if (!BOTH_NORMAL(a, b)) {
        Float80 result;
        if (x87_screen(step, a, b, &result))
            return result;
        bool infinite = is_infinite(a) || is_infinite(b);
        if (is_zero(a) || is_zero(b))
            return infinite ? invalid(step) : signed_zero(negative);
        if (infinite)
            return signed_infinity(negative);
    }
    return round_as_set(step, product_of(unpack(a), unpack(b)));
}

/* The fraction of a result that is known only to be exact, or below or above a half. */
static inline uint64_t rough_fraction(bool exact, bool above_half)
{
    return (uint64_t)above_half << 63 | !exact;
}

Float80 x87_divide(Step *step, Float80 a, Float80 b)
{
    bool negative = is_negative(a) != is_negative(b);
    if (!BOTH_NORMAL(a, b)) {
        Float80 result;
        if (x87_screen(step, a, b, &result))
            return result;
        if (is_infinite(a))
            return is_infinite(b) ? invalid(step) : signed_infinity(negative);
        if (is_zero(a) || is_infinite(b))
            return is_zero(b) ? invalid(step) : signed_zero(negative);
        if (is_zero(b)) {
            step->raised = ZERO_DIVIDE;
            return signed_infinity(negative);
        }
    }
    Unrounded x = unpack(a), y = unpack(b);
    bool halved = high(x) >= high(y);
    Wide dividend = x.significand >> halved;
    uint64_t quotient = dividend / high(y), rest = dividend - (Wide)quotient * high(y);
    Wide bits = (Wide)quotient << 64 | rough_fraction(!rest, rest > high(y) - rest);
    int exponent = x.exponent - y.exponent + BIAS - !halved;
    return round_as_set(step, (Unrounded){negative, exponent, bits});
}

/* By Newton's method, which comes from above. `square` is at least 2^126. */
static uint64_t whole_root(Wide square)
{
    uint64_t top = square >> 64, half = (top >> 33) + (1u << 31);
    for (int i = 0; i < 4; i++)
        half = (half + top / half) / 2;
    Wide root = (Wide)half << 32;
    root = (root + square / root) / 2;
    while (root >> 64 || root * root > square)
        root--;
    return root;
}

Float80 x87_square_root(Step *step, Float80 a, Float80 b)
{
    Float80 result = a;
    if (x87_screen(step, a, b, &result) || is_zero(a))
        return result;
    if (is_negative(a))
        return invalid(step);
    if (is_infinite(a))
        return a;
    Unrounded x = unpack(a);
    Wide square = x.significand >> (x.exponent & 1);
    uint64_t root = whole_root(square);
    Wide rest = square - (Wide)root * root;
    Wide bits = (Wide)root << 64 | rough_fraction(!rest, rest > root);
    return round_as_set(step, (Unrounded){false, (x.exponent + BIAS) / 2, bits});
}

Float80 x87_round_to_integer(Step *step, Float80 a, Float80 b)
{
    Float80 result = a;
    if (x87_screen(step, a, b, &result) || exponent_of(a) >= BIAS + 63)
        return result;
    return x87_from_magnitude(is_negative(a), x87_round_magnitude(step, a));
}

Float80 x87_scale(Step *step, Float80 a, Float80 b)
{
    /* Beyond any exponent, even after it has wrapped. */
    const int most = 1 << 17;
    Float80 result;
    if (x87_screen(step, a, b, &result))
        return result;
    if (is_infinite(b) && is_negative(b))
        return is_infinite(a) ? invalid(step) : signed_zero(is_negative(a));
    if (is_infinite(b))
        return is_zero(a) ? invalid(step) : signed_infinity(is_negative(a));
    if (is_zero(a) || is_infinite(a))
        return a;
    Wide magnitude = x87_round_magnitude(&(Step){TO_ZERO}, b);
    int places = magnitude < most ? magnitude : most;
    Unrounded x = unpack(a);
    x.exponent += is_negative(b) ? -places : places;
    return round_fully(step, x);
}

Float80 x87_extract(Step *step, Float80 a, Float80 *significand)
{
    *significand = a;
    if (x87_screen(step, a, a, significand))
        return *significand;
    if (is_zero(a))
        step->raised = ZERO_DIVIDE;
    if (is_zero(a) || is_infinite(a))
        return signed_infinity(is_zero(a));
    *significand = (Float80){high(unpack(a)), (a.head & SIGN) | BIAS};
    return x87_from_integer(unpack(a).exponent - BIAS);
}

static Float80 reduce(Step *step, Float80 a, Float80 b, bool to_nearest)
{
    Float80 result;
    if (x87_screen(step, a, b, &result))
        return result;
    if (is_infinite(a) || is_zero(b))
        return invalid(step);
    if (is_zero(a))
        return a;
    Unrounded x = unpack(a), y = unpack(b);
    int places = x.exponent - y.exponent;
    if (places < -1 || is_infinite(b))
        return round_fully(step, x);
    bool partial = places >= 64;
    if (partial)
        places = 32 + places % 32;
    /* Both are doubled, since `places` may be -1. */
    Wide dividend = (Wide)high(x) << (places + 1), divisor = (Wide)high(y) << 1;
    uint64_t quotient = dividend / divisor;
    x.significand = dividend - quotient * divisor;
    x.exponent += 63 - places;
    if (to_nearest && !partial && 2 * x.significand + (quotient & 1) > divisor) {
        x = (Unrounded){!x.negative, x.exponent, divisor - x.significand};
        quotient++;
    }
    result = x.significand ? round_fully(step, normalize(x)) : signed_zero(x.negative);
    if (partial)
        step->raised |= C2;
    else
        step->raised |= (quotient & 4 ? C0 : 0) | (quotient & 2 ? C3 : 0) | (quotient & 1 ? C1 : 0);
    return result;
}

Float80 x87_remainder(Step *step, Float80 a, Float80 b)
{
    return reduce(step, a, b, false);
}

Float80 x87_nearest_remainder(Step *step, Float80 a, Float80 b)
{
    return reduce(step, a, b, true);
}
