/* Smooths a signal in the widest floating point, and then in fixed point. That type is done in
   software on AArch64 and x86. On ARM and MIPS it is a double, which a Cortex-A8 is slow at. */
#include "sample.h"

#if defined __i386__ || defined __x86_64__
typedef __float128 Real;
#else
typedef long double Real;
#endif

enum { SAMPLES = 60000 };

APART static unsigned smooth_real(void)
{
    Real level = 0, input = 0;
    for (int i = 0; i < SAMPLES; i++)
        input += 1, level = level * 0.75 + input * 0.25; /* fault */
    return level + 0.5;
}

APART static unsigned smooth_fixed(void)
{
    unsigned level = 0, input = 0;
    for (int i = 0; i < SAMPLES; i++)
        input += 256, level = (level * 3 + input) / 4;
    return (level + 128) / 256;
}

MAIN(smooth_real, smooth_fixed)
