/* The x87's calculations, apart from its stack. Of two operands, `a` is ST(0) unless the order is
 * that of the operator.
 */
#pragma once
#include "number.h"

typedef Float80 Calculation(Step *step, Float80 a, Float80 b);
/* Gives what replaces ST(0), and another number that is then pushed. */
typedef Float80 Split(Step *step, Float80 a, Float80 *pushed);

Calculation x87_add, x87_subtract, x87_multiply, x87_divide, x87_scale;
/* These take no notice of `b`, which must be `a` again. */
Calculation x87_square_root, x87_round_to_integer;
Split x87_extract;
/* `fprem` and `fprem1`. They raise the quotient's low bits, or C2 if there is more to do. */
Calculation x87_remainder, x87_nearest_remainder;

/* The outcomes of a comparison, which it raises. */
enum { GREATER = 0, LESS = C0, EQUAL = C3, UNORDERED = C0 | C2 | C3 };
void x87_compare(Step *step, Float80 a, Float80 b, bool allows_quiet_nan);

static inline uint64_t high(Unrounded x)
{
    return x.significand >> 64;
}

/* These two take unpacked numbers, and give a normalized one. A sum's significand may be zero. */
static ALWAYS_INLINE Unrounded sum_of(Unrounded x, Unrounded y)
{
    /* Without branches, since no predictor could foresee them. */
    bool swapped = (x.exponent < y.exponent) | ((x.exponent == y.exponent) & (high(x) < high(y)));
    uint64_t difference = (high(x) ^ high(y)) & -(uint64_t)swapped;
    Wide larger = (Wide)(high(x) ^ difference) << 63, smaller = (Wide)(high(y) ^ difference) << 63;
    Wide opposed = -(Wide)(x.negative != y.negative);
    unsigned places = abs(x.exponent - y.exponent);
    smaller = unlikely(places >= 64) ? shift_sticky(smaller, places) : smaller >> places;
    Unrounded sum = {x.negative ^ (swapped & opposed), x.exponent + (places & -swapped) + 1,
                     larger + ((smaller ^ opposed) - opposed)};
    return sum.significand ? normalize(sum) : sum;
}

static inline Unrounded product_of(Unrounded x, Unrounded y)
{
    int exponent = x.exponent + y.exponent - BIAS + 1;
    return normalize((Unrounded){x.negative != y.negative, exponent, (Wide)high(x) * high(y)});
}
