/* Gives each translation its counter. */
#include "../simulate/replay.h"
#include "count.h"

#define COUNTERS_PER_CHUNK 1024

typedef struct Chunk {
    struct Chunk *next;
    unsigned used;
    Counter counters[COUNTERS_PER_CHUNK];
} Chunk;

static void *spare_counter(Listener *self)
{
    Blocks *blocks = (Blocks *)self;
    if (!blocks->chunks || blocks->chunks->used == COUNTERS_PER_CHUNK) {
        Chunk *chunk = allocate(sizeof *chunk);
        chunk->next = blocks->chunks;
        blocks->chunks = chunk;
    }
    return &blocks->chunks->counters[blocks->chunks->used];
}

static void on_translated(Listener *self, const Translation *translation, const Accesses *accesses)
{
    Blocks *blocks = (Blocks *)self;
    Counter *counter = &blocks->chunks->counters[blocks->chunks->used++];
    PageTable *pages = &blocks->core->space->pages;
    uint8_t bytes[4 + 2 * PAGE_BYTES], *code = bytes + 4;
    pages_read(pages, translation->pc, code, translation->size);
    /* How a block ends can depend on the instruction before its only one. */
    memset(bytes, 0, 4);
    if (translation->instructions == 1)
        pages_read(pages, translation->pc - 4, bytes, 4);
    if (!blocks->name(blocks->owner, translation, code, counter))
        blocks->core->budget = 0;
    /* A signal cannot be taken between a branch and its delay slot. */
    if (lib.isa->slots == DELAY_SLOTS && translation->starts[0].state)
        counter->floor = NEVER_STOPS;
    counter_set_branch(counter, lib.isa->branch_of(translation, code));
    counter->ending |= translation->loads_sp ? ENDING_LOADS_SP : 0;
    /* The SP before a load tells a switch of stack. With a return, where it leads does. */
    counter->beginning =
        counter->role || (translation->loads_sp && !(counter->ending & BRANCH_RETURN));
    counter->context = NOT_COUNTED;
    counter->instructions = translation->instructions;
    counter->translation = translation->block;

    Block *block = &counter->block;
    block->end = translation->pc + translation->size;
    block->last_key = recent_code_key((block->end - 1) ^ block->tag);
    block_set_accesses(block, accesses);
    if (blocks->core->profile->simulates)
        replay_learn(blocks->core->units->simulation, block, translation->pc);
}

static void on_discarded(Listener *self)
{
    Blocks *blocks = (Blocks *)self;
    hook_pause(blocks->core);
    blocks->core->latest->translation = NULL;
    while (blocks->chunks) {
        Chunk *chunk = blocks->chunks;
        blocks->chunks = chunk->next;
        chunk->next = blocks->retired;
        blocks->retired = chunk;
    }
}

void blocks_sweep(Blocks *blocks)
{
    while (blocks->retired) {
        Chunk *chunk = blocks->retired;
        blocks->retired = chunk->next;
        for (unsigned i = 0; i < chunk->used; i++)
            block_free(&chunk->counters[i].block);
        free(chunk);
    }
}

void blocks_listen(Blocks *blocks, Core *core, Namer *name, void *owner)
{
    Listener listener = {hook_for(core->profile), spare_counter, on_translated, on_discarded};
    *blocks = (Blocks){listener, core, name, owner};
    translator_set_listener(&blocks->listener);
}
