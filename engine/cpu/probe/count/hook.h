/* The block hook: all that happens once for each block executed. */
#pragma once
#include "../unicorn/stop.h"
#include "core.h"

/* The function to compile into translations. Its last argument is the block's counter. */
void *hook_for(const Profile *profile);

/* Runs the core's thread, until the budget is spent or something needs Python. */
Stop hook_run(Core *core, int64_t budget);
/* Finishes with the latest block, so that nothing refers to its counter. */
void hook_pause(Core *core);
void hook_set_detail(Core *core, int detail);
