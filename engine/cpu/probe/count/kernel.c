/* Counts the kernel's work as blocks with no instructions, called from where the thread stands. */
#include "count.h"

static const KernelBlock *block_of(Kernel *kernel, uint32_t entry, uint32_t work)
{
    const KernelBlock *known = FIND(kernel->blocks, KernelBlock, entry, work);
    if (likely(known))
        return known;
    KernelBlock named = {entry, work};
    if (!kernel->name(kernel->owner, &named))
        return NULL;
    return memcpy(ADD(kernel->blocks, KernelBlock, entry, work), &named, sizeof named);
}

/* Gives the callee's context. A thread that has run nothing has no caller to offer. */
static uint32_t call(Core *core, uint32_t caller, uint32_t from_block_id, uint32_t block_id)
{
    Profile *profile = core->profile;
    if (caller == NO_ID)
        return context_child(profile, NO_ID, block_id);
    CallRow *row = FIND(profile->calls, CallRow, core->tid, caller, from_block_id, block_id);
    if (unlikely(!row)) {
        row = ADD(profile->calls, CallRow, core->tid, caller, from_block_id, block_id);
        row->callee_context_id = context_child(profile, caller, block_id);
    }
    row->count++;
    return row->callee_context_id;
}

static void trace(Core *core, uint32_t block_id, uint64_t count)
{
    Profile *profile = core->profile;
    const InKernel *thread = &core->stack->kernel;
    FIND_OR_ADD(profile->counts, CountRow, core->tid, block_id)->count += count;
    if (!profile->counting_calls)
        return;
    uint32_t context = core_context_id(core), from_block_id = core->latest->block.id;
    if (thread->entry != NO_ID) {
        from_block_id = thread->entry_block_id;
        context = context_child(profile, context, from_block_id);
    }
    context = call(core, context, from_block_id, block_id);
    FIND_OR_ADD(profile->context_counts, ContextCountRow, core->tid, context, block_id)->count +=
        count;
}

uint32_t kernel_count(Core *core, uint32_t work, uint64_t count)
{
    Kernel *kernel = &core->profile->kernel;
    InKernel *thread = &core->stack->kernel;
    /* No thread has asked for the loading of the first program. */
    const KernelBlock *block = core->tid ? block_of(kernel, thread->entry, work) : NULL;
    if (unlikely(!block))
        return NO_ID;
    thread->work += block->weight * count;
    thread->faults += block->is_fault * count;
    kernel->work += block->weight * count;
    if (core->profile->tracing)
        trace(core, block->block_id, count);
    return block->block_id;
}

void kernel_enter(Core *core, uint32_t work)
{
    InKernel *thread = &core->stack->kernel;
    thread->entry = NO_ID;
    thread->entry_block_id = kernel_count(core, work, 1);
    if (likely(thread->entry_block_id != NO_ID))
        thread->entry = work;
}
