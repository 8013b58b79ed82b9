/* The TLBs of one page size: fully associative and LRU, at many sizes.
 *
 * Nearly every access is to one of the last few pages. Those are kept in no order, with the time
 * of their last use, and only the others are in a stack.
 */
#pragma once
#include "block.h"
#include "lru.h"

/* FEWEST_TLB_ENTRIES in costs/devices/geometry.py. */
#define HOT_PAGES 8
#define PAGE_HINTS 256
#define SKIMMED_PAGES (1 << 15)

typedef struct Translations {
    unsigned page_bits;
    /* Those of the next larger pages. They see only what is not hot here. */
    struct Translations *coarser;
    uint64_t now, hot[HOT_PAGES], last_use[HOT_PAGES];
    /* By a hash of its number, where a hot page probably is. */
    uint8_t hints[PAGE_HINTS];
    LruStack rest;
    /* A bit for each page that was ever skimmed, by the low bits of its number. */
    uint64_t skimmed[SKIMMED_PAGES / 64];
} Translations;

/* Adds to a list by page size. The shape is entries and page size, and the unit's sizes leave out
 * the hot pages. False if it is out of range.
 */
bool translations_add(Translations **list, const Unit *unit);
void translations_find(Translations *tlb, Events *events, Cause cause, uint64_t address);

static inline uint8_t *translations_hint(Translations *tlb, uint64_t page)
{
    return &tlb->hints[(page ^ page >> 8) % PAGE_HINTS];
}

/* If it gives false, `translations_find` has to take the access. */
static inline bool translations_hit(Translations *tlb, uint64_t address)
{
    uint64_t page = address >> tlb->page_bits;
    unsigned at = *translations_hint(tlb, page);
    if (unlikely(tlb->hot[at] != page))
        return false;
    tlb->last_use[at] = ++tlb->now;
    return true;
}

static inline void translations_see(Translations *tlb, Events *events, Cause cause,
                                    uint64_t address)
{
    if (!translations_hit(tlb, address))
        translations_find(tlb, events, cause, address);
}

/* Takes in a page that is first used between samples, lest the next sample walk for it. */
static inline void translations_skim(Translations *tlb, Events *events, Cause cause,
                                     uint64_t address)
{
    uint64_t page = ((address >> tlb->page_bits) + (address >> ADDRESS_BITS) * 521) % SKIMMED_PAGES;
    if (unlikely(!(tlb->skimmed[page / 64] >> page % 64 & 1))) {
        tlb->skimmed[page / 64] |= 1ull << page % 64;
        translations_see(tlb, events, cause, address);
    }
}
