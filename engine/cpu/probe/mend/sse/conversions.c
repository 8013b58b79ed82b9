/* Unicorn's conversions and roundings set no flag in MXCSR, never trap, and ignore FTZ. */
#include "lanes.h"
#include "sse.h"

INLINE double as_double(Format format, uint64_t number)
{
    return format == SINGLE ? as_single(number) : AS(double, number);
}

INLINE bool host_convert(Calculation c, uint64_t a, uint64_t b, uint64_t *result)
{
    if (c.format == SINGLE) {
        *result = AS(uint64_t, as_double(SINGLE, b));
        return is_normal_or_zero(SINGLE, b);
    }
    *result = AS(uint32_t, (float)AS(double, b));
    return (host_may_round(c) && is_plain(SINGLE, *result)) || is_zero(DOUBLE, b);
}

INLINE bool host_from_integer(Calculation c, uint64_t a, uint64_t b, uint64_t *result)
{
    int64_t integer = c.format == 32 ? (int32_t)b : (int64_t)b;
    int64_t exact = 2 * least_normal(c.result_format);
    *result = c.result_format == SINGLE ? AS(uint32_t, (float)integer)
                                        : AS(uint64_t, (double)integer);
    return (-exact <= integer && integer <= exact) || host_may_round(c);
}

INLINE bool host_to_integer(Calculation c, uint64_t a, uint64_t b, uint64_t *result)
{
    if (exponent_field(c.format, b) >= bias(c.format) + c.result_format - 1u)
        return false;
    int64_t whole = as_double(c.format, b);
    *result = whole;
    bool truncates = (c.control & ROUNDING) >> ROUNDING_SHIFT == TOWARD_ZERO;
    return (truncates && ignores_inexact(c)) || (double)whole == as_double(c.format, b);
}

/* A kind of conversion gives the last arguments of `lanes_apply`. */
#define ROUNDED(from, to, lanes) (Shape){from, to, lanes, AS_MXCSR_SAYS}
#define FLOATS(...) ROUNDED(__VA_ARGS__), host_convert, number_convert
#define FROM_INTEGER(...) ROUNDED(__VA_ARGS__), host_from_integer, number_from_integer
#define TO_INTEGER(...) ROUNDED(__VA_ARGS__), host_to_integer, number_to_integer
#define TRUNCATION(...) (Shape){__VA_ARGS__, TOWARD_ZERO}, host_to_integer, number_to_integer

/* The name, the kind, the widths from and to, the lanes, and whether the upper half is cleared. */
#define OF_REGISTERS(EACH)                                                                         \
    EACH(cvtss2sd, FLOATS, 32, 64, 1, false)                                                       \
    EACH(cvtps2pd, FLOATS, 32, 64, 2, false)                                                       \
    EACH(cvtsd2ss, FLOATS, 64, 32, 1, false)                                                       \
    EACH(cvtpd2ps, FLOATS, 64, 32, 2, true)                                                        \
    EACH(cvtdq2ps, FROM_INTEGER, 32, 32, 4, false)                                                 \
    EACH(cvtpi2ps, FROM_INTEGER, 32, 32, 2, false)                                                 \
    EACH(cvtps2dq, TO_INTEGER, 32, 32, 4, false)                                                   \
    EACH(cvtps2pi, TO_INTEGER, 32, 32, 2, false)                                                   \
    EACH(cvtpd2dq, TO_INTEGER, 64, 32, 2, true)                                                    \
    EACH(cvtpd2pi, TO_INTEGER, 64, 32, 2, false)                                                   \
    EACH(cvttps2dq, TRUNCATION, 32, 32, 4, false)                                                  \
    EACH(cvttps2pi, TRUNCATION, 32, 32, 2, false)                                                  \
    EACH(cvttpd2dq, TRUNCATION, 64, 32, 2, true)                                                   \
    EACH(cvttpd2pi, TRUNCATION, 64, 32, 2, false)

/* Those from and to a general register. QEMU writes `sq` for one of 64 bits. */
#define FROM_GENERAL(EACH) EACH(cvtsi2ss, 32, 32) EACH(cvtsq2ss, 64, 32) EACH(cvtsq2sd, 64, 64)
#define TO_GENERAL(EACH)                                                                           \
    EACH(cvtss2si, TO_INTEGER, 32, 32)                                                             \
    EACH(cvtss2sq, TO_INTEGER, 32, 64)                                                             \
    EACH(cvtsd2si, TO_INTEGER, 64, 32)                                                             \
    EACH(cvtsd2sq, TO_INTEGER, 64, 64)                                                             \
    EACH(cvttss2si, TRUNCATION, 32, 32)                                                            \
    EACH(cvttss2sq, TRUNCATION, 32, 64)                                                            \
    EACH(cvttsd2si, TRUNCATION, 64, 32)                                                            \
    EACH(cvttsd2sq, TRUNCATION, 64, 64)

#define DEFINE_OF_REGISTERS(name, KIND, from, to, lanes, clears)                                   \
    static void name(X86State *state, void *destination, const void *source)                       \
    {                                                                                              \
        lanes_apply(state, destination, source, KIND(from, to, lanes));                            \
        if (clears)                                                                                \
            set_lane(destination, DOUBLE, 1, 0);                                                   \
    }

#define DEFINE_FROM_GENERAL(name, from, to)                                                        \
    static void name(X86State *state, XmmRegister *destination, uint##from##_t integer)            \
    {                                                                                              \
        lanes_apply(state, destination, &integer, FROM_INTEGER(from, to, 1));                      \
    }

#define DEFINE_TO_GENERAL(name, KIND, from, to)                                                    \
    static uint##to##_t name(X86State *state, const XmmRegister *source)                           \
    {                                                                                              \
        uint##to##_t integer = 0;                                                                  \
        lanes_apply(state, &integer, source, KIND(from, to, 1));                                   \
        return integer;                                                                            \
    }

OF_REGISTERS(DEFINE_OF_REGISTERS)
FROM_GENERAL(DEFINE_FROM_GENERAL)
TO_GENERAL(DEFINE_TO_GENERAL)

/* The bits of the immediate of `roundss` and its like, above the rounding mode. */
enum { ROUNDS_AS_MXCSR = 4, HIDES_INEXACT = 8 };

static uint64_t round_quietly(Calculation *c, uint64_t a, uint64_t b)
{
    uint64_t result = number_round(c, a, b);
    c->raised &= ~INEXACT;
    return result;
}

#define ROUND(name, format, lanes)                                                                 \
    static void name(X86State *state, void *destination, const void *source, unsigned how)         \
    {                                                                                              \
        Rounding rounding = how & ROUNDS_AS_MXCSR ? AS_MXCSR_SAYS : how & 3;                       \
        lanes_calculate(state, destination, source, (Shape){format, format, lanes, rounding},      \
                        how & HIDES_INEXACT ? round_quietly : number_round, HOST_PC);              \
    }

ROUND(roundss_xmm, SINGLE, 1)
ROUND(roundsd_xmm, DOUBLE, 1)
ROUND(roundps_xmm, SINGLE, 4)
ROUND(roundpd_xmm, DOUBLE, 2)

/* From 32-bit integers to doubles is exact, and needs no mend. */
void sse_install_conversions(void)
{
#define SWAP_ROW(name, ...) SWAP(name);
    OF_REGISTERS(SWAP_ROW)
    FROM_GENERAL(SWAP_ROW)
    TO_GENERAL(SWAP_ROW)
    SWAP(roundss_xmm), SWAP(roundsd_xmm), SWAP(roundps_xmm), SWAP(roundpd_xmm);
}
