/* Floating-point operations that Unicorn gets wrong. */
#include "arm.h"

enum { ROUND_TO_NEAREST = 0 };
#define MINUS_ZERO (1ull << 63)

typedef uint32_t FromFixed(uint32_t value, uint32_t shift, void *status);
typedef uint64_t ToJavaScript(uint64_t value, void *status_or_env);
typedef void Complex(void *sum, void *left, void *right, void *status, uint32_t shape);

static struct {
    FromFixed *from_signed, *from_unsigned;
    uint32_t (*exchange_rounding)(uint32_t rounding, void *status);
    uint32_t (*half_to_fixed)(uint32_t value, uint32_t shift, void *status);
    ToJavaScript *to_javascript;
    Complex *complex_product;
    uint64_t (*square_root)(uint64_t value, void *env);
} helpers;

static uint32_t to_nearest(FromFixed *convert, uint32_t value, uint32_t shift, void *status)
{
    uint32_t rounding = helpers.exchange_rounding(ROUND_TO_NEAREST, status);
    uint32_t result = convert(value, shift, status);
    helpers.exchange_rounding(rounding, status);
    return result;
}

static uint32_t from_signed(uint32_t value, uint32_t shift, void *status)
{
    return to_nearest(helpers.from_signed, value, shift, status);
}

static uint32_t from_unsigned(uint32_t value, uint32_t shift, void *status)
{
    return to_nearest(helpers.from_unsigned, value, shift, status);
}

/* vcvt from fixed point always rounds to the nearest. Unicorn follows FPSCR. */
static void round_fixed_point(void)
{
    helpers.exchange_rounding = library_find("helper_set_rmode");
    helpers.from_signed = emit_swap("helper_vfp_sltos", from_signed, IGNORES_REGISTERS);
    helpers.from_unsigned = emit_swap("helper_vfp_ultos", from_unsigned, IGNORES_REGISTERS);
}

static uint32_t half_to_fixed(uint32_t value, uint32_t shift, void *status)
{
    return (uint16_t)helpers.half_to_fixed(value, shift, status);
}

/* fcvtzs of one half to fixed point extends a negative result into the next lane. */
static void narrow_fixed_point(void)
{
    helpers.half_to_fixed = emit_swap("helper_vfp_toshh", half_to_fixed, IGNORES_REGISTERS);
}

/* fjcvtzs and vjcvt call a positive subnormal exact if it is flushed to zero. */
static uint64_t to_javascript(uint64_t value, void *status_or_env)
{
    uint64_t result = helpers.to_javascript(value, status_or_env);
    /* Minus zero has the same result, counts as inexact, and raises nothing. */
    return value && value >> 52 == 0 ? helpers.to_javascript(MINUS_ZERO, status_or_env) : result;
}

static void flag_javascript(void)
{
    const char *name = lib.isa->address_bits == 64 ? "helper_fjcvtzs" : "helper_vjcvt";
    helpers.to_javascript = emit_swap(name, to_javascript, IGNORES_REGISTERS);
}

/* fcmla and vcmla by element work on 16 bytes where there are 8: they raise flags for what lies
 * beyond, and in 32-bit code overwrite the next register.
 */
static void complex_product(uint64_t *sum, uint64_t *left, void *right, void *status,
                            uint32_t shape)
{
    /* The shape has two counts of words less one: those worked on, and those written. */
    enum { WORKS_ON_TWO = 1, WRITES_TWO = 1 << 5 };
    if (shape & WORKS_ON_TWO) {
        helpers.complex_product(sum, left, right, status, shape);
        return;
    }
    uint64_t sums[] = {*sum, *sum}, lefts[] = {*left, *left};
    helpers.complex_product(sums, lefts, right, status, shape | WORKS_ON_TWO | WRITES_TWO);
    sum[0] = sums[0];
    if (shape & WRITES_TWO)
        sum[1] = 0;
}

static void narrow_complex(void)
{
    bool is_a64 = lib.isa->address_bits == 64;
    const char *name = is_a64 ? "helper_gvec_fcmlah_idx" : "helper_gvec_fcmlas_idx";
    helpers.complex_product = emit_swap(name, complex_product, IGNORES_REGISTERS);
}

static unsigned double_register(uint32_t word, unsigned low, unsigned high)
{
    return field(word, high, 1) << 4 | field(word, low, 4);
}

static void run_short_vector(void *env, uint32_t word, uint32_t flags)
{
    unsigned to = double_register(word, 12, 22), from = double_register(word, 0, 5);
    unsigned length = field(flags, 9, 3) + 1, stride = field(flags, 13, 1) + 1;
    bool is_second = field(word, 7, 1);
    for (unsigned step = 0; step < length * stride; step += stride) {
        uint64_t value = 0;
        /* A vector wraps round in its bank of four. */
        lib.reg_read(lib.uc, UC_ARM_REG_D0 + (from & ~3) + (from + step) % 4, &value);
        if (field(word, 16, 1))
            value = is_second ? helpers.square_root(value, env) : value ^ MINUS_ZERO;
        else if (is_second)
            value &= ~MINUS_ZERO;
        lib.reg_write(lib.uc, UC_ARM_REG_D0 + (to & ~3) + (to + step) % 4, &value);
    }
}

typedef struct {
    Editor editor;
    uint32_t word, flags;
} ShortVector;

static void call_short_vector(Editor *editor, Call *call)
{
    const ShortVector *vector = (ShortVector *)editor;
    EMIT_CALL(run_short_vector, IGNORES_REGISTERS, NULL, emit_global("env"),
              emit_constant_32(vector->word), emit_constant_32(vector->flags));
}

/* With a length in FPSCR, vmov, vabs, vneg and vsqrt of doubles write to their source. */
static bool step_short_vector(Site *site)
{
    if (!field(site->flags, 9, 3))
        return false;
    uint32_t word = a32_vector_word(site);
    bool has_scalar = !field(word, 14, 2) || !field(word, 2, 2);
    if (!matches(word, 0x0fbe0f50, 0x0eb00b40) || word >> 28 == 0xf || has_scalar)
        return false;
    /* vcmp.f64 d0, #0 has the same condition, and does all its work in one call. */
    ShortVector vector = {{.call = call_short_vector}, word, site->flags};
    emit_push(&vector.editor);
    a32_translate_as(site, (word & 0xf0000000) | 0x0eb50b40);
    emit_pop();
    return true;
}

static void find_square_root(void)
{
    helpers.square_root = library_find("helper_vfp_sqrtd");
}

const Mend a64_float_mends[] = {
    {"a64-half-to-fixed", narrow_fixed_point},
    {"a64-javascript", flag_javascript},
    {"a64-complex-element", narrow_complex},
    {0},
};

const Mend a32_float_mends[] = {
    {"a32-from-fixed", round_fixed_point},
    {"a32-javascript", flag_javascript},
    {"a32-complex-element", narrow_complex},
    {"a32-short-vectors", find_square_root, step_short_vector},
    {0},
};
