#include "counts.h"

Table counts = TABLE(CountRow, 2), context_counts = TABLE(ContextCountRow, 3);
uint32_t tid, pid, context = UNKNOWN_CONTEXT;
bool tracing;

static Counter *counted;

static inline void add_in_context(uint32_t in, uint32_t block_id, int64_t count)
{
    if (in != UNKNOWN_CONTEXT)
        FIND_OR_ADD(context_counts, ContextCountRow, tid, in, block_id)->count += count;
}

void counter_rebase(Counter *counter)
{
    if (counter->context == NOT_COUNTED) {
        counter->next_counted = counted;
        counted = counter;
    } else if (tracing) {
        add_in_context(counter->context, counter->block_id, counter->count);
        counter->earlier += counter->count;
    }
    counter->count = 1;
    counter->context = context;
}

void counts_credit(void)
{
    for (Counter *counter = counted; counter; counter = counter->next_counted) {
        if (tracing) {
            add_in_context(counter->context, counter->block_id, counter->count);
            FIND_OR_ADD(counts, CountRow, tid, counter->block_id)->count +=
                counter->earlier + counter->count;
        }
        counter->earlier = 0;
        counter->context = NOT_COUNTED;
    }
    counted = NULL;
}

void counts_add(uint32_t block_id, int64_t count)
{
    if (tracing) {
        add_in_context(context, block_id, count);
        FIND_OR_ADD(counts, CountRow, tid, block_id)->count += count;
    }
}
