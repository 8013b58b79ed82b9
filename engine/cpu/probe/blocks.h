/* Gives each translation its counter. */
#pragma once
#include "counter.h"
#include "translation.h"

/* Sets the counter's block id, image, role and watch. False ends the run of the processor. */
typedef bool Namer(const Translation *translation, const uint8_t *code, Counter *counter);

bool blocks_install(Namer *namer, bool follows_calls, bool simulates);
/* The addresses that the block hook covers: the first, then the last. */
uint64_t *blocks_hook_range(void);
_Noreturn void blocks_stop_before(Counter *counter);
/* Frees the counters of translations that QEMU has thrown away. Call it after a credit. */
void blocks_sweep(void);
