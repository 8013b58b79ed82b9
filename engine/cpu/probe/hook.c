#include "hook.h"

#include "blocks.h"
#include "caches.h"
#include "calls.h"
#include "counts.h"
#include "predictors.h"
#include "stop.h"
#include "tlb.h"

#define HOOK_PARAMETERS uc_engine *uc, uint64_t pc, uint32_t size, Counter *counter

int64_t budget, budget_end;
Counter *latest_block;

static bool following, simulating;
static Detail detail;

static inline void simulate_data(const Counter *block, Detail how)
{
    if (how == DETAIL_SKIM)
        caches_skim_data(block);
    else if (how == DETAIL_FULL)
        caches_data(block);
}

static __attribute__((noinline, cold)) _Noreturn void stop_to_watch(int watch)
{
    hook_pause();
    /* The step is taken, and must not be taken again when the block is. */
    stack->previous.ending = 0;
    stop_now((Stop){STOP_WATCH, watch}, 0);
}

/* The common path calls nothing and so saves no registers. The rest is reached by tail calls. */
#define STAGE static __attribute__((noinline)) void

static inline void count(Counter *counter)
{
    budget -= counter->instructions;
    latest_block = counter;
    if (unlikely(counter->context != context))
        counter_rebase(counter);
    else
        counter->count++;
}

static inline bool takes_step(const Counter *counter)
{
    return latest_block->ending | counter->role;
}

static inline void step(uint64_t pc, Counter *counter)
{
    int watch = calls_step(latest_block, counter, pc);
    if (unlikely(watch))
        stop_to_watch(watch);
}

STAGE step_and_count(HOOK_PARAMETERS)
{
    step(pc, counter);
    count(counter);
}

STAGE simulate_and_count(HOOK_PARAMETERS)
{
    if (following && takes_step(counter))
        step(pc, counter);
    caches_data(latest_block);
    predictors_step(latest_block, counter, pc);
    caches_fetch(counter, pc);
    count(counter);
}

STAGE skim_and_count(HOOK_PARAMETERS)
{
    caches_skim_data(latest_block);
    if (!caches_code_is_recent(counter))
        caches_skim_fetch(counter, pc);
    if (following && takes_step(counter))
        step(pc, counter);
    count(counter);
}

STAGE stop_before(HOOK_PARAMETERS)
{
    blocks_stop_before(counter);
}

static inline __attribute__((always_inline)) void on_block(HOOK_PARAMETERS, bool follows,
                                                           Detail how)
{
    if (unlikely(budget <= counter->floor))
        stop_before(uc, pc, size, counter);
    else if (unlikely(how == DETAIL_FULL))
        simulate_and_count(uc, pc, size, counter);
    else if (how == DETAIL_SKIM &&
             unlikely(!caches_code_is_recent(counter) || !caches_data_is_recent(latest_block)))
        skim_and_count(uc, pc, size, counter);
    else if (follows && takes_step(counter))
        step_and_count(uc, pc, size, counter);
    else
        count(counter);
}

#define HOOK(name, follows, how)                                                                   \
    static void name(HOOK_PARAMETERS)                                                              \
    {                                                                                              \
        on_block(uc, pc, size, counter, follows, how);                                             \
    }

HOOK(count_only, false, DETAIL_NONE)
HOOK(count_simulating, false, detail)
HOOK(follow, true, DETAIL_NONE)
HOOK(follow_simulating, true, detail)

BlockHook *hook_for(bool follows_calls, bool simulates)
{
    following = follows_calls;
    simulating = simulates;
    hook_set_detail(DETAIL_NONE);
    if (follows_calls)
        return simulates ? follow_simulating : follow;
    return simulates ? count_simulating : count_only;
}

void hook_set_detail(Detail wanted)
{
    /* Only the full simulation empties the slots that it has read. */
    if (detail != DETAIL_FULL && wanted != detail)
        memset(access_slots, 0, sizeof access_slots);
    detail = simulating ? wanted : DETAIL_NONE;
}

void hook_resume(void)
{
    latest_block = &stack->previous;
    if (detail != DETAIL_NONE)
        caches_switch_space(current_space->tag);
}

void hook_pause(void)
{
    if (latest_block == &stack->previous)
        return;
    simulate_data(latest_block, detail);
    stack->previous = *latest_block;
    stack->previous.access_counts[false] = stack->previous.access_counts[true] = 0;
    latest_block = &stack->previous;
}
