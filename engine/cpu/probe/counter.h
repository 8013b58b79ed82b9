/* What the probes keep for each translation. */
#pragma once
#include "table.h"

/* How a block ends. A plain jump has no bit. */
enum { BRANCH_CONDITIONAL = 1, BRANCH_CALL = 2, BRANCH_RETURN = 4, BRANCH_INDIRECT = 8 };

/* What begins at a block: `Role` in symbols/entries.py. */
enum { ROLE_NONE, ROLE_FUNCTION, ROLE_UNNAMED_FUNCTION, ROLE_STUB, ROLE_LAZY_STUB };

/* Of a counter that has counted nothing since the last credit. */
#define NOT_COUNTED (NO_ID - 1)
/* Of code that runs while no contexts are kept. */
#define UNKNOWN_CONTEXT (NO_ID - 2)

/* An access's size less one, and this bit. */
#define ACCESS_WRITES 0x80

typedef struct Counter {
    /* Executions in `context`. */
    uint64_t count;
    /* The hook stops before this block once the budget is this low. */
    int64_t floor;
    uint32_t context;
    /* The loads, and the stores. */
    uint16_t access_counts[2];
    uint16_t instructions;
    uint8_t branch, role;
    /* Not 0 if the call stack has to look at the step from this block to the next. */
    uint8_t ending;
    /* What a call of this function sets off: a WATCH_CALL, an allocator, or both. */
    uint8_t watch;
    uint32_t block_id;
    /* The `recent_key` of its last byte. */
    uint32_t last_key;
    /* The address after the block, and the image that keeps it apart from others there. */
    uint64_t end, image;
    /* Executions in other contexts since the last credit. */
    uint64_t earlier;
    uint8_t *accesses;
    struct Counter *next_counted;
    const void *translation;
} Counter;
