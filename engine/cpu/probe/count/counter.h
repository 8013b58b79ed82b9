/* What the probes keep for each translation. */
#pragma once
#include "../memory/table.h"
#include "../simulate/block.h"

/* An `ending` beside the branches: the block is a stub, or the thread has run none yet. */
#define ENDING_OTHER 0x10
/* And this goes with any: `Translation.loads_sp`. */
#define ENDING_LOADS_SP 0x20

/* Of a counter that has counted nothing since the last credit. */
#define NOT_COUNTED (NO_ID - 1)
/* Of code that runs while no contexts are kept. */
#define UNKNOWN_CONTEXT (NO_ID - 2)

/* The floor of a block that must not wait. */
#define NEVER_STOPS INT64_MIN

typedef struct Counter {
    /* Executions in `context`. */
    uint64_t count;
    /* Executions since the last credit that went on at the next address. */
    uint64_t falls;
    /* The hook stops before this block once the budget is this low. */
    int64_t floor;
    uint32_t context;
    uint16_t instructions;
    /* Not 0 if the call stack has to look at the step to this block, or from it to the next. */
    uint8_t beginning, ending;
    uint8_t role;
    /* Whether it ends in an indirect jump, whose targets are counted. */
    bool jumps;
    /* What a call of this function sets off: WATCH_ bits, and an allocator above them. */
    uint32_t watch;
    Block block;
    /* Executions in the context before, which are not filed yet: many blocks alternate. */
    uint32_t other_context;
    uint64_t other_count;
    /* Executions since the last credit that are filed under their contexts. */
    uint64_t earlier;
    struct Counter *next_counted;
    const void *translation;
} Counter;

static inline void counter_set_branch(Counter *counter, uint8_t branch)
{
    counter->block.branch = branch;
    counter->ending = counter->role >= ROLE_STUB ? ENDING_OTHER : branch & ~BRANCH_CONDITIONAL;
    counter->jumps = counter->ending == BRANCH_INDIRECT;
}
