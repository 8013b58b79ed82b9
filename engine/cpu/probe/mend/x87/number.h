/* The x87's 80-bit numbers: their kinds, and how a result is rounded to one. */
#pragma once
#include "../../unicorn/common.h"

typedef unsigned __int128 Wide;

typedef struct {
    uint64_t significand;
    /* The sign and the biased exponent, in 16 bits. A narrower field would stall the host. */
    uint64_t head;
} Float80;

enum { SIGN = 0x8000, BIAS = 0x3fff, TOP_EXPONENT = 0x7fff };
#define INTEGER_BIT (1ull << 63)
#define QUIET_BIT (1ull << 62)
#define ONE ((Float80){INTEGER_BIT, BIAS})
#define INDEFINITE ((Float80){INTEGER_BIT | QUIET_BIT, SIGN | TOP_EXPONENT})

/* Bits of the status word. The control word masks each exception with the same bit. */
enum {
    INVALID = 1,
    DENORMAL = 2,
    ZERO_DIVIDE = 4,
    OVERFLOW = 8,
    UNDERFLOW = 0x10,
    INEXACT = 0x20,
    EXCEPTIONS = 0x3f,
    STACK_FAULT = 0x40,
    PENDING = 0x8080,
    C0 = 0x100,
    C1 = 0x200,
    C2 = 0x400,
    C3 = 0x4000,
    CONDITIONS = C0 | C1 | C2 | C3,
};

/* Fields of the control word. */
enum { PRECISION = 0x300, SINGLE_PRECISION = 0, DOUBLE_PRECISION = 0x200 };
enum { ROUNDING = 0xc00, TO_NEAREST = 0, DOWNWARD = 0x400, UPWARD = 0x800, TO_ZERO = 0xc00 };

/* One instruction's calculation: the control word, and the bits of the status word that it sets.
 * An exception that hides lesser ones replaces `raised`.
 */
typedef struct {
    unsigned control, raised;
} Step;

/* Is significand * 2^(exponent - BIAS - 127). The lowest bit also stands for all below it. */
typedef struct {
    bool negative;
    int exponent;
    Wide significand;
} Unrounded;

static inline bool is_negative(Float80 x) { return x.head & SIGN; }
static inline int exponent_of(Float80 x) { return x.head & TOP_EXPONENT; }
static inline bool is_zero(Float80 x) { return !exponent_of(x) && !x.significand; }
static inline bool is_denormal(Float80 x) { return !exponent_of(x) && x.significand; }

static inline bool is_normal(Float80 x)
{
    return exponent_of(x) - 1u < TOP_EXPONENT - 1 && x.significand & INTEGER_BIT;
}

static inline bool is_infinite(Float80 x)
{
    return exponent_of(x) == TOP_EXPONENT && x.significand == INTEGER_BIT;
}

static inline bool is_nan(Float80 x)
{
    return exponent_of(x) == TOP_EXPONENT && x.significand > INTEGER_BIT;
}

static inline bool is_signalling(Float80 x)
{
    return is_nan(x) && !(x.significand & QUIET_BIT);
}

/* Unnormals, pseudo-infinities and pseudo-NaNs. */
static inline bool is_unsupported(Float80 x)
{
    return exponent_of(x) && !(x.significand & INTEGER_BIT);
}

static inline Float80 signed_zero(bool negative) { return (Float80){0, negative << 15}; }

static inline Float80 signed_infinity(bool negative)
{
    return (Float80){INTEGER_BIT, negative << 15 | TOP_EXPONENT};
}

static inline Float80 invalid(Step *step)
{
    step->raised = INVALID;
    return INDEFINITE;
}

/* Of a finite number other than zero. The top bit of the significand is set. */
static inline Unrounded unpack(Float80 x)
{
    if (unlikely(!exponent_of(x))) {
        int shift = __builtin_clzll(x.significand);
        return (Unrounded){is_negative(x), 1 - shift, (Wide)(x.significand << shift) << 64};
    }
    return (Unrounded){is_negative(x), exponent_of(x), (Wide)x.significand << 64};
}

static inline Unrounded normalize(Unrounded x)
{
    if (unlikely(!(x.significand >> 64)))
        x = (Unrounded){x.negative, x.exponent - 64, x.significand << 64};
    int shift = __builtin_clzll(x.significand >> 64) & 63;
    return (Unrounded){x.negative, x.exponent - shift, x.significand << shift};
}

static inline Wide shift_sticky(Wide bits, unsigned places)
{
    if (places >= 128)
        return bits != 0;
    return bits >> places | (bits >> places << places != bits);
}

/* `fraction` is what lies below the last place of `kept`, in 2^-64 of it. */
static inline bool rounds_up(const Step *step, bool negative, uint64_t kept, uint64_t fraction)
{
    unsigned mode = step->control & ROUNDING;
    if (unlikely(mode != TO_NEAREST))
        return fraction && mode == (negative ? DOWNWARD : UPWARD);
    return (fraction | (kept & 1)) > INTEGER_BIT;
}

/* Keeps `bits` of the significand, whatever the exponent. */
INLINE Unrounded round_significand(Step *step, Unrounded x, int bits)
{
    uint64_t kept = x.significand >> 64, fraction = x.significand;
    if (bits < 64) {
        fraction = kept << bits | (fraction != 0);
        kept >>= 64 - bits;
    }
    bool up = rounds_up(step, x.negative, kept, fraction);
    step->raised |= (fraction != 0) * INEXACT | up * C1;
    kept = (kept + up) << (64 - bits);
    if (unlikely(!kept && up))
        return (Unrounded){x.negative, x.exponent + 1, (Wide)INTEGER_BIT << 64};
    return (Unrounded){x.negative, x.exponent, (Wide)kept << 64};
}

static inline Float80 pack(Unrounded x)
{
    return (Float80){x.significand >> 64, x.negative << 15 | x.exponent};
}

Float80 x87_round_extreme(Step *step, Unrounded x, int bits, int top_exponent);

/* Rounds a normalized number to a format whose infinity has `top_exponent`. */
INLINE Float80 round_to(Step *step, Unrounded x, int bits, int top_exponent)
{
    if (unlikely(x.exponent < 1 || x.exponent >= top_exponent - 1))
        return x87_round_extreme(step, x, bits, top_exponent);
    return pack(round_significand(step, x, bits));
}

/* Precision control applies to the four operators and the square root alone. */
INLINE Unrounded round_to_precision(Step *step, Unrounded x)
{
    switch (step->control & PRECISION) {
    case SINGLE_PRECISION: return round_significand(step, x, 24);
    case DOUBLE_PRECISION: return round_significand(step, x, 53);
    default: return round_significand(step, x, 64);
    }
}

static inline Float80 round_fully(Step *step, Unrounded x)
{
    return round_to(step, x, 64, TOP_EXPONENT);
}

/* Rounds a finite number's magnitude to a whole number. Gives 2^64 if it is that or more. */
Wide x87_round_magnitude(Step *step, Float80 x);

/* Whether a NaN or an unsupported operand decides the result. If not, notes denormal operands. */
bool x87_screen(Step *step, Float80 a, Float80 b, Float80 *result);
