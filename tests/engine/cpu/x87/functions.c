/* Prints the transcendental functions as the probes would give them on the host that runs this. */
#include <stdio.h>

#include "number.c"
#include "transcendental_quad.c"
#include "transcendental_x86.c"

static uint64_t next(void) {
    static uint64_t state;
    state = state * 6364136223846793005 + 1442695040888963407;
    return state ^ state >> 32;
}

/* Special, or of any size, or near 1. */
static Float80 any(void) {
    static const Float80 SPECIAL[] = {
        {0, 0}, {INTEGER_BIT, TOP_EXPONENT}, {INTEGER_BIT, BIAS}, {12345, 0}, {INTEGER_BIT + 1, 0},
        {INTEGER_BIT + 1, TOP_EXPONENT}, {UINT64_MAX, TOP_EXPONENT}, {1, BIAS},
        {UINT64_MAX, TOP_EXPONENT - 1}, {0xc90fdaa22168c235, BIAS + 1},
    };
    Float80 x = {next() | INTEGER_BIT};
    x.head = next() % 4 ? BIAS - 70 + next() % 132 : next() % TOP_EXPONENT;
    if (next() % 3 == 0) x = SPECIAL[next() % LENGTH(SPECIAL)];
    x.head |= next() & SIGN;
    return x;
}

/* One that is finite only if its exponent is less than `limit`. */
static Float80 below(int limit) {
    Float80 x = any();
    return is_normal(x) && exponent_of(x) >= BIAS + limit ? below(limit) : x;
}

static Float80 finite_below(int limit) {
    Float80 x = below(limit);
    return is_infinite(x) ? finite_below(limit) : x;
}

static Float80 tangent(Step *step, Float80 a, Float80 b) { return x87_tangent(step, a, &b); }

static Float80 pushed_cosine(Step *step, Float80 a, Float80 b) {
    x87_sine_and_cosine(step, a, &b);
    return b;
}

static void show(const char *name, Calculation *function, Float80 a, Float80 b) {
    Step step = {next() % 4 ? 0x37f : 0x37f & ~(OVERFLOW | UNDERFLOW)};
    Float80 result = function(&step, a, b);
    printf("%s(%04lx:%016lx,%04lx:%016lx)/%x %lx %lx %x\n", name, a.head, a.significand, b.head,
           b.significand, step.control, result.head, result.significand, step.raised & EXCEPTIONS);
}

int main(int argc, char **argv) {
    for (int i = atoi(argv[1]); i--;) {
        Float80 angle = below(63), small = below(0), smaller = finite_below(-2);
        Float80 x = any(), y = any();
        show("f2xm1", x87_power_less_one, small, small);
        show("fsin", x87_sine, angle, angle);
        show("fcos", x87_cosine, angle, angle);
        show("fsincos", pushed_cosine, angle, angle);
        show("fptan", tangent, angle, angle);
        show("fyl2x", x87_logarithm, x, y);
        show("fyl2xp1", x87_logarithm_of_one_more, smaller, y);
        show("fpatan", x87_arctangent, x, y);
    }
}
