/* Results and flags of arithmetic on awkward numbers, with the inexact flag set beforehand. */
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static unsigned long long sum;

static void add(const void *result, size_t size, int is_nan)
{
    unsigned long long bits = 0;
    memcpy(&bits, result, is_nan ? 0 : size);
    sum = (sum ^ bits ^ fetestexcept(FE_ALL_EXCEPT)) * 0x100000001b3 + (sum >> 40);
}

#define TRY(Float, expression)                                                                     \
    {                                                                                              \
        feclearexcept(FE_ALL_EXCEPT);                                                              \
        volatile Float third = 1;                                                                  \
        third /= 3;                                                                                \
        volatile Float result = expression;                                                        \
        Float copy = result;                                                                       \
        add(&copy, sizeof copy, copy != copy);                                                     \
    }

#define TRY_ALL(Float, MIN, MAX, fuse)                                                             \
    {                                                                                              \
        volatile Float values[] = {0,       1,       -1,  0.1,      3,   0.99999994, MIN, MIN / 3, \
                                   MIN * 3, MAX / 2, MAX, INFINITY, NAN, 1e-20};                   \
        for (int i = 0; i < 14 * 14; i++) {                                                        \
            volatile Float a = values[i / 14], b = values[i % 14];                                 \
            TRY(Float, a + b) TRY(Float, a - b) TRY(Float, a * b) TRY(Float, a / b)                \
            TRY(Float, fuse(a, b, values[3]))                                                      \
        }                                                                                          \
    }

int main(void)
{
    int modes[] = {FE_TONEAREST, FE_UPWARD, FE_TOWARDZERO};
    for (int mode = 0; mode < 3; mode++) {
        fesetround(modes[mode]);
        TRY_ALL(float, FLT_MIN, FLT_MAX, fmaf)
        TRY_ALL(double, DBL_MIN, DBL_MAX, fma)
        printf("%llx\n", sum);
    }
}
