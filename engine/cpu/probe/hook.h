/* The block hook: all that happens once for each block executed. */
#pragma once
#include "counter.h"

/* The order is that of `Detail` in stops.py. */
typedef enum { DETAIL_NONE, DETAIL_SKIM, DETAIL_FULL } Detail;
typedef void BlockHook(uc_engine *uc, uint64_t pc, uint32_t size, Counter *counter);

/* Instructions that may still run. The last block takes it below 0. */
extern int64_t budget;
/* The count of all instructions run, at which the budget is 0. */
extern int64_t budget_end;

static inline int64_t instructions_run(void)
{
    return budget_end - budget;
}

/* The block that began last; before the first of a run, the thread's copy of its last. */
extern Counter *latest_block;

/* The function to compile into translations. */
BlockHook *hook_for(bool follows_calls, bool simulates);
/* How much of the caches and predictors is simulated from now on. */
void hook_set_detail(Detail detail);

/* Each run of the processor lies between these. */
void hook_resume(void);
void hook_pause(void);
