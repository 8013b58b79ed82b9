/* Makes generated code leave the address of each load and store in a slot of its own.
 *
 * That is one host instruction an access. Unicorn's memory hooks, or an MMIO alias of the arena,
 * take tens of nanoseconds.
 */
#pragma once
#include "counter.h"

/* Later accesses of a block are not seen. */
#define MAX_ACCESSES 4096

/* By place among the running block's loads, and among its stores. An access whose condition fails
 * leaves its slot as it was.
 */
extern uint64_t access_slots[MAX_ACCESSES][2];

void accesses_install(void);
/* Gives the counter the accesses of the block that was just translated. */
void accesses_describe(Counter *counter);
