/* The calling-context tree. store/schema.py says how it folds recursion. */
#pragma once
#include "table.h"

typedef ROW { uint32_t context_id, parent_id, entry_block_id; } ContextRow;

/* By id. */
extern ContextRow *contexts;
extern uint32_t context_count, context_limit;

/* Where a call leads from `parent`, which is NO_ID for a root. In a full tree, to `parent`. */
uint32_t context_child(uint32_t parent, uint32_t entry_block_id);
