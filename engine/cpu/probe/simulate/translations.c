#include "translations.h"

bool translations_add(Translations **list, const Unit *unit)
{
    LruStack rest;
    if (!unit->size_count || !lru_init(&rest, unit, unit->shape[1]))
        return false;
    while (*list && (*list)->page_bits < rest.line_bits)
        list = &(*list)->coarser;
    Translations *tlb = allocate(sizeof *tlb);
    *tlb = (Translations){rest.line_bits, *list, .rest = rest};
    *list = tlb;
    return true;
}

void translations_find(Translations *tlb, Events *events, Cause cause, uint64_t address)
{
    uint64_t page = address >> tlb->page_bits;
    unsigned at = 0;
    uint64_t oldest = UINT64_MAX;
    bool has_neighbour = false;
    for (unsigned i = 0; i < HOT_PAGES; i++) {
        /* The page itself, if only its hint was wrong, takes its own place. */
        uint64_t age = tlb->hot[i] == page ? 0 : tlb->last_use[i] + 1;
        at = age < oldest ? i : at;
        oldest = age < oldest ? age : oldest;
        has_neighbour |= page - tlb->hot[i] + 1 <= 2;
    }
    unsigned missed = oldest ? lru_exchange(&tlb->rest, page, tlb->hot[at]) : 0;
    tlb->hot[at] = page;
    tlb->last_use[at] = ++tlb->now;
    *translations_hint(tlb, page) = at;
    if (missed && events->weight) {
        uint32_t unit_id = tlb->rest.first_unit_id + missed - 1;
        EventRow *row = events_count(events, unit_id, cause, events->weight, 0);
        row->streamed += has_neighbour ? events->weight : 0;
    }
    if (tlb->coarser)
        translations_see(tlb->coarser, events, cause, address);
}
