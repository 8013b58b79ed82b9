#pragma once
#include "../mend.h"

GLOBAL const Mend x87_mends[];
