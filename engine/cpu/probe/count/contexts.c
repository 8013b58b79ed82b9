#include "contexts.h"

typedef ROW { uint32_t parent_id, entry_block_id, context_id; } Step;

Contexts contexts_new(void)
{
    return (Contexts){.steps = TABLE(Step, 2)};
}

static bool is_on_path(const Contexts *tree, uint32_t id, uint32_t entry_block_id)
{
    while (id != NO_ID && tree->rows[id].entry_block_id != entry_block_id)
        id = tree->rows[id].parent_id;
    return id != NO_ID;
}

static uint32_t new_context(Contexts *tree, uint32_t parent, uint32_t entry_block_id, bool repeat)
{
    if (tree->count == tree->capacity) {
        tree->capacity = tree->capacity ? 2 * tree->capacity : 1024;
        tree->rows = reallocate(tree->rows, tree->capacity * sizeof *tree->rows);
        tree->repeats = reallocate(tree->repeats, tree->capacity * sizeof *tree->repeats);
    }
    tree->rows[tree->count] = (ContextRow){tree->count, parent, entry_block_id};
    tree->repeats[tree->count] = repeat;
    return tree->count++;
}

uint32_t context_child(Contexts *tree, uint32_t parent, uint32_t entry_block_id)
{
    Step *step = FIND(tree->steps, Step, parent, entry_block_id);
    if (step)
        return step->context_id;
    if (parent != NO_ID && tree->rows[parent].entry_block_id == entry_block_id)
        return parent;
    bool repeat = is_on_path(tree, parent, entry_block_id);
    if (repeat && tree->repeats[parent])
        return context_child(tree, tree->rows[parent].parent_id, entry_block_id);
    if (parent != NO_ID && tree->count >= MAX_CONTEXTS)
        return parent;
    uint32_t id = new_context(tree, parent, entry_block_id, repeat);
    return ADD(tree->steps, Step, parent, entry_block_id)->context_id = id;
}
