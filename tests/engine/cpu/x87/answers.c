/* Prints what libm gives for edge values, in every rounding mode, with the flags that it raises. */
#define _GNU_SOURCE
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

static volatile long double values[] = {
    0, -2, 1e-18, .1, 2, 3, 5.1, 7, 1000, 1e17, 123456789012345678., 1e18L, 1e400L,
    DBL_MIN / 3, LDBL_MIN / 3, LDBL_MAX, -INFINITY, NAN,
};

#define EACH(x) for (volatile long double *x = values; x < (&values)[1]; x++)
#define SHOW(expression) do {                                                                      \
        feclearexcept(FE_ALL_EXCEPT);                                                              \
        volatile long double result = expression;                                                  \
        int raised = fetestexcept(FE_ALL_EXCEPT);                                                  \
        printf("%s %La %x\n", #expression, result, raised);                                        \
    } while (0)

int main(void) {
    for (int mode = FE_TONEAREST; mode <= FE_TOWARDZERO; mode += FE_DOWNWARD) {
        fesetround(mode);
        EACH(x) {
            SHOW(logl(*x)); SHOW(log10l(*x)); SHOW(log2l(*x)); SHOW(log1pl(*x));
            SHOW(expl(*x)); SHOW(atanl(*x)); SHOW(sqrtl(*x)); SHOW(rintl(*x)); SHOW(llrintl(*x));
            SHOW(expm1l(*x)); SHOW(logbl(*x)); SHOW((float)*x);
        }
    }
    fesetround(FE_TONEAREST);
    EACH(x) EACH(y) {
        SHOW(fmodl(*x, *y)); SHOW(remainderl(*x, *y)); SHOW(scalbl(*x, *y));
        SHOW(*x * *y); SHOW(*x / *y);
    }
}
