/* Executions by thread and block, and by calling context. */
#pragma once
#include "core.h"

/* Files what the counter holds under its old context, and counts once in the current one. */
void counts_rebase(Core *core, Counter *counter);
/* Moves what the counters hold to the tables, or drops it while tracing is off. */
void counts_credit(Core *core);
/* Counts `part_id`, or nothing for NO_ID, in place of the block that ran last. */
void counts_cut_short(Core *core, uint32_t part_id);
