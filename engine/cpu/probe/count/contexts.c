/* The calling-context tree, with recursion folded so that depth does not grow it.
 *
 * A function that calls itself stays in its context. One that is further up the path gets a
 * repeat, and a repeat never has a repeat below it: such a call is taken as made by its parent.
 */
#include "count.h"

uint32_t context_child(Table *tree, uint32_t parent, uint32_t entry_block_id)
{
    const Context *contexts = (const Context *)tree->rows;
    const Context *known = FIND(*tree, Context, parent, entry_block_id);
    if (known)
        return known - contexts;
    uint32_t outer = parent;
    while (outer != NO_ID && contexts[outer].entry_block_id != entry_block_id)
        outer = contexts[outer].parent_id;
    bool repeats = outer != NO_ID;
    if (repeats && outer == parent)
        return parent;
    if (repeats && contexts[parent].repeats)
        return context_child(tree, contexts[parent].parent_id, entry_block_id);
    if (parent != NO_ID && tree->length >= MAX_CONTEXTS)
        return parent;
    ADD(*tree, Context, parent, entry_block_id)->repeats = repeats;
    return tree->length - 1;
}
