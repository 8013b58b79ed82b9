/* QEMU lets the host do an operation that can set no new flag, but Unicorn's build asks libm
 * about every operand. A normal result alone shows that nothing special happened.
 */
#include "cpu.h"

#include <math.h>

/* QEMU's float_status. */
typedef struct {
    int8_t tininess, rounding;
    uint8_t flags;
    int8_t long_precision;
    uint8_t flushes_results, flushes_inputs;
} Status;

enum { ROUND_TO_NEAREST = 0, ROUND_DOWN = 1, FLAG_INEXACT = 32 };

typedef uint32_t Binary32(uint32_t, uint32_t, Status *);
typedef uint64_t Binary64(uint64_t, uint64_t, Status *);

/* The library's own. */
static struct {
    Binary32 *float32_add, *float32_sub, *float32_mul, *float32_div;
    Binary64 *float64_add, *float64_sub, *float64_mul, *float64_div;
    uint32_t (*float32_muladd)(uint32_t, uint32_t, uint32_t, int, Status *);
    uint64_t (*float64_muladd)(uint64_t, uint64_t, uint64_t, int, Status *);
} softfloat;

static inline bool host_will_do(const Status *status)
{
    return status->flags & FLAG_INEXACT && status->rounding == ROUND_TO_NEAREST &&
           !status->flushes_inputs;
}

/* The lowest exponent is left out too, since rounding may have lifted a tiny result to it. */
#define IS_PLAIN_32(bits) (((bits) >> 23 & 0xff) - 2 < 0xff - 2)
#define IS_PLAIN_64(bits) (((bits) >> 52 & 0x7ff) - 2 < 0x7ff - 2)

#define BINARY(name, Float, bits, operator)                                                        \
    static uint##bits##_t fast_##name(uint##bits##_t a, uint##bits##_t b, Status *status)          \
    {                                                                                              \
        uint##bits##_t result = AS(uint##bits##_t, AS(Float, a) operator AS(Float, b));            \
        return host_will_do(status) && IS_PLAIN_##bits(result) ? result                            \
                                                               : softfloat.name(a, b, status);     \
    }

#define FUSED(name, Float, bits, fuse)                                                             \
    static uint##bits##_t fast_##name(uint##bits##_t a, uint##bits##_t b, uint##bits##_t c,        \
                                      int negations, Status *status)                               \
    {                                                                                              \
        Float fused = fuse(AS(Float, a), AS(Float, b), AS(Float, c));                              \
        uint##bits##_t result = AS(uint##bits##_t, fused);                                         \
        return !negations && host_will_do(status) && IS_PLAIN_##bits(result)                       \
                   ? result                                                                        \
                   : softfloat.name(a, b, c, negations, status);                                   \
    }

BINARY(float32_add, float, 32, +)
BINARY(float32_sub, float, 32, -)
BINARY(float32_mul, float, 32, *)
BINARY(float32_div, float, 32, /)
BINARY(float64_add, double, 64, +)
BINARY(float64_sub, double, 64, -)
BINARY(float64_mul, double, 64, *)
BINARY(float64_div, double, 64, /)
FUSED(float32_muladd, float, 32, fmaf)
FUSED(float64_muladd, double, 64, fma)

static uint32_t calculate(Binary32 *operation, float a, float b, Status *status)
{
    /* QEMU's is longer. */
    Status room[4] = {*status};
    uint32_t result = operation(AS(uint32_t, a), AS(uint32_t, b), room);
    *status = *room;
    return result;
}

/* Each field and number that `host_will_do` reads must make its difference to the library. */
static bool status_is_as_declared(void)
{
    Binary32 *add = softfloat.float32_add, *divide = softfloat.float32_div;
    Status nearest = {.rounding = ROUND_TO_NEAREST}, down = {.rounding = ROUND_DOWN};
    Status flushing = {.flushes_inputs = true};
    const float subnormal = 0x1p-140f, small = 0x1p-100f;
    /* A third rounds up to the nearest, and a tie goes to the even number. */
    return calculate(divide, 1, 3, &nearest) == 0x3eaaaaab && nearest.flags == FLAG_INEXACT &&
           calculate(divide, 1, 3, &down) == 0x3eaaaaaa &&
           calculate(add, 1, 0x1p-24f, &nearest) == AS(uint32_t, 1.0f) &&
           calculate(divide, subnormal, small, &nearest) == AS(uint32_t, 0x1p-40f) &&
           calculate(divide, subnormal, small, &flushing) == 0;
}

#define REDIRECT(name) softfloat.name = library_redirect(#name, fast_##name)

void floats_install(void)
{
    if (lib.isa->floats == FLOATS_UNAIDED)
        return;
    REDIRECT(float32_add);
    REDIRECT(float32_sub);
    REDIRECT(float32_mul);
    REDIRECT(float32_div);
    REDIRECT(float64_add);
    REDIRECT(float64_sub);
    REDIRECT(float64_mul);
    REDIRECT(float64_div);
    REDIRECT(float32_muladd);
    REDIRECT(float64_muladd);
    if (library_is_fit())
        library_expect(status_is_as_declared(), "the layout of float_status");
}
