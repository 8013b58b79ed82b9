/* Follows each thread's calls, from the way its blocks end. */
#pragma once
#include "core.h"

/* Follows the step from the latest block to `next`, at `pc`. Gives the WATCH_ bits set off. */
int calls_step(Core *core, uint64_t pc, const Counter *next);

/* Call after a switch of thread or of tracing. Frames get the contexts that they lack. */
void calls_settle(Core *core);
/* Counts the call that was just followed, for tracing that it switched on. */
void calls_count_latest(Core *core);

/* These act on the stack's `previous`, so only between runs. */
void calls_enter_handler(Core *core, uint64_t pc, uint64_t lowest_sp, uint64_t highest_sp);
void calls_leave_handler(Core *core, uint64_t pc);
