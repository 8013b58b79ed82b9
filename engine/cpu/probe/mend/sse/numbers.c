#include "numbers.h"

#include <math.h>

typedef unsigned __int128 Wide;

/* A finite number other than zero: significand * 2^(exponent - 63). Bit 63 of the significand is
 * set, and bit 0 also stands for any lower ones.
 */
typedef struct {
    bool negative;
    int exponent;
    uint64_t significand;
} Parts;

/* Has the compiler make one copy of `function` for each format. */
#define BY_FORMAT(function, calculation, ...)                                                      \
    ((calculation)->format == SINGLE ? function(calculation, SINGLE, __VA_ARGS__)                  \
                                     : function(calculation, DOUBLE, __VA_ARGS__))

INLINE Rounding rounding_of(const Calculation *c)
{
    return (c->control & ROUNDING) >> ROUNDING_SHIFT;
}

INLINE bool rounds_outward(const Calculation *c, bool negative)
{
    return rounding_of(c) == (negative ? DOWNWARD : UPWARD);
}

INLINE bool is_masked(const Calculation *c, unsigned exception)
{
    return c->control >> MASK_SHIFT & exception;
}

INLINE Parts normalized(bool negative, int exponent, uint64_t significand)
{
    int zeros = __builtin_clzll(significand);
    return (Parts){negative, exponent - zeros, significand << zeros};
}

INLINE Parts unpack(Format format, uint64_t number)
{
    bool negative = number & sign_bit(format);
    int field = magnitude(format, number) >> fraction_bits(format);
    uint64_t fraction = number << (63 - fraction_bits(format));
    return field ? (Parts){negative, field - bias(format), fraction | 1ull << 63}
                 : normalized(negative, 1 - bias(format), fraction);
}

INLINE uint64_t shift_keeping_a_trace(uint64_t value, int places)
{
    return places > 63 ? value != 0 : value >> places | (value >> places << places != value);
}

typedef struct {
    uint64_t value;
    /* INEXACT or 0. */
    unsigned inexact;
} Rounded;

/* Rounds away the lowest `places` bits of the significand: one or more. */
INLINE Rounded drop_bits(const Calculation *c, Parts parts, int places)
{
    const uint64_t half = 1ull << 63;
    uint64_t kept = places < 64 ? parts.significand >> places : 0;
    uint64_t lost = places <= 64 ? parts.significand << (64 - places) : 1;
    if (!lost)
        return (Rounded){kept, 0};
    bool grows = rounding_of(c) == TO_NEAREST ? lost > half - (kept & 1)
                                              : rounds_outward(c, parts.negative);
    return (Rounded){kept + grows, INEXACT};
}

INLINE uint64_t overflow(Calculation *c, Format format, bool negative, unsigned inexact)
{
    c->raised |= OVERFLOWED | (is_masked(c, OVERFLOWED) ? INEXACT : inexact);
    bool grows = rounding_of(c) == TO_NEAREST || rounds_outward(c, negative);
    return infinity_of(format) - !grows;
}

INLINE uint64_t underflow(Calculation *c, Format format, Parts parts, unsigned inexact)
{
    if (!is_masked(c, UNDERFLOWED) || c->control & FLUSH_TO_ZERO) {
        c->raised |= UNDERFLOWED | (is_masked(c, UNDERFLOWED) ? INEXACT : inexact);
        return 0;
    }
    int places = 63 - fraction_bits(format) + 1 - bias(format) - parts.exponent;
    Rounded rounded = drop_bits(c, parts, places);
    if (rounded.inexact)
        c->raised |= UNDERFLOWED | INEXACT;
    return rounded.value;
}

/* Whether a result is too large or tiny is decided after rounding. */
INLINE uint64_t pack(Calculation *c, Format format, Parts parts)
{
    uint64_t sign = parts.negative ? sign_bit(format) : 0;
    Rounded rounded = drop_bits(c, parts, 63 - fraction_bits(format));
    int exponent = parts.exponent + (int)(rounded.value >> (fraction_bits(format) + 1));
    if (unlikely(exponent > bias(format)))
        return sign | overflow(c, format, parts.negative, rounded.inexact);
    if (unlikely(exponent < 1 - bias(format)))
        return sign | underflow(c, format, parts, rounded.inexact);
    c->raised |= rounded.inexact;
    /* The leading bit adds one to the exponent. */
    return sign | ((parts.exponent + bias(format) - 1) * least_normal(format) + rounded.value);
}

INLINE uint64_t invalid(Calculation *c, Format format)
{
    c->raised |= INVALID;
    return sign_bit(format) | infinity_of(format) | quiet_bit(format);
}

/* Of two NaNs the first wins, even if the second signals. */
INLINE uint64_t pass_nan(Calculation *c, Format format, uint64_t a, uint64_t b)
{
    if ((is_nan(format, a) && !(a & quiet_bit(format))) ||
        (is_nan(format, b) && !(b & quiet_bit(format))))
        c->raised |= INVALID;
    return (is_nan(format, a) ? a : b) | quiet_bit(format);
}

INLINE uint64_t flushed(const Calculation *c, Format format, uint64_t number)
{
    bool flushes = c->control & DENORMALS_ARE_ZERO && is_denormal(format, number);
    return flushes ? number & sign_bit(format) : number;
}

/* A NaN, an invalid operation or a division by zero hides a denormal, so those are tested first. */
INLINE uint64_t admit(Calculation *c, Format format, uint64_t number)
{
    if (!unlikely(is_denormal(format, number)))
        return number;
    if (!(c->control & DENORMALS_ARE_ZERO))
        c->raised |= DENORMAL;
    return flushed(c, format, number);
}

INLINE uint64_t add(Calculation *c, Format format, uint64_t a, uint64_t b, bool subtracts)
{
    if (unlikely(is_nan(format, a) || is_nan(format, b)))
        return pass_nan(c, format, a, b);
    a = admit(c, format, a);
    b = admit(c, format, b) ^ (subtracts ? sign_bit(format) : 0);
    if ((a ^ b) == sign_bit(format)) {
        if (magnitude(format, a) == infinity_of(format))
            return invalid(c, format);
        return rounding_of(c) == DOWNWARD ? sign_bit(format) : 0;
    }
    uint64_t larger = magnitude(format, a) < magnitude(format, b) ? b : a, smaller = a ^ b ^ larger;
    if (!magnitude(format, larger) || magnitude(format, larger) == infinity_of(format))
        return larger;
    Parts x = unpack(format, larger);
    if (!magnitude(format, smaller))
        return pack(c, format, x);
    Parts y = unpack(format, smaller);
    uint64_t term = shift_keeping_a_trace(y.significand, x.exponent - y.exponent + 1);
    uint64_t sum = (x.significand >> 1) + (x.negative == y.negative ? term : -term);
    return pack(c, format, normalized(x.negative, x.exponent + 1, sum));
}

INLINE uint64_t multiply(Calculation *c, Format format, uint64_t a, uint64_t b)
{
    if (unlikely(is_nan(format, a) || is_nan(format, b)))
        return pass_nan(c, format, a, b);
    uint64_t sign = (a ^ b) & sign_bit(format);
    a = magnitude(format, admit(c, format, a));
    b = magnitude(format, admit(c, format, b));
    if (a == infinity_of(format) || b == infinity_of(format))
        return a && b ? sign | infinity_of(format) : invalid(c, format);
    if (!a || !b)
        return sign;
    Parts x = unpack(format, a), y = unpack(format, b);
    Wide product = (Wide)x.significand * y.significand;
    uint64_t high = product >> 64 | ((uint64_t)product != 0);
    return pack(c, format, normalized(sign, x.exponent + y.exponent + 1, high));
}

INLINE uint64_t divide(Calculation *c, Format format, uint64_t a, uint64_t b)
{
    if (unlikely(is_nan(format, a) || is_nan(format, b)))
        return pass_nan(c, format, a, b);
    uint64_t sign = (a ^ b) & sign_bit(format);
    a = magnitude(format, flushed(c, format, a));
    b = magnitude(format, flushed(c, format, b));
    if (a == b && (!a || a == infinity_of(format)))
        return invalid(c, format);
    if (!b) {
        c->raised |= a == infinity_of(format) ? 0 : ZERO_DIVIDE;
        return sign | infinity_of(format);
    }
    a = admit(c, format, a);
    b = admit(c, format, b);
    if (a == infinity_of(format))
        return sign | a;
    if (!a || b == infinity_of(format))
        return sign;
    Parts x = unpack(format, a), y = unpack(format, b);
    Wide dividend = (Wide)x.significand << 63;
    uint64_t quotient = dividend / y.significand;
    quotient |= (Wide)quotient * y.significand != dividend;
    return pack(c, format, normalized(sign, x.exponent - y.exponent, quotient));
}

INLINE uint64_t root(Calculation *c, Format format, uint64_t number)
{
    if (is_nan(format, number))
        return pass_nan(c, format, number, number);
    number = flushed(c, format, number);
    if (!magnitude(format, number) || number == infinity_of(format))
        return number;
    if (number & sign_bit(format))
        return invalid(c, format);
    Parts x = unpack(format, admit(c, format, number));
    /* The root has 56 bits. The host's guess at it is a few units off at most. */
    int odd = x.exponent & 1;
    Wide square = (Wide)x.significand << (47 + odd);
    uint64_t result = sqrt((double)(x.significand >> 11) * (odd ? 0x1p59 : 0x1p58));
    while ((Wide)result * result < square)
        result++;
    while ((Wide)result * result > square)
        result--;
    uint64_t significand = result << 8 | ((Wide)result * result != square);
    return pack(c, format, (Parts){false, (x.exponent - odd) / 2, significand});
}

INLINE Order compare(Calculation *c, Format format, uint64_t a, uint64_t b, bool signals)
{
    if (is_nan(format, a) || is_nan(format, b)) {
        pass_nan(c, format, a, b);
        c->raised |= signals ? INVALID : 0;
        return UNORDERED;
    }
    int64_t x = magnitude(format, admit(c, format, a)), y = magnitude(format, admit(c, format, b));
    x = a & sign_bit(format) ? -x : x;
    y = b & sign_bit(format) ? -y : y;
    return x < y ? LESS : x == y ? EQUAL : GREATER;
}

INLINE uint64_t convert(Calculation *c, Format from, uint64_t number)
{
    Format to = from == SINGLE ? DOUBLE : SINGLE;
    uint64_t sign = number & sign_bit(from) ? sign_bit(to) : 0;
    if (is_nan(from, number))
        number = pass_nan(c, from, number, number);
    if (magnitude(from, number) >= infinity_of(from)) {
        uint64_t payload = number << (64 - fraction_bits(from)) >> (64 - fraction_bits(to));
        return sign | infinity_of(to) | payload;
    }
    number = admit(c, from, number);
    return magnitude(from, number) ? pack(c, to, unpack(from, number)) : sign;
}

INLINE uint64_t to_integer(Calculation *c, Format format, uint64_t number)
{
    const uint64_t limit = sign_bit(c->result_format);
    if (!magnitude(format, flushed(c, format, number)))
        return 0;
    Parts x = unpack(format, number);
    Rounded whole = x.exponent < 63 ? drop_bits(c, x, 63 - x.exponent) : (Rounded){x.significand};
    if (x.exponent > 63 || whole.value > limit - !x.negative) {
        c->raised |= INVALID;
        return limit;
    }
    c->raised |= whole.inexact;
    return x.negative ? -whole.value : whole.value;
}

INLINE uint64_t round_to_whole(Calculation *c, Format format, uint64_t number)
{
    if (is_nan(format, number))
        return pass_nan(c, format, number, number);
    uint64_t sign = number & sign_bit(format);
    if (flushed(c, format, number) == sign)
        return sign;
    Parts x = unpack(format, number);
    if (x.exponent >= fraction_bits(format))
        return number;
    Rounded whole = drop_bits(c, x, 63 - x.exponent);
    c->raised |= whole.inexact;
    return whole.value ? pack(c, format, normalized(sign, 63, whole.value)) : sign;
}

uint64_t number_add(Calculation *c, uint64_t a, uint64_t b)
{
    return BY_FORMAT(add, c, a, b, false);
}

uint64_t number_subtract(Calculation *c, uint64_t a, uint64_t b)
{
    return BY_FORMAT(add, c, a, b, true);
}

uint64_t number_multiply(Calculation *c, uint64_t a, uint64_t b)
{
    return BY_FORMAT(multiply, c, a, b);
}

uint64_t number_divide(Calculation *c, uint64_t a, uint64_t b)
{
    return BY_FORMAT(divide, c, a, b);
}

uint64_t number_root(Calculation *c, uint64_t a, uint64_t b)
{
    return BY_FORMAT(root, c, b);
}

Order number_compare(Calculation *c, uint64_t a, uint64_t b, bool signals)
{
    return BY_FORMAT(compare, c, a, b, signals);
}

/* Two zeros or any NaN give the second operand as it is. */
uint64_t number_minimum(Calculation *c, uint64_t a, uint64_t b)
{
    return flushed(c, c->format, number_compare(c, a, b, true) == LESS ? a : b);
}

uint64_t number_maximum(Calculation *c, uint64_t a, uint64_t b)
{
    return flushed(c, c->format, number_compare(c, a, b, true) == GREATER ? a : b);
}

uint64_t number_convert(Calculation *c, uint64_t a, uint64_t b)
{
    return BY_FORMAT(convert, c, b);
}

uint64_t number_from_integer(Calculation *c, uint64_t a, uint64_t b)
{
    int64_t integer = c->format == 32 ? (int32_t)b : (int64_t)b;
    if (!integer)
        return 0;
    Parts parts = normalized(integer < 0, 63, integer < 0 ? -(uint64_t)integer : (uint64_t)integer);
    return c->result_format == SINGLE ? pack(c, SINGLE, parts) : pack(c, DOUBLE, parts);
}

uint64_t number_to_integer(Calculation *c, uint64_t a, uint64_t b)
{
    return BY_FORMAT(to_integer, c, b);
}

uint64_t number_round(Calculation *c, uint64_t a, uint64_t b)
{
    return BY_FORMAT(round_to_whole, c, b);
}
