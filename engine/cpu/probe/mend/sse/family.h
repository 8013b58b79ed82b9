#pragma once
#include "../mend.h"

GLOBAL const Mend sse_mends[];
