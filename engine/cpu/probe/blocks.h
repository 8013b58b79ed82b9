/* The block hook, and the counter that each translation gets. */
#pragma once
#include "translation.h"

typedef struct Counter {
    uint64_t count;
    /* The hook stops before this block once the budget is this low. */
    int64_t floor;
    uint32_t instructions;
    /* Given by Python, which knows what is mapped where. */
    uint32_t block_id;
    struct Counter *next_counted;
    const void *translation;
} Counter;

/* A translation that has no block id yet. Its code is copied, since it may be rewritten. */
typedef struct Unnamed {
    struct Unnamed *next;
    Counter *counter;
    Translation translation;
    uint8_t code[];
} Unnamed;

/* Instructions that may still run. The last block takes it below 0. */
extern int64_t budget;
/* The block that began last, or null. */
extern Counter *latest_block;
/* Oldest first. Whoever takes the list frees it. */
extern Unnamed *unnamed_blocks;

bool blocks_install(void);

/* Moves what was counted since the last call to the totals of a thread, or drops it. */
void blocks_credit(uint32_t tid, bool keep);
