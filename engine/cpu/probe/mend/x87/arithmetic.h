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

/* The outcomes of a comparison. */
enum { GREATER = 0, LESS = C0, EQUAL = C3, UNORDERED = C0 | C2 | C3 };

static inline uint64_t high(Unrounded x)
{
    return x.significand >> 64;
}

static inline Wide joined(uint64_t upper, uint64_t lower)
{
    return (Wide)upper << 64 | lower;
}

/* These two take unpacked numbers, and give a normalized one. A sum's significand may be zero. */
INLINE Unrounded sum_of(Unrounded x, Unrounded y)
{
    bool opposed = x.negative != y.negative;
    uint64_t smaller = high(y);
    unsigned places = abs(x.exponent - y.exponent);
    if (x.exponent < y.exponent || (!places && high(x) < smaller)) {
        smaller = high(x);
        x = y;
    }
    Wide addend = unlikely(places >= 64) ? shift_sticky((Wide)smaller << 64, places)
                                         : joined(smaller >> places, smaller << 1 << (63 - places));
    if (opposed) {
        x.significand -= addend;
        return high(x) & INTEGER_BIT || !x.significand ? x : normalize(x);
    }
    uint64_t sum = high(x) + (addend >> 64), rest = addend;
    if (sum >= high(x))
        return (Unrounded){x.negative, x.exponent, joined(sum, rest)};
    rest = sum << 63 | rest >> 1 | (rest & 1);
    return (Unrounded){x.negative, x.exponent + 1, joined(INTEGER_BIT | sum >> 1, rest)};
}

INLINE Unrounded product_of(Unrounded x, Unrounded y)
{
    Wide product = (Wide)high(x) * high(y);
    bool is_full = product >> 127;
    product += product & ((Wide)is_full - 1);
    return (Unrounded){x.negative != y.negative, x.exponent + y.exponent - BIAS + is_full, product};
}

/* An integer that orders numbers. A pseudo-denormal has the value that exponent 1 would give it. */
static inline __int128 rank(Float80 x)
{
    __int128 magnitude = joined(exponent_of(x) ?: x.significand >> 63, x.significand);
    return is_negative(x) ? -magnitude : magnitude;
}

/* Raises the outcome. */
INLINE void compare_numbers(Step *step, Float80 a, Float80 b, bool allows_quiet_nan)
{
    bool are_plain = (is_normal(a) || is_zero(a)) && (is_normal(b) || is_zero(b));
    if (unlikely(!are_plain) && x87_screen(step, a, b, &(Float80){0}))
        step->raised |= UNORDERED | (allows_quiet_nan ? 0 : INVALID);
    else
        step->raised |= (rank(a) < rank(b)) * LESS | (rank(a) == rank(b)) * EQUAL;
}
