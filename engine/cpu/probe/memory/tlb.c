#include "memory.h"

/* Above this many pages, flushing everything is cheaper than flushing each. */
#define FEW_PAGES 32

void tlb_flush(Tlb *tlb)
{
    if (lib.cpu)
        lib.tlb_flush(lib.cpu);
    tlb->generation += tlb->generation == UINT16_MAX ? 2 : 1;
    tlb->first_fills = tlb->refills = 0;
    tlb->has_tags = false;
}

void tlb_switch(Tlb *tlb, struct PageTable *table)
{
    if (table != tlb->table) {
        tlb->table = table;
        tlb_flush(tlb);
    }
}

void tlb_outdate(Tlb *tlb, const struct PageTable *table, uint64_t start, uint64_t end)
{
    if (table != tlb->table || !lib.cpu)
        return;
    if (tlb->has_tags || end - start > FEW_PAGES * PAGE_BYTES) {
        tlb_flush(tlb);
        return;
    }
    for (uint64_t page = start; page < end; page += PAGE_BYTES)
        lib.tlb_flush_page(lib.cpu, page);
}

uint64_t tlb_kernel_address(const Tlb *tlb, uint64_t address)
{
    uint64_t takes_tags = 0;
    if (unlikely(address != untagged(address)) && tlb->tag_switch)
        lib.reg_read(lib.uc, tlb->tag_switch, &takes_tags);
    return takes_tags ? untagged(address) : address;
}

/* QEMU enlarges a full TLB only when it is flushed, so flush one that keeps losing its pages. */
void tlb_note_fill(Tlb *tlb, Frame *frame)
{
    if (frame->generation == tlb->generation && ++tlb->refills > 2 * tlb->first_fills + 512)
        tlb_flush(tlb);
    if (frame->generation != tlb->generation) {
        frame->generation = tlb->generation;
        tlb->first_fills++;
    }
}
