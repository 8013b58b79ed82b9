/* The block hook: all that happens once for each block executed. */
#include "count.h"

/* Translations serve every core, so they cannot pass it. */
static Core *running;

/* The common path calls nothing and so saves no registers. The rest is reached by tail calls, with
 * the core in the place of Unicorn's first argument.
 */
#define STAGE(name)                                                                                \
    static __attribute__((noinline)) void name(Core *core, uint64_t pc, uint32_t size,             \
                                               Counter *counter)

static __attribute__((noinline, cold)) _Noreturn void stop_to_watch(Core *core, int watch)
{
    hook_pause(core);
    /* The step is taken, and must not be taken again when the block is. */
    core->latest->ending = 0;
    stop_now((Stop){REASON_WATCH, watch}, 0);
}

static inline void count_fall(Core *core, uint64_t pc)
{
    core->latest->falls += pc == core->latest->block.end;
}

static inline void count_jump(Core *core, uint64_t pc)
{
    if (unlikely(core->latest->jumps) && pc != core->latest->block.end)
        counts_exit(core, core->latest, pc, 1);
}

static inline void count(Core *core, uint64_t pc, Counter *counter)
{
    count_fall(core, pc);
    core->budget -= counter->instructions;
    core->latest = counter;
    if (unlikely(counter->context != core->context))
        counts_rebase(core, counter);
    else
        counter->count++;
}

static inline bool takes_step(const Core *core, const Counter *counter)
{
    return core->latest->ending | counter->beginning;
}

static inline void step(Core *core, uint64_t pc, Counter *counter)
{
    bool is_java = ROLE_JAVA_INTERPRETED <= counter->role && counter->role <= ROLE_JAVA_HANDLER;
    int watch = unlikely(is_java) ? hotspot_step(core, pc, counter) : calls_step(core, pc, counter);
    if (likely(!watch && !core->stack->interpreter))
        return;
    watch = cpython_step(core, pc, counter, watch);
    if (watch)
        stop_to_watch(core, watch);
}

STAGE(step_and_count)
{
    step(core, pc, counter);
    count_jump(core, pc);
    count(core, pc, counter);
}

STAGE(jump_and_count)
{
    count_jump(core, pc);
    count(core, pc, counter);
}

STAGE(simulate_and_count)
{
    Track *track = &core->units->caches.track;
    if (track->trail->has_tracks) {
        track_block(track, &counter->block);
        track_settle(track, &core->latest->block);
    }
    units_access(core->units, &core->latest->block);
    if (takes_step(core, counter) && core->profile->follows_calls)
        step(core, pc, counter);
    units_step(core->units, &core->latest->block, &counter->block, pc);
    count_jump(core, pc);
    count(core, pc, counter);
}

STAGE(skim_and_count)
{
    Caches *caches = &core->units->caches;
    caches_skim_data(caches, &core->latest->block);
    if (!recent_has_code(&caches->recent, &counter->block))
        caches_skim_fetch(caches, &counter->block, pc);
    if (takes_step(core, counter) && core->profile->follows_calls)
        step(core, pc, counter);
    count_jump(core, pc);
    count(core, pc, counter);
}

STAGE(settle_and_count)
{
    track_settle(&core->units->caches.track, &core->latest->block);
    skim_and_count(core, pc, size, counter);
}

STAGE(stop_before)
{
    stop_now((Stop){REASON_BUDGET}, 0);
}

INLINE void go_on(Core *core, uint64_t pc, uint32_t size, Counter *counter, bool follows)
{
    if (follows && takes_step(core, counter))
        step_and_count(core, pc, size, counter);
    else if (!follows && core->latest->jumps)
        jump_and_count(core, pc, size, counter);
    else
        count(core, pc, counter);
}

STAGE(track_and_count)
{
    Caches *caches = &core->units->caches;
    if (likely(track_step(&caches->track, &caches->recent, &core->latest->block, &counter->block)))
        go_on(core, pc, size, counter, core->profile->follows_calls);
    else
        settle_and_count(core, pc, size, counter);
}

INLINE void on_block(uint64_t pc, uint32_t size, Counter *counter, bool follows, bool simulates)
{
    Core *core = running;
    const Recent *recent = &core->units->caches.recent;
    int detail = simulates ? core->detail : DETAIL_NONE;
    if (unlikely(core->budget <= counter->floor))
        stop_before(core, pc, size, counter);
    else if (likely(detail == DETAIL_SKIM) &&
             unlikely(!recent_has_code(recent, &counter->block) ||
                      !track_has_data(NULL, recent, &core->latest->block)))
        skim_and_count(core, pc, size, counter);
    else if (likely(detail <= DETAIL_SKIM))
        go_on(core, pc, size, counter, follows);
    else if (detail == DETAIL_TRACK)
        track_and_count(core, pc, size, counter);
    else
        simulate_and_count(core, pc, size, counter);
}

#define HOOK(name, follows, simulates)                                                             \
    static void name(uc_engine *uc, uint64_t pc, uint32_t size, Counter *counter)                  \
    {                                                                                              \
        on_block(pc, size, counter, follows, simulates);                                           \
    }

HOOK(count_only, false, false)
HOOK(count_simulating, false, true)
HOOK(follow, true, false)
HOOK(follow_simulating, true, true)

void *hook_for(const Profile *profile)
{
    if (profile->follows_calls)
        return profile->simulates ? follow_simulating : follow;
    return profile->simulates ? count_simulating : count_only;
}

void hook_set_detail(Core *core, int detail)
{
    /* Only the full simulation empties the slots that it has read. */
    if (core->detail != DETAIL_FULL && detail != core->detail)
        memset(access_slots, 0, sizeof access_slots);
    core->detail = core->profile->simulates ? detail : DETAIL_NONE;
}

static void see_accesses(Core *core, const Block *block)
{
    if (core->detail == DETAIL_SKIM || core->detail == DETAIL_TRACK)
        caches_skim_data(&core->units->caches, block);
    else if (core->detail == DETAIL_FULL)
        units_access(core->units, block);
}

/* Gives the latest block, whose accesses are still to be seen, or null. */
static const Block *set_aside(Core *core)
{
    Counter *latest = core->latest, *copy = &core->stack->previous;
    if (latest == copy)
        return NULL;
    /* Its exit is counted now, since a signal or another window may come before the next block. */
    core->stopped_pc = 0;
    lib.reg_read(lib.uc, lib.isa->pc, &core->stopped_pc);
    count_fall(core, core->stopped_pc);
    count_jump(core, core->stopped_pc);
    *copy = *latest;
    copy->jumps = false;
    copy->block.access_counts[false] = copy->block.access_counts[true] = 0;
    core->latest = copy;
    return &latest->block;
}

void hook_pause(Core *core)
{
    const Block *block = set_aside(core);
    if (block)
        see_accesses(core, block);
}

void hook_end_block(Core *core)
{
    if (!core->trapped)
        return;
    Block block = *core->trapped;
    core->trapped = NULL;
    if (block.id != core->latest->block.id) {
        block.id = core->latest->block.id;
        block_drop_accesses(&block, core->latest->instructions);
    }
    see_accesses(core, &block);
}

Stop hook_run(Core *core, int64_t budget)
{
    running = core;
    core->granted = core->budget = budget;
    core->latest->translation = NULL;
    core->stack->kernel.entry = NO_ID;
    if (core->detail != DETAIL_NONE)
        units_resume(core->units, core->tid, core->space->data_tag);
    Stop stop = run_until_stop();
    core->trapped = set_aside(core);
    if (stop.reason == REASON_BUDGET)
        hook_end_block(core);
    core->profile->instructions += core_executed(core);
    return stop;
}
