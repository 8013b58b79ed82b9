/* The mends of x86's general-purpose and system instructions. */
#pragma once
#include "../mend.h"

/* These come first: they act on the instructions of every family. */
GLOBAL const Mend x86_fetch_mends[], x86_encoding_mends[], x86_segment_mends[];
GLOBAL const Mend x86_arithmetic_mends[], x86_control_mends[];

#define X86_GENERAL_MENDS                                                                          \
    x86_fetch_mends, x86_encoding_mends, x86_segment_mends, x86_arithmetic_mends, x86_control_mends
