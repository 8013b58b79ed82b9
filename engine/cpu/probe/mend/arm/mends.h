/* The families of mends of AArch64, and of A32 and Thumb. */
#pragma once
#include "../mend.h"

GLOBAL const Mend arm_shared_mends[];
GLOBAL const Mend a64_refusal_mends[], a64_stack_mends[], a64_memory_mends[], a64_float_mends[];
GLOBAL const Mend a32_integer_mends[], a32_memory_mends[], a32_float_mends[];

#define A64_FAMILIES                                                                               \
    arm_shared_mends, a64_refusal_mends, a64_stack_mends, a64_memory_mends, a64_float_mends
#define A32_FAMILIES arm_shared_mends, a32_integer_mends, a32_memory_mends, a32_float_mends
