/* Unicorn's code generator: what the probes add to a translation, and what they learn of it. */
#pragma once
#include "library.h"

/* Later accesses of a block are not seen. */
#define MAX_ACCESSES 4096
/* An access's kind is its size less one, and this bit. */
#define ACCESS_WRITES 0x80
/* What AArch64's `dc zva` stores. No other access is as long. */
#define ZEROED_BYTES 64

typedef struct {
    /* The loads, and the stores. */
    uint16_t counts[2];
    uint8_t kinds[MAX_ACCESSES];
    /* For each load, and each store: the place of its instruction in the block, from 1. */
    uint16_t lines[2][MAX_ACCESSES];
} Accesses;

/* By place among the running block's loads, and among its stores. An access whose condition fails
 * leaves its slot as it was. Generated code has their addresses as constants.
 */
GLOBAL uint64_t access_slots[MAX_ACCESSES][2];

void emit_install(bool leaves_addresses);
/* A call of QEMU's helper zeroes the line that its last argument lies in. */
void emit_counts_as_zeroing(const char *helper);
/* Those of the latest translation; none unless addresses are left. */
const Accesses *emit_accesses(void);

/* `Translation.loads_sp`, of the code that QEMU's translator has just made. */
bool emit_loads_sp(void);

/* Whether the block, as the probes read it, is what QEMU was asked to translate. */
bool translation_matches(const void *block, uint64_t pc, uint64_t cs_base, uint32_t flags);
void translation_read(const void *block, Translation *translation);

/* Is told of each translation, and has its hook called as each block begins. */
typedef struct Listener {
    /* A uc_cb_hookcode_t. */
    void *hook;
    /* Gives the last argument that the hook is to get in the next translation. If the code cannot
     * be fetched, no `translated` follows.
     */
    void *(*prepare)(struct Listener *self);
    void (*translated)(struct Listener *self, const Translation *, const Accesses *);
    /* QEMU has thrown all translations away. */
    void (*discarded)(struct Listener *self);
} Listener;

void translator_install(void);
void translator_set_listener(Listener *listener);
/* Later translations call no hook. */
void translator_unhook(void);
