#include "contexts.h"

typedef ROW { uint32_t parent_id, entry_block_id, context_id; } Step;

ContextRow *contexts;
uint32_t context_count, context_limit;

static bool *repeats;
static uint32_t capacity;
static Table steps = TABLE(Step, 2);

static bool is_on_path(uint32_t id, uint32_t entry_block_id)
{
    while (id != NO_ID && contexts[id].entry_block_id != entry_block_id)
        id = contexts[id].parent_id;
    return id != NO_ID;
}

static uint32_t new_context(uint32_t parent, uint32_t entry_block_id, bool repeat)
{
    if (context_count == capacity) {
        capacity = capacity ? 2 * capacity : 1024;
        contexts = reallocate(contexts, capacity * sizeof *contexts);
        repeats = reallocate(repeats, capacity * sizeof *repeats);
    }
    contexts[context_count] = (ContextRow){context_count, parent, entry_block_id};
    repeats[context_count] = repeat;
    return context_count++;
}

uint32_t context_child(uint32_t parent, uint32_t entry_block_id)
{
    Step *step = FIND(steps, Step, parent, entry_block_id);
    if (step)
        return step->context_id;
    if (parent != NO_ID && contexts[parent].entry_block_id == entry_block_id)
        return parent;
    bool repeat = is_on_path(parent, entry_block_id);
    if (repeat && repeats[parent])
        return context_child(contexts[parent].parent_id, entry_block_id);
    if (parent != NO_ID && context_count >= context_limit)
        return parent;
    uint32_t id = new_context(parent, entry_block_id, repeat);
    return ADD(steps, Step, parent, entry_block_id)->context_id = id;
}
