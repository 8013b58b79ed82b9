/* Executions by thread and block, and by calling context. */
#include "count.h"

static inline void add_in_context(Core *core, uint32_t context, uint32_t block_id, int64_t count)
{
    if (context != UNKNOWN_CONTEXT)
        FIND_OR_ADD(core->profile->context_counts, ContextCountRow, core->tid, context, block_id)
            ->count += count;
}

/* `earlier` executions are filed under their contexts already. */
static inline void add(Core *core, uint32_t context, uint32_t block_id, int64_t count,
                       uint64_t earlier)
{
    if (core->profile->tracing) {
        add_in_context(core, context, block_id, count);
        FIND_OR_ADD(core->profile->counts, CountRow, core->tid, block_id)->count += earlier + count;
    }
}

static inline void file_other(Core *core, Counter *counter)
{
    if (counter->other_count && core->profile->tracing) {
        counter->earlier += counter->other_count;
        add_in_context(core, counter->other_context, counter->block.id, counter->other_count);
    }
    counter->other_count = 0;
}

void counts_rebase(Core *core, Counter *counter)
{
    uint32_t context = counter->context;
    uint64_t count = counter->count;
    counter->context = core->context;
    if (unlikely(context == NOT_COUNTED)) {
        counter->count = 1;
        counter->next_counted = core->profile->counted;
        core->profile->counted = counter;
        return;
    }
    if (counter->other_context != core->context)
        file_other(core, counter);
    counter->count = counter->other_count + 1;
    counter->other_context = context;
    counter->other_count = count;
}

void counts_exit(Core *core, const Counter *counter, uint64_t pc, int64_t count)
{
    int64_t distance = pc - counter->block.end;
    if (core->profile->tracing && distance == (int32_t)distance)
        FIND_OR_ADD(core->profile->exits, ExitRow, core->tid, counter->block.id, distance)->count +=
            count;
}

void counts_credit(Core *core)
{
    for (Counter *counter = core->profile->counted; counter; counter = counter->next_counted) {
        file_other(core, counter);
        add(core, counter->context, counter->block.id, counter->count, counter->earlier);
        if (counter->falls)
            counts_exit(core, counter, counter->block.end, counter->falls);
        counter->earlier = counter->falls = 0;
        counter->context = NOT_COUNTED;
    }
    core->profile->counted = NULL;
}

void counts_cut_short(Core *core, uint32_t part_id, unsigned instructions)
{
    add(core, core->context, core->latest->block.id, -1, 0);
    if (core->latest->ending == BRANCH_INDIRECT)
        counts_exit(core, core->latest, core->stopped_pc, -1);
    if (part_id != NO_ID)
        add(core, core->context, part_id, 1, 0);
    core->latest->block.id = part_id;
    core->latest->instructions = instructions;
    /* Its branch was not reached. */
    counter_set_branch(core->latest, 0);
}
