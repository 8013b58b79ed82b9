/* Keeps Unicorn's TLB free of outdated entries. It is no model of a guest's TLB. */
#pragma once
#include "frames.h"

typedef struct {
    /* What its entries come from. */
    struct PageTable *table;
    /* Counts the flushes, and is never 0 after the first. */
    uint16_t generation;
    uint64_t first_fills, refills;
} Tlb;

void tlb_flush(Tlb *tlb);
void tlb_switch(Tlb *tlb, struct PageTable *table);
/* These pages of `table` have changed. */
void tlb_outdate(Tlb *tlb, const struct PageTable *table, uint64_t start, uint64_t end);
/* An entry for the frame is about to be made. */
void tlb_note_fill(Tlb *tlb, Frame *frame);
