/* Executions by thread and block, and by calling context. */
#pragma once
#include "counter.h"

typedef ROW { uint32_t tid, block_id; uint64_t count; } CountRow;
typedef ROW { uint32_t tid, context_id, block_id; uint64_t count; } ContextCountRow;

extern Table counts, context_counts;
/* The running thread, its process and its context. */
extern uint32_t tid, pid, context;
extern bool tracing;

/* Files what the counter holds under its old context, and counts once in the current one. */
void counter_rebase(Counter *counter);

/* Moves what the counters hold to the tables, or drops it while tracing is off. */
void counts_credit(void);
void counts_add(uint32_t block_id, int64_t count);
