/* An instruction that is about to be translated, and what a mend can do with it. */
#pragma once
#include "cpu.h"
#include "emit.h"

typedef struct {
    uint64_t pc;
    /* Those of its block, which hold the mode. */
    uint32_t flags;
    /* Whether it begins its block. */
    bool is_first;
    /* QEMU's CPUArchState. */
    void *env;
    /* The mender whose turn is next. */
    unsigned turn;
    /* Where an ISA's mends keep the decoded instruction for each other. */
    bool is_decoded;
    uint64_t decoded[10];
} Site;

/* Gives whether it has translated the instruction. If not, it may have emitted code that runs
 * before it, and the next mender has its turn; QEMU has the last.
 */
typedef bool Mender(Site *site);

void site_add_mender(Mender *mender);

/* 1, 2, 4 or 8 bytes of code, little-endian. If they cannot be fetched, it does not return. */
uint64_t site_fetch(const Site *site, unsigned offset, unsigned size);

/* The later menders, or QEMU, translate the instruction. Code that is emitted afterwards runs
 * unless it branches or faults.
 */
void site_translate(Site *site);
void site_translate_edited(Site *site, Editor *editor);

/* They translate `code` as if it stood there, in place of an instruction of `length` bytes.
 * Several such calls make one instruction. One that a mend carries out itself ends with a no-op,
 * which keeps QEMU's own state right: flags, IT blocks, delay slots and the ends of pages.
 */
void site_translate_as(Site *site, const void *code, unsigned size, unsigned length);

/* The instruction, of `length` bytes, stops the guest with PC at itself. The block ends. */
void site_stop(Site *site, Stop stop, unsigned length);

/* No further instruction joins the block. */
void site_end_block(Site *site);
/* Whether one may, after what has been translated. */
bool site_block_goes_on(const Site *site);

/* For translator.c. */
void site_install(void);
/* Gives QEMU's steps of translation, with the menders among them. */
const void *site_steps(const void *steps, uint32_t flags);
