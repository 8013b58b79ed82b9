/* On the unit of an x86 host, which C leaves empty and with its exceptions masked. */
#include "transcendental.h"

#ifdef __x86_64__

/* Leaves the two topmost registers in `a` and `b`, by way of `store_b`. */
#define ON_HOST(instruction, store_b)                                                              \
    /* Any other unmasked exception would leave no result. */                                      \
    uint16_t control = step->control | (EXCEPTIONS & ~(OVERFLOW | UNDERFLOW)), saved, status;      \
    __asm__ volatile("fnstcw %[saved]; fnclex; fldcw %[control]; fldt %[b]; fldt %[a];"            \
                     instruction "; fnstsw %[status];"                                             \
                     "testb $0x80, %[status]; jz 1f; fnclex; 1:"                                   \
                     "fldcw %[saved]; fstpt %[a];" store_b "; emms"                                \
                     : [a] "+m"(a), [b] "+m"(b), [saved] "=m"(saved), [status] "=m"(status)        \
                     : [control] "m"(control));                                                    \
    step->raised |= status & (EXCEPTIONS | C1);

#define CALCULATION(name, instruction)                                                             \
    Float80 name(Step *step, Float80 a, Float80 b)                                                 \
    {                                                                                              \
        ON_HOST(instruction, "")                                                                   \
        return a;                                                                                  \
    }

CALCULATION(x87_power_less_one, "f2xm1")
CALCULATION(x87_sine, "fsin")
CALCULATION(x87_cosine, "fcos")
CALCULATION(x87_logarithm, "fyl2x")
CALCULATION(x87_logarithm_of_one_more, "fyl2xp1")
CALCULATION(x87_arctangent, "fpatan")

Float80 x87_tangent(Step *step, Float80 a, Float80 *one)
{
    Float80 b = a;
    ON_HOST("fptan", "fstpt %[b]")
    *one = a;
    return b;
}

Float80 x87_sine_and_cosine(Step *step, Float80 a, Float80 *cosine)
{
    Float80 b = a;
    ON_HOST("fsincos", "fstpt %[b]")
    *cosine = a;
    return b;
}

#endif
