/* The mends of x86's general-purpose and system instructions. */
#pragma once
#include "../mend.h"

/* They come before those of other families, which see only what these let through. */
GLOBAL const Mend x86_encoding_mends[];

#define X86_GENERAL_MENDS x86_encoding_mends
