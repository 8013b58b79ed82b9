#include "hook.h"

#include "blocks.h"
#include "caches.h"
#include "calls.h"
#include "counts.h"
#include "predictors.h"
#include "stop.h"
#include "tlb.h"

int64_t budget, budget_end;
Counter *latest_block;

static bool following, simulating;
static Detail detail;
static BlockHook *chosen;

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

static inline __attribute__((always_inline)) void on_block(uint64_t pc, Counter *counter,
                                                           bool follows, Detail how)
{
    if (unlikely(budget <= counter->floor))
        blocks_stop_before(counter);
    const Counter *previous = latest_block;
    if (follows && previous->ending | counter->role) {
        int watch = calls_step(previous, counter, pc);
        if (unlikely(watch))
            stop_to_watch(watch);
    }
    simulate_data(previous, how);
    if (how == DETAIL_SKIM) {
        caches_skim_fetch(counter, pc);
    } else if (how == DETAIL_FULL) {
        predictors_step(previous, counter, pc);
        caches_fetch(counter, pc);
    }
    budget -= counter->instructions;
    latest_block = counter;
    if (unlikely(counter->context != context))
        counter_rebase(counter);
    else
        counter->count++;
}

#define HOOK(name, follows, how)                                                                   \
    static void name(uc_engine *uc, uint64_t pc, uint32_t size, Counter *counter)                  \
    {                                                                                              \
        on_block(pc, counter, follows, how);                                            \
    }

HOOK(count, false, DETAIL_NONE)
HOOK(count_skim, false, DETAIL_SKIM)
HOOK(count_full, false, DETAIL_FULL)
HOOK(follow, true, DETAIL_NONE)
HOOK(follow_skim, true, DETAIL_SKIM)
HOOK(follow_full, true, DETAIL_FULL)

static BlockHook *const hooks[2][3] = {{count, count_skim, count_full},
                                       {follow, follow_skim, follow_full}};

static void dispatch(uc_engine *uc, uint64_t pc, uint32_t size, Counter *counter)
{
    chosen(uc, pc, size, counter);
}

BlockHook *hook_for(bool follows_calls, bool simulates)
{
    following = follows_calls;
    simulating = simulates;
    hook_set_detail(DETAIL_NONE);
    return simulates ? dispatch : chosen;
}

void hook_set_detail(Detail wanted)
{
    /* Nobody has emptied the slots meanwhile. */
    if (detail == DETAIL_NONE && wanted != DETAIL_NONE)
        memset(access_slots, 0, sizeof access_slots);
    detail = simulating ? wanted : DETAIL_NONE;
    chosen = hooks[following][detail];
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
    stack->previous.access_count = 0;
    latest_block = &stack->previous;
}
