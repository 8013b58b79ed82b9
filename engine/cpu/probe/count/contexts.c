/* The calling-context tree, with recursion folded so that depth does not grow it.
 *
 * A function that calls itself stays in its context. One that is further up the path gets a
 * repeat, and a repeat never has a repeat below it: such a call is taken as made by its parent.
 *
 * Interpreted functions are folded so among themselves, and native ones only between two of those.
 * The nearest interpreted context above any code is thus that of the function that it runs for.
 */
#include "count.h"

void context_add_interpreted(Profile *profile, uint32_t block_id)
{
    /* Its root says what it is, and stands in when the tree is full. */
    if (profile->counts_calls)
        FIND_OR_ADD(profile->contexts, Context, NO_ID, block_id)->interpreted = true;
}

uint32_t context_child(Profile *profile, uint32_t parent, uint32_t entry_block_id)
{
    Table *tree = &profile->contexts;
    const Context *contexts = (const Context *)tree->rows;
    const Context *known = FIND(*tree, Context, parent, entry_block_id);
    if (known)
        return known - contexts;
    const Context *root = FIND(*tree, Context, NO_ID, entry_block_id);
    bool interpreted = root && root->interpreted;
    /* The nearest of its own kind. */
    uint32_t caller = parent;
    while (interpreted && caller != NO_ID && !contexts[caller].interpreted)
        caller = contexts[caller].parent_id;
    uint32_t outer = caller;
    while (outer != NO_ID && contexts[outer].entry_block_id != entry_block_id)
        outer = contexts[outer].interpreted > interpreted ? NO_ID : contexts[outer].parent_id;
    bool repeats = outer != NO_ID;
    if (repeats && outer == parent)
        return parent;
    if (repeats && contexts[caller].repeats)
        return context_child(profile, contexts[caller].parent_id, entry_block_id);
    /* Interpreted functions are few beside the native ones that they call, and get more room. */
    size_t limit = profile->context_limit + interpreted * profile->context_limit / 4;
    if (parent != NO_ID && tree->length >= limit)
        return interpreted ? root - contexts : parent;
    *ADD(*tree, Context, parent, entry_block_id) =
        (Context){parent, entry_block_id, repeats, interpreted};
    return tree->length - 1;
}

static uint32_t child_of(Core *core, uint32_t parent, uint32_t function)
{
    return function == NO_ID ? parent : context_child(core->profile, parent, function);
}

void calls_settle(Core *core)
{
    Stack *stack = core->stack;
    if (!core->profile->counting_calls) {
        core->context = UNKNOWN_CONTEXT;
        return;
    }
    if (core->context != UNKNOWN_CONTEXT || stack->function == NO_ID)
        return;
    uint32_t reached = NO_ID;
    for (size_t i = 0; i < stack->depth; i++) {
        CallFrame *frame = &stack->frames[i];
        if (frame->context == UNKNOWN_CONTEXT)
            frame->context = child_of(core, reached, frame->function);
        reached = child_of(core, frame->context, frame->called);
    }
    core->context = child_of(core, reached, stack->function);
}

/* Whether a full tree had no room for the function, whose context this should be. */
static bool was_refused(const Profile *profile, uint32_t context, uint32_t function)
{
    const Context *row = (const Context *)profile->contexts.rows + context;
    return function != NO_ID &&
           (row->entry_block_id != function || (row->interpreted && row->parent_id == NO_ID));
}

bool calls_admit(Core *core)
{
    Profile *profile = core->profile;
    Stack *stack = core->stack;
    size_t limit = profile->context_limit, before = profile->contexts.length;
    if (!profile->counting_calls || before < limit)
        return false;
    bool refused = false;
    for (CallFrame *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
        if ((refused = refused || was_refused(profile, frame->context, frame->function)))
            frame->context = UNKNOWN_CONTEXT;
    if (refused || was_refused(profile, core->context, stack->function))
        core->context = UNKNOWN_CONTEXT;
    profile->context_limit = NO_ID;
    calls_settle(core);
    profile->context_limit = limit;
    return profile->contexts.length > before;
}
