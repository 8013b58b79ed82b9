/* Unicorn's arithmetic sets no flag in MXCSR, never traps, and ignores FTZ. It picks among NaNs as
 * the x87 does, and adds up a dot product in the wrong order.
 */
#include "lanes.h"
#include "sse.h"

#include <math.h>

/* Infinities and NaNs show in the result. */
INLINE bool is_ordinary(Format format, uint64_t a, uint64_t b, uint64_t result, bool zero_is_exact)
{
    return !is_denormal(format, a) && !is_denormal(format, b) &&
           (likely(is_plain(format, result)) || (is_zero(format, result) && zero_is_exact));
}

/* Taking the larger term from the sum is exact, and so shows what was lost. The sign of a zero
 * depends on the rounding mode.
 */
INLINE bool sum_is_exact(Calculation c, uint64_t a, uint64_t b, uint64_t sum)
{
    return !(c.control & ROUNDING) && HOST_SAYS(c.format, HOST_GIVES(c.format, sum, -, a), ==, b) &&
           HOST_SAYS(c.format, HOST_GIVES(c.format, sum, -, b), ==, a);
}

INLINE bool host_add(Calculation c, uint64_t a, uint64_t b, uint64_t *result)
{
    *result = HOST_GIVES(c.format, a, +, b);
    return is_ordinary(c.format, a, b, *result, true) &&
           (likely(host_may_round(c)) || sum_is_exact(c, a, b, *result));
}

INLINE bool host_subtract(Calculation c, uint64_t a, uint64_t b, uint64_t *result)
{
    return host_add(c, a, b ^ sign_bit(c.format), result);
}

INLINE bool host_multiply(Calculation c, uint64_t a, uint64_t b, uint64_t *result)
{
    /* The product of two numbers with half of their digits is exact. */
    const uint64_t lower_half = (2ull << fraction_bits(c.format) / 2) - 1;
    *result = HOST_GIVES(c.format, a, *, b);
    return is_ordinary(c.format, a, b, *result, is_zero(c.format, a) || is_zero(c.format, b)) &&
           (likely(host_may_round(c)) || !((a | b) & lower_half));
}

INLINE bool host_divide(Calculation c, uint64_t a, uint64_t b, uint64_t *result)
{
    *result = HOST_GIVES(c.format, a, /, b);
    return is_ordinary(c.format, a, b, *result, is_zero(c.format, a)) && host_may_round(c);
}

INLINE bool host_root(Calculation c, uint64_t a, uint64_t b, uint64_t *result)
{
    if (!host_may_round(c) || !is_normal_or_zero(c.format, b) || b & sign_bit(c.format))
        return false;
    *result = c.format == SINGLE ? AS(uint32_t, sqrtf(fabsf(as_single(b))))
                                 : AS(uint64_t, sqrt(fabs(AS(double, b))));
    return true;
}

INLINE bool host_alternate(Calculation c, uint64_t a, uint64_t b, uint64_t *result)
{
    return c.lane % 2 ? host_add(c, a, b, result) : host_subtract(c, a, b, result);
}

static uint64_t alternate(Calculation *c, uint64_t a, uint64_t b)
{
    return c->lane % 2 ? number_add(c, a, b) : number_subtract(c, a, b);
}

FOUR_HELPERS(add, host_add, number_add)
FOUR_HELPERS(sub, host_subtract, number_subtract)
FOUR_HELPERS(mul, host_multiply, number_multiply)
FOUR_HELPERS(div, host_divide, number_divide)
FOUR_HELPERS(sqrt, host_root, number_root)
HELPER(addsubps, SINGLE, 4, host_alternate, alternate)
HELPER(addsubpd, DOUBLE, 2, host_alternate, alternate)

/* Of each pair of neighbours among `count` numbers, one result. */
INLINE void pair_up(X86State *state, void *results, const void *numbers, Format format, int count,
                    Shortcut *shortcut, Operation *operation)
{
    uint64_t even[2], odd[2];
    EACH_LANE(i, count / 2) {
        set_lane(even, format, i, get_lane(numbers, format, 2 * i));
        set_lane(odd, format, i, get_lane(numbers, format, 2 * i + 1));
    }
    lanes_apply(state, even, odd, lanes_of(format, count / 2), shortcut, operation);
    memcpy(results, even, count / 2 * format / 8);
}

#define HORIZONTAL(name, format, shortcut, operation)                                              \
    static void name(X86State *state, XmmRegister *destination, const XmmRegister *source)         \
    {                                                                                              \
        uint64_t both[] = {destination->quadwords[0], destination->quadwords[1],                   \
                           source->quadwords[0], source->quadwords[1]};                            \
        pair_up(state, destination, both, format, 256 / format, shortcut, operation);              \
    }

HORIZONTAL(haddps, SINGLE, host_add, number_add)
HORIZONTAL(haddpd, DOUBLE, host_add, number_add)
HORIZONTAL(hsubps, SINGLE, host_subtract, number_subtract)
HORIZONTAL(hsubpd, DOUBLE, host_subtract, number_subtract)

/* The upper bits of `choice` pick the products, and the lower ones the lanes that get their sum.
 * Each step may trap.
 */
INLINE void dot_product(X86State *state, XmmRegister *destination, const XmmRegister *source,
                        unsigned choice, Format format)
{
    const int lanes = 128 / format;
    uint64_t terms[2], factors[2];
    EACH_LANE(i, lanes) {
        bool counts = choice >> (4 + i) & 1;
        set_lane(terms, format, i, counts ? get_lane(destination, format, i) : 0);
        set_lane(factors, format, i, counts ? get_lane(source, format, i) : 0);
    }
    lanes_apply(state, terms, factors, lanes_of(format, lanes), host_multiply, number_multiply);
    if (format == SINGLE)
        pair_up(state, terms, terms, format, 4, host_add, number_add);
    pair_up(state, terms, terms, format, 2, host_add, number_add);
    EACH_LANE(i, lanes)
        set_lane(destination, format, i, choice >> i & 1 ? get_lane(terms, format, 0) : 0);
}

static void dpps_xmm(X86State *state, XmmRegister *destination, const XmmRegister *source,
                     unsigned choice)
{
    dot_product(state, destination, source, choice, SINGLE);
}

static void dppd_xmm(X86State *state, XmmRegister *destination, const XmmRegister *source,
                     unsigned choice)
{
    dot_product(state, destination, source, choice, DOUBLE);
}

void sse_install_arithmetic(void)
{
    SWAP_FOUR(add), SWAP_FOUR(sub), SWAP_FOUR(mul), SWAP_FOUR(div), SWAP_FOUR(sqrt);
    SWAP(addsubps), SWAP(addsubpd), SWAP(haddps), SWAP(haddpd), SWAP(hsubps), SWAP(hsubpd);
    SWAP(dpps_xmm), SWAP(dppd_xmm);
}

/* Makers' estimates differ, so the rounded quotient is as good as any. But it must not depend on
 * the rounding mode, and no denormal goes in or comes out.
 */
static uint32_t estimate(uint32_t number, bool of_root)
{
    const uint32_t sign = number & sign_bit(SINGLE);
    if (is_nan(SINGLE, number))
        return number | quiet_bit(SINGLE);
    if (!exponent_field(SINGLE, number))
        return sign | infinity_of(SINGLE);
    if (of_root && sign)
        return sign | infinity_of(SINGLE) | quiet_bit(SINGLE);
    float divisor = of_root ? sqrtf(fabsf(as_single(number))) : as_single(number);
    return fabsf(divisor) >= 0x1p126f ? sign : AS(uint32_t, 1 / divisor);
}

#define ESTIMATE(name, lanes, of_root)                                                             \
    static void name(X86State *state, XmmRegister *destination, const XmmRegister *source)         \
    {                                                                                              \
        for (int i = 0; i < lanes; i++)                                                            \
            destination->doublewords[i] = estimate(source->doublewords[i], of_root);               \
    }

ESTIMATE(rcpss, 1, false)
ESTIMATE(rcpps, 4, false)
ESTIMATE(rsqrtss, 1, true)
ESTIMATE(rsqrtps, 4, true)

void sse_install_estimates(void)
{
    SWAP(rcpss), SWAP(rcpps), SWAP(rsqrtss), SWAP(rsqrtps);
}
