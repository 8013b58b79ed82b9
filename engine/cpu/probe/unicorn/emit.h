/* All that the probes add to generated code, or leave out of it.
 *
 * Each load and store leaves its address in a slot of its own, at the price of one host
 * instruction. Unicorn's memory hooks, or an MMIO alias of the arena, take tens of nanoseconds.
 */
#pragma once
#include "common.h"

/* Later accesses of a block are not seen. */
#define MAX_ACCESSES 4096
/* An access's kind is its size less one, and this bit. */
#define ACCESS_WRITES 0x80

typedef struct {
    /* The loads, and the stores. */
    uint16_t counts[2];
    uint8_t kinds[MAX_ACCESSES];
} Accesses;

/* By place among the running block's loads, and among its stores. An access whose condition fails
 * leaves its slot as it was. Generated code has their addresses as constants.
 */
GLOBAL uint64_t access_slots[MAX_ACCESSES][2];

void emit_install(bool leaves_addresses);
/* Those of the latest translation; none unless addresses are left. */
const Accesses *emit_accesses(void);
