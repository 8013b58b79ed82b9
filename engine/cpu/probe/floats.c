/* QEMU lets the host do an operation that can set no new flag, but Unicorn's build asks libm
 * about every operand. A normal result alone shows that nothing special happened.
 */
#include "floats.h"

#include <math.h>
#include <string.h>

#include "library.h"

/* QEMU's float_status. */
typedef struct {
    int8_t tininess, rounding;
    uint8_t flags;
    int8_t long_precision;
    uint8_t flushes_results, flushes_inputs;
} Status;

enum { ROUND_TO_NEAREST = 0, FLAG_INEXACT = 32 };

static inline bool host_will_do(const Status *status)
{
    return status->flags & FLAG_INEXACT && status->rounding == ROUND_TO_NEAREST &&
           !status->flushes_inputs;
}

#define AS(Type, value)                                                                            \
    ({                                                                                             \
        __auto_type from_ = (value);                                                               \
        Type to_;                                                                                  \
        memcpy(&to_, &from_, sizeof to_);                                                          \
        to_;                                                                                       \
    })

/* The lowest exponent is left out too, since rounding may have lifted a tiny result to it. */
#define IS_PLAIN_32(bits) (((bits) >> 23 & 0xff) - 2 < 0xff - 2)
#define IS_PLAIN_64(bits) (((bits) >> 52 & 0x7ff) - 2 < 0x7ff - 2)

#define BINARY(name, Float, bits, operator)                                                        \
    static uint##bits##_t (*name)(uint##bits##_t, uint##bits##_t, Status *);                       \
    static uint##bits##_t fast_##name(uint##bits##_t a, uint##bits##_t b, Status *status)          \
    {                                                                                              \
        uint##bits##_t result = AS(uint##bits##_t, AS(Float, a) operator AS(Float, b));            \
        return host_will_do(status) && IS_PLAIN_##bits(result) ? result : name(a, b, status);      \
    }

#define FUSED(name, Float, bits, fuse)                                                             \
    static uint##bits##_t (*name)(uint##bits##_t, uint##bits##_t, uint##bits##_t, int, Status *);  \
    static uint##bits##_t fast_##name(uint##bits##_t a, uint##bits##_t b, uint##bits##_t c,        \
                                      int negations, Status *status)                               \
    {                                                                                              \
        uint##bits##_t result = AS(uint##bits##_t, fuse(AS(Float, a), AS(Float, b), AS(Float, c))); \
        return !negations && host_will_do(status) && IS_PLAIN_##bits(result)                       \
                   ? result                                                                        \
                   : name(a, b, c, negations, status);                                             \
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

#define REDIRECT(name) name = library_redirect(#name, fast_##name)

void floats_install(void)
{
    /* MIPS clears the flags before each operation. */
    if (lib.target == TARGET_MIPSEL)
        return;
    REDIRECT(float32_add);
    REDIRECT(float32_sub);
    REDIRECT(float32_mul);
    REDIRECT(float32_div);
    REDIRECT(float64_add);
    REDIRECT(float64_sub);
    REDIRECT(float64_mul);
    REDIRECT(float64_div);
    if (lib.target == TARGET_ARM || lib.target == TARGET_AARCH64) {
        REDIRECT(float32_muladd);
        REDIRECT(float64_muladd);
    }
}
