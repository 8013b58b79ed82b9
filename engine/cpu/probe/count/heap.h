/* Follows the guest's allocations, from the calls of its allocator and their results. */
#pragma once
#include "core.h"

/* The callee's first block is about to run. */
void heap_enter(Core *core, int allocator);
/* The stack has become shallower than that call. */
void heap_leave(Core *core, uint64_t pc);
void heap_forget(Space *space);
