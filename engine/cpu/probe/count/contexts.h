/* The calling-context tree, with recursion folded so that depth does not grow it.
 *
 * A function that calls itself stays in its context. One that is further up the path gets a
 * repeat, and a repeat never has a repeat below it: such a call is taken as made by its parent.
 */
#pragma once
#include "../memory/table.h"

#define MAX_CONTEXTS 250000

typedef ROW { uint32_t context_id, parent_id, entry_block_id; } ContextRow;

typedef struct {
    /* By id: the context, and whether its function is on the path to it already. */
    ContextRow *rows;
    bool *repeats;
    uint32_t count, capacity;
    Table steps;
} Contexts;

Contexts contexts_new(void);
/* Where a call leads from `parent`, which is NO_ID for a root. In a full tree, to `parent`. */
uint32_t context_child(Contexts *tree, uint32_t parent, uint32_t entry_block_id);
