/* Gives each translation its counter. */
#pragma once
#include "../unicorn/translator.h"
#include "core.h"

/* Sets the counter's block id, tag, role and watch. False ends the run of the processor. */
typedef bool Namer(void *owner, const Translation *translation, const uint8_t *code,
                   Counter *counter);

typedef struct {
    Listener listener;
    /* The core that runs. */
    Core *core;
    Namer *name;
    void *owner;
    /* `retired` has the counters of translations that QEMU has thrown away. */
    struct Chunk *chunks, *retired;
} Blocks;

/* Makes `blocks` the translator's listener. */
void blocks_listen(Blocks *blocks, Core *core, Namer *name, void *owner);
/* Frees the retired counters. Call it after a credit. */
void blocks_sweep(Blocks *blocks);
