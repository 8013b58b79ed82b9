/* By the C library of a host whose `long double` has 113 bits, such as AArch64. */
#include "transcendental.h"

#ifndef __x86_64__

#include <float.h>
#include <math.h>

_Static_assert(LDBL_MANT_DIG == 113, "the x87 needs an x86-64 host, or a 128-bit long double");

typedef long double Quad;

/* The x87 reduces an angle by pi to 66 bits. */
#define HALF_PI 0x1.921fb54442d184698p0L
#define LN_2 0x1.62e42fefa39ef35793c7673007e6p-1L
/* Below 2^TINY each function is a line, or a constant. */
#define TINY (-200)

static Quad to_quad(Float80 x)
{
    Quad magnitude = ldexpl(x.significand, (exponent_of(x) ?: 1) - BIAS - 63);
    return is_negative(x) ? -magnitude : magnitude;
}

/* Rounds `value` times 2^`scale`. */
static Float80 from_quad(Step *step, Quad value, int scale)
{
    if (isnan(value))
        return invalid(step);
    if (isinf(value) || !value)
        return value ? signed_infinity(value < 0) : signed_zero(signbit(value));
    int exponent;
    Wide significand = ldexpl(frexpl(fabsl(value), &exponent), 128);
    step->raised |= INEXACT;
    return round_fully(step, (Unrounded){value < 0, exponent + scale + BIAS - 1, significand});
}

/* Keeps a number clear of a Quad's own overflow and underflow, and adds to `scale` to make up. */
static Quad within(Quad value, int lowest, int highest, int *scale)
{
    int exponent = value && isfinite(value) ? ilogbl(value) : 0;
    int excess = exponent - (exponent < lowest ? lowest : exponent > highest ? highest : exponent);
    *scale += excess;
    return ldexpl(value, -excess);
}

static Quad lifted(Float80 x, int *scale)
{
    return within(to_quad(x), TINY, BIAS, scale);
}

Float80 x87_power_less_one(Step *step, Float80 a, Float80 b)
{
    if (x87_screen(step, a, b, &a))
        return a;
    int scale = 0;
    Quad value = expm1l(lifted(a, &scale) * LN_2);
    Float80 result = from_quad(step, value, scale);
    if (is_infinite(a))
        step->raised = 0;
    return result;
}

static Float80 times(Step *step, Float80 factor, Quad logarithm, int scale)
{
    Quad value = within(to_quad(factor), TINY, -TINY, &scale) * logarithm;
    return from_quad(step, value, scale);
}

Float80 x87_logarithm(Step *step, Float80 a, Float80 b)
{
    if (x87_screen(step, a, b, &a))
        return a;
    if (is_zero(a) && !is_infinite(b))
        step->raised = ZERO_DIVIDE;
    return times(step, b, log2l(to_quad(a)), 0);
}

Float80 x87_logarithm_of_one_more(Step *step, Float80 a, Float80 b)
{
    if (x87_screen(step, a, b, &a))
        return a;
    int scale = 0;
    Quad logarithm = log1pl(lifted(a, &scale)) / LN_2;
    return times(step, b, logarithm, scale);
}

Float80 x87_arctangent(Step *step, Float80 a, Float80 b)
{
    if (x87_screen(step, a, b, &a))
        return a;
    int of_x = 0, of_y = 0;
    Quad x = to_quad(a), y = to_quad(b), ratio = within(y, 0, 0, &of_y) / within(x, 0, 0, &of_x);
    if (x > 0 && isfinite(ratio) && of_y - of_x < TINY)
        return from_quad(step, ratio, of_y - of_x);
    return from_quad(step, atan2l(y, x), 0);
}

/* Of the angle plus a number of right angles. */
static Quad sine(Quad angle, int quarters)
{
    int more;
    Quad rest = remquol(angle, HALF_PI, &more);
    quarters += more;
    Quad value = quarters & 1 ? cosl(rest) : sinl(rest);
    return quarters & 2 ? -value : value;
}

static Float80 circular(Step *step, Float80 a, int quarters, bool over_cosine)
{
    if (x87_screen(step, a, a, &a))
        return a;
    if (is_zero(a))
        return quarters ? ONE : a;
    int scale = 0;
    Quad angle = lifted(a, &scale), value = sine(angle, quarters);
    return from_quad(step, over_cosine ? value / sine(angle, 1) : value, quarters ? 0 : scale);
}

Float80 x87_sine(Step *step, Float80 a, Float80 b)
{
    return circular(step, a, 0, false);
}

Float80 x87_cosine(Step *step, Float80 a, Float80 b)
{
    return circular(step, a, 1, false);
}

Float80 x87_tangent(Step *step, Float80 a, Float80 *one)
{
    Float80 tangent = circular(step, a, 0, true);
    *one = is_nan(tangent) ? tangent : ONE;
    return tangent;
}

Float80 x87_sine_and_cosine(Step *step, Float80 a, Float80 *cosine)
{
    *cosine = x87_cosine(&(Step){step->control}, a, a);
    return x87_sine(step, a, a);
}

#endif
