/* The manuals leave the last bit of these functions to each chip. An x86 host's own unit gives it;
 * other hosts calculate in their 128-bit `long double`. An angle must be below 2^63.
 */
#pragma once
#include "arithmetic.h"

/* `f2xm1`, `fsin` and `fcos`. `b` must be `a` again. */
Calculation x87_power_less_one, x87_sine, x87_cosine;
/* `fyl2x`, `fyl2xp1` and `fpatan`. */
Calculation x87_logarithm, x87_logarithm_of_one_more, x87_arctangent;
/* `fptan` and `fsincos`. */
Split x87_tangent, x87_sine_and_cosine;
